"""Settings for crew inside other tools' conversations."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Words = tuple[Annotated[str, Meta(pattern=r"\w")], ...]
Coexistence = Literal["standalone", "omc-only", "integrated"]
Output = Literal["external", "inline"]
Maturity = Literal["auto", "full", "low", "medium", "high"]
StatusLine = Literal["default", "full", "off"]
Trade = Literal["design", "build", "test", "review", "security", "debug", "docs", "research"]
GuardRule = Literal[
    "env-file", "key-file", "git-folder", "delete-tree", "force-push", "hard-reset", "force-clean", "drop-table"
]


class ClaudeSettings(Struct, frozen=True):
    """`[claude]`: modes, delegation and the orchestrator prompt."""

    delegation: Annotated[
        Literal["off", "warn", "strict"], Meta(description="What happens when the main thread edits source itself.")
    ] = "warn"
    ultrawork: Annotated[Words, Meta(description="Prefixes that ask for parallel work.")] = ("ultrawork", "ulw")
    ralph: Annotated[Words, Meta(description="Prefixes that hold a conversation to the gate.")] = ("ralph",)
    cancel: Annotated[Words, Meta(description="Words that end a mode.")] = ("cancelcrew",)
    rounds: Annotated[int, Meta(ge=1, le=100, description="How often `ralph:` sends the model back.")] = 10
    gate_wait: Annotated[
        float, Meta(gt=0, le=500, description="Seconds that `ralph:` first waits for the gate; it then doubles.")
    ] = 20
    mode: Annotated[Coexistence, Meta(description="How to work beside oh-my-claudecode.")] = "standalone"
    output: Annotated[Output, Meta(description="Whether CLAUDE.md imports the prompt or holds it.")] = "external"
    maturity: Annotated[
        Maturity, Meta(description="How much your CLAUDE.md already says; the higher, the shorter our prompt.")
    ] = "auto"
    status_line: Annotated[StatusLine, Meta(description="Shown only if you have none of your own.")] = "default"
    agents: Annotated[
        dict[str, Trade], Meta(description="An agent's category in the prompt. Default: from its name and description.")
    ] = {}


class GuardSettings(Struct, frozen=True):
    """`[guard]`, which only the user's own settings may hold."""

    allow: Annotated[list[GuardRule], Meta(description="Rules to switch off.")] = []
    allow_paths: Annotated[list[str], Meta(description="Protected files that may be written (globs).")] = []
    allow_commands: Annotated[list[str], Meta(description="Commands that may run (globs, each for one command).")] = []
