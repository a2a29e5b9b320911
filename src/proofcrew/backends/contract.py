"""What a backend is: a module with the four names of `Backend`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from proofcrew.model.agents import Call, Reply
from proofcrew.model.settings import McpServer
from proofcrew.process.spawn import Site

Report = Callable[[Literal["activity", "warning", "conversation"], str], None]
Env = Mapping[str, str]


class Traits(Struct, frozen=True, kw_only=True):
    program: tuple[str, ...] = ()  # empty if the settings must give `command`
    vendor: str = ""
    install: str = ""  # the command that installs the program
    login: str = "log in to it"  # the remedy for a missing or refused login
    models: dict[str, tuple[str, str]] = {}  # model and effort by category; otherwise the CLI's own default
    takes_system_prompt: bool = False  # otherwise the role's prompt leads the first message
    schema: Literal["prompt", "flag", "strict"] = "prompt"  # how the model learns the shape of its result
    takes_files: tuple[str, ...] = ()  # media type prefixes; other attachments are only named in the prompt
    streams: bool = True  # otherwise silence is normal, and a changed file counts as a sign of life
    resume: str = ""  # the argument before a conversation's id that opens it for a person; empty if it has no such mode
    resumes_anywhere: bool = False  # otherwise only in the folder where the conversation began


class State(Struct, frozen=True):
    """The CLI's own files, as the sandbox should treat them."""

    writable: list[Path] = []  # folders
    # What would let an agent plant code in the user's later sessions. Only what exists can be kept read-only, so a
    # missing one is first created empty: as a folder if it has no suffix.
    sealed: list[Path] = []
    sealed_if_present: list[Path] = []


class Turn(Struct, frozen=True, kw_only=True):
    """One launch of a CLI. A call takes several when a reply must be mended or a stalled agent nudged."""

    call: Call
    traits: Traits
    command: list[str]
    site: Site
    prompt: str
    schema: dict[str, Any] | None
    conversation: str
    files: dict[Path, str]  # the attachments that the CLI takes by itself, with their media types
    docs_server: McpServer | None
    deadline: float
    idle: float
    report: Report


class Backend(Protocol):
    TRAITS: Traits

    def logged_out(self, env: Env, /) -> bool:
        """True only when it is certain, without starting anything, that there is no login."""
        ...

    def state(self, env: Env, /) -> State: ...

    async def take(self, turn: Turn, /) -> Reply:
        """Runs the CLI once. `data` is a structured result as the CLI gave it, if it did; the caller validates it."""
        ...


def folder(env: Env, variable: str, usual: str) -> Path:
    """The folder that `variable` names, or else the usual one in the home folder."""
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), usual))


def mentions(path: Path, words: Iterable[str]) -> bool:
    """Whether a file may set one of `words`. One that cannot be read may."""
    try:
        text = path.read_bytes()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError | IsADirectoryError)
    return any(word.encode() in text for word in words)
