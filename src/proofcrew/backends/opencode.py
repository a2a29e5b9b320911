"""opencode, through `opencode run --format json` with an agent of our own."""

import json
import re
import time
import zlib
from pathlib import Path
from typing import Any

from msgspec import Struct

from proofcrew.backends import documents, tools
from proofcrew.backends.contract import Env, State, Traits, Turn, folder
from proofcrew.backends.faults import classify, refusal
from proofcrew.backends.launch import Words, announce_tool, events, launch, named, unfinished
from proofcrew.model.agents import Fault, Reply, Usage

TRAITS = Traits(
    resume="--session",
    program=("opencode",),
    install="npm install -g opencode-ai",
    login="run `opencode auth login`",
    takes_files=("image/", "application/pdf"),
)
AGENT = "crew-worker"
CUT_STREAMS = 5  # in a row; it would ask again for ever
_TOOLS = {
    "Read": ["read"],
    "Glob": ["glob", "list"],
    "Grep": ["grep"],
    "Edit": ["edit"],
    "Write": ["edit"],
    "Bash": ["bash"],
    "WebFetch": ["webfetch"],
    "WebSearch": ["websearch"],
}
_LOGGED = re.compile(r'\S+ level=ERROR .*?error="((?:AI_\w+|ProviderModelNotFoundError): (?:[^"\\]|\\.)*)"')
_OFF = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE")


class _Config(Struct, frozen=True):
    mcp: dict[str, object] = {}
    permission: dict[str, str | dict[str, str]] | str = {}


class _Cache(Struct, frozen=True):
    read: int = 0
    write: int = 0


class _Tokens(Struct, frozen=True):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: _Cache = _Cache()


class _ToolState(Struct, frozen=True):
    input: dict[str, object] = {}


class _Part(Struct, frozen=True):
    text: str = ""
    tool: str = ""
    state: _ToolState = _ToolState()
    reason: str = ""
    tokens: _Tokens = _Tokens()
    cost: float = 0

    def usage(self) -> Usage:
        tokens = self.tokens
        read = tokens.input + tokens.cache.read + tokens.cache.write
        return Usage(read, tokens.cache.read, tokens.output + tokens.reasoning, self.cost or None)  # 0: no price known


class _Details(Struct, frozen=True, rename="camel"):
    message: str = ""
    status_code: int | None = None
    response_headers: dict[str, str] = {}


class _Error(Struct, frozen=True):
    name: str = ""
    data: _Details = _Details()

    def fault(self) -> Fault:
        wait = self.data.response_headers.get("retry-after", "")
        message = self.data.message or self.name
        if self.name == "ProviderAuthError":
            return Fault("login", message)
        return classify(message, self.data.status_code, time.time() + int(wait) if wait.isdecimal() else None)


class _Event(Struct, frozen=True, rename={"session": "sessionID"}):
    type: str
    session: str = ""
    part: _Part = _Part()
    error: _Error = _Error()


class _Stream:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.session = self.reason = ""
        self.words = Words(turn)
        self.usage = Usage()
        self.cut = 0
        self.fault: Fault | None = None
        self.retrying: Fault | None = None

    def hear(self, event: _Event) -> bool:
        self.session = named(self.turn, self.session, event.session)
        self.retrying = None
        if event.type == "step_start":
            self.words.clear()
            self.reason = ""
        elif event.type == "text":
            self.words.add(event.part.text)
        elif event.type == "tool_use":
            announce_tool(self.turn, event.part.tool, event.part.state.input)
        elif event.type == "step_finish":
            self.usage += event.part.usage()
            self.reason = event.part.reason
            self.cut = self.cut + 1 if self.reason == "unknown" else 0
            if self.cut == CUT_STREAMS:
                self.fault = Fault("overload", "the model's stream keeps ending early")
        elif event.type == "error":
            self.fault = self.fault or event.error.fault()
        return self.fault is not None

    def hear_log(self, line: bytes) -> bool:
        """Only the log shows a limit, while opencode waits for it to lift, for hours if need be."""
        if found := _LOGGED.match(line[:8192].decode(errors="replace")):
            self.retrying = refusal(found[1])
        if self.retrying and self.retrying.kind in ("quota", "model"):
            self.fault = self.retrying
        return self.fault is not None


def logged_out(_env: Env) -> bool:
    return False  # it has models that need no login


def _config_folder(env: Env) -> Path:
    return folder(env, "XDG_CONFIG_HOME", ".config") / "opencode"


def state(env: Env) -> State:
    places = (("XDG_DATA_HOME", ".local/share"), ("XDG_STATE_HOME", ".local/state"), ("XDG_CACHE_HOME", ".cache"))
    return State([folder(env, *place) / "opencode" for place in places], [_config_folder(env)])


