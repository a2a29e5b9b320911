"""Google's Gemini CLI, through `gemini -o stream-json`."""

import os
import re
from pathlib import Path

from msgspec import Struct

from proofcrew.backends import gemini_home, tools
from proofcrew.backends.contract import Env, State, Traits, Turn, mentions
from proofcrew.backends.faults import classify
from proofcrew.backends.launch import (
    Words,
    announce_tool,
    events,
    last_line,
    launch,
    named,
    private_folder,
    unfinished,
    without_command,
)
from proofcrew.model.agents import Fault, Reply, Usage
from proofcrew.process.watch import Exit

TRAITS = Traits(
    resume="--resume",
    program=("gemini",),
    vendor="google",
    install="npm install -g @google/gemini-cli",
    login="run `gemini` once to log in, or set GEMINI_API_KEY",
    models={"quick": ("flash", ""), "deep": ("pro", ""), "ultrabrain": ("pro", "")},
)
_NO_LOGIN = 41
_STATUSES = {status % 256: status for status in (400, 401, 403, 404, 429, 500, 502, 503, 504)}  # by exit code


class _Stats(Struct, frozen=True):
    total_tokens: int = 0
    input_tokens: int = 0
    cached: int = 0


class _Error(Struct, frozen=True):
    message: str = ""


class _Event(Struct, frozen=True):
    type: str
    session_id: str = ""
    role: str = ""
    content: str = ""
    tool_name: str = ""
    parameters: dict[str, object] = {}
    message: str = ""
    status: str = ""
    error: _Error = _Error()
    stats: _Stats = _Stats()


class _Stream:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.session = self.error = ""
        self.words = Words(turn)
        self.result: _Event | None = None

    def hear(self, event: _Event) -> bool:
        self.session = named(self.turn, self.session, event.session_id)
        if event.type == "message" and event.role == "assistant":
            self.words.add(event.content)
        elif event.type == "tool_use":
            self.words.clear()
            announce_tool(self.turn, event.tool_name, event.parameters)
        elif event.type == "error":
            self.error = event.message
        elif event.type == "result":
            self.result = event
        return self.result is not None

    def fault(self, done: Exit) -> Fault | None:
        if self.result is None:
            return Fault("login", last_line(done.stderr)) if done.code == _NO_LOGIN else unfinished(self.turn, done)
        if self.result.status != "success":
            return classify(self.result.error.message or self.error or "it failed", _STATUSES.get(done.code))
        return Fault("crash", self.error) if "Loop detected" in self.error else None


def logged_out(env: Env) -> bool:
    own = gemini_home.own_folder(env)
    if any(
        name.startswith(("GEMINI_API", "GOOGLE_", "CLOUD_SHELL", "GEMINI_CLI_USE", "GEMINI_CLI_SYS")) for name in env
    ):
        return False
    places = (own.parent, Path.cwd(), *Path.cwd().parents)
    files = [place / name for place in places for name in (".env", ".gemini/.env", ".gemini/settings.json")]
    managed = any(map(os.path.exists, ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")))
    return not managed and not any(mentions(path, ("GEMINI_", "GOOGLE_", "Type")) for path in files)


def state(env: Env) -> State:
    own = gemini_home.own_folder(env)
    sealed = [own / name for name in ("settings.json", "extensions", "policies", "commands", "skills", "agents")]
    return State([own], sealed, [own / name for name in (".env", "GEMINI.md", "trustedFolders.json", "hooks", "bin")])


def _verbatim(turn: Turn) -> str:
    """`@path` would attach that file and respace the whole prompt."""

    def guarded(mention: re.Match[str]) -> str:
        names = (mention[1], mention[1].rstrip(".:"))
        return "\\" * any(name and os.path.exists(turn.site.path / name) for name in names) + mention[0]

    return without_command(re.sub(r"(?<!\\)@([^\s,;!?()\[\]{}@]+)", guarded, turn.prompt))


async def take(turn: Turn) -> Reply:
    tools.warn_of_patterns(turn, commands_kept=True)
    stream = _Stream(turn)
    with private_folder() as home:
        gemini_home.make(turn, home)
        values = {
            "allowed-mcp-server-names": tools.DOCS if turn.docs_server else "none",
            "include-directories": turn.site.scratch,
            "model": turn.call.route.model,
            "resume": turn.conversation,
        }
        arguments = ["--output-format=stream-json", "--skip-trust", "--extensions=none", "--approval-mode=default"]
        arguments += [f"--{name}={value}" for name, value in values.items() if value]
        # Naming a policy displaces the user's own, so those are named too.
        arguments += [f"--policy={path}" for path in (home / "policy.toml", home / ".gemini/policies") if path.exists()]
        # After an API error it leaves the whole conversation in TMPDIR, readable by all.
        env = {"GEMINI_CLI_HOME": str(home), "TMPDIR": str(home), "GEMINI_CLI_NO_RELAUNCH": "true"}
        env["GEMINI_CLI_TRUST_WORKSPACE"] = ""  # trust would run the project's hooks
        done = await launch(turn, arguments, env=env, stdin=_verbatim(turn), on_line=events(_Event, stream.hear))
    stats = stream.result.stats if stream.result else _Stats()
    usage = Usage(
        stats.input_tokens, stats.cached, stats.total_tokens - stats.input_tokens
    )  # reasoning is in the total
    return Reply(stream.words.text(), None, stream.session, usage, stream.fault(done))