def _users_folders(env: Env) -> list[Path]:
    return [_config_folder(env), folder(env, "", ".opencode"), folder(env, "OPENCODE_CONFIG_DIR", ".opencode")]


def _settle_folders(env: Env) -> None:
    """It exits if it cannot put this file in each of its config folders, which the sandbox keeps read-only."""
    for place in _users_folders(env):
        if place.is_dir() and not (place / ".gitignore").exists():
            (place / ".gitignore").write_text("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n")


def _users_configs(env: Env) -> list[_Config]:
    paths = [
        place / name for place in _users_folders(env) for name in ("config.json", "opencode.json", "opencode.jsonc")
    ]
    paths += [Path(env["OPENCODE_CONFIG"])] if env.get("OPENCODE_CONFIG") else []
    return [documents.read(path, _Config) for path in paths]


def _permission(turn: Turn, configs: list[_Config]) -> dict[str, Any]:
    """The last rule that matches wins. None may resolve to `ask`, which ends the run."""
    rules = {tool: {"*": "allow"} for tool in tools.translated(turn, _TOOLS)}
    for decision, source in (("allow", tools.granted(turn)), ("deny", turn.call.role.disallowed_tools)):
        for start in tools.command_prefixes(source):
            rules.setdefault("bash", {"*": "deny"})[f"{start} *"] = decision
    for config in configs:
        for tool, users in config.permission.items() if isinstance(config.permission, dict) else ():
            patterns = {"*": users} if isinstance(users, str) else users
            rules.get(tool, {}).update(
                {pattern: "deny" for pattern, decision in patterns.items() if decision == "deny"}
            )
    rules["external_directory"] = {"*": "deny", f"{turn.site.scratch}/*": "allow"}
    return {"*": "deny", **rules, **({f"crew{tools.DOCS}_*": "allow"} if turn.docs_server else {})}


def _config(turn: Turn) -> str:
    env = turn.site.env
    try:
        inline: dict[str, Any] = documents.parse_json(env.get("OPENCODE_CONFIG_CONTENT", ""))
    except ValueError as error:
        raise documents.Unreadable("OPENCODE_CONFIG_CONTENT", error) from error
    configs = [*_users_configs(env), _Config(inline.get("mcp", {}), inline.get("permission", {}))]
    servers: dict[str, Any] = {name: {"enabled": False} for config in configs for name in config.mcp}
    if server := turn.docs_server:
        local = server.command and {"type": "local", "command": server.command}
        servers[f"crew{tools.DOCS}"] = local or {"type": "remote", "url": server.url}
    # Switching off the project's config, which can start programs, also drops its instructions.
    guides = [str(path) for name in ("AGENTS.md", "CLAUDE.md") if (path := turn.site.path / name).is_file()][:1]
    agent = {"mode": "primary", "permission": _permission(turn, configs)}
    ours = {"agent": {AGENT: agent}, "mcp": servers, "instructions": guides, "share": "disabled", "snapshot": False}
    return json.dumps(inline | ours)


async def take(turn: Turn) -> Reply:
    # Continued from another folder, it would run its tools in the first one and then hang.
    here = f"{zlib.crc32(bytes(turn.site.path)):08x}"
    session, _, place = turn.conversation.partition("-")
    if session and place != here:
        return Reply(fault=Fault("crash", "a conversation can be continued only in the folder where it began"))
    tools.warn_of_patterns(turn, commands_kept=True)
    if turn.site.sandbox:
        _settle_folders(turn.site.env)
    route = turn.call.route
    values = {"dir": turn.site.path, "agent": AGENT, "model": route.model, "variant": route.effort, "session": session}
    arguments = ["run", "--format=json", "--pure", "--title=crew", "--print-logs", "--log-level=ERROR"]
    arguments += [f"--{name}={value}" for name, value in values.items() if value]
    arguments += [f"--file={path}" for path in turn.files]
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF} | {"OPENCODE_CONFIG_CONTENT": _config(turn)}
    stream = _Stream(turn)
    hear = events(_Event, stream.hear)
    done = await launch(
        turn, arguments, env=env, on_line=hear, on_stderr_line=stream.hear_log, retrying=lambda: stream.retrying
    )
    fault = stream.fault or (stream.retrying if done.ending == "idle" else None)
    if fault is None and (stream.reason != "stop" or (done.ending == "exit" and done.code != 0)):
        stopped = done.ending == "exit" and done.code == 0 and stream.reason
        fault = Fault("crash", f"it stopped early ({stream.reason})") if stopped else unfinished(turn, done)
    return Reply(stream.words.text(), None, stream.session and f"{stream.session}-{here}", stream.usage, fault)
