"""OpenAI's Codex CLI, through `codex exec --json`."""

import json
import uuid
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from proofcrew.backends import documents, tools
from proofcrew.backends.contract import Env, State, Traits, Turn, folder, mentions
from proofcrew.backends.faults import classify, refusal
from proofcrew.backends.launch import announce, events, launch, named, scratch_file, unfinished
from proofcrew.model.agents import Fault, Reply, Usage

TRAITS = Traits(
    resume="resume",
    resumes_anywhere=True,
    program=("codex",),
    vendor="openai",
    install="npm install -g @openai/codex",
    login="run `codex login` or set CODEX_API_KEY",
    models={"quick": ("", "low"), "deep": ("", "high"), "ultrabrain": ("", "high")},
    schema="strict",
    takes_files=("image/",),
)
# Switched off through `-c`, because `--disable` exits 1 for a feature that a release does not know.
_FEATURES = (
    *("plugins", "apps", "hooks", "unbounded_connection_retries", "multi_agent", "goals", "memories"),
    *("browser_use", "computer_use", "image_generation", "daemon_auto_start"),
)


class _Config(Struct, frozen=True):
    mcp_servers: dict[str, object] = {}


class _Change(Struct, frozen=True):
    path: str


class _Item(Struct, frozen=True):
    type: str = ""
    text: str = ""
    command: str = ""
    changes: list[_Change] = []


class _Spent(Struct, frozen=True):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Error(Struct, frozen=True):
    message: str = ""


class _Event(Struct, frozen=True):
    type: str
    thread_id: str = ""
    message: str = ""
    item: _Item = _Item()
    usage: _Spent = _Spent()
    error: _Error = _Error()


class _Stream:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.thread = self.text = ""
        self.retrying: Fault | None = None
        self.end: _Event | None = None

    def hear(self, event: _Event) -> bool:
        self.thread = named(self.turn, self.thread, event.thread_id)
        item = event.item
        # These errors are not fatal. But a retry can be an hour away, so the last one explains a silence.
        self.retrying = refusal(event.message) if event.type == "error" else None
        if event.type == "error":
            announce(self.turn, event.message)
        elif event.type == "item.started" and item.command:
            announce(self.turn, "Bash " + (item.command.partition(" -lc ")[2].strip("'\"") or item.command))
        elif event.type == "item.completed" and item.changes:
            announce(self.turn, "Edit " + ", ".join(change.path for change in item.changes))
        elif event.type == "item.completed" and item.type == "agent_message":
            self.text = item.text
            announce(self.turn, item.text)
        elif event.type in ("turn.completed", "turn.failed"):
            self.end = event
        return self.end is not None


def _own_folder(env: Env) -> Path:
    return folder(env, "CODEX_HOME", ".codex")


def logged_out(env: Env) -> bool:
    own = _own_folder(env)
    keys = any(name.startswith(("CODEX_", "OPENAI_")) and name != "CODEX_HOME" for name in env)
    stored = (own / "auth.json").exists() or Path("/etc/codex").exists()
    return not (keys or stored or mentions(own / "config.toml", ("provider", "credentials_store", "base_url")))


def state(env: Env) -> State:
    own = _own_folder(env)
    sealed = [own / name for name in ("config.toml", "rules", "prompts", "plugins")]
    return State([own], sealed, [own / "hooks.json", own / "skills", own / "packages", *own.glob("*.md")])


def _thread_total(env: Env, thread: str) -> _Spent:
    """What a thread has spent so far, from Codex's own record of it."""
    total = _Spent()
    for path in _own_folder(env).glob(f"sessions/*/*/*/rollout-*{thread}.jsonl") if thread else ():
        with path.open("rb") as record:
            for line in iter(lambda: record.readline(1 << 20), b""):
                found = line.partition(b'"total_token_usage":')[2].partition(b"}")[0]
                total = msgspec.json.decode(found + b"}", type=_Spent) if found.startswith(b"{") else total
    return total


def _servers(turn: Turn) -> dict[str, Any]:
    """An empty table changes nothing, so each configured server is switched off by name."""
    site = turn.site
    config = documents.read(_own_folder(site.env) / "config.toml", _Config)
    servers: dict[str, Any] = {name: {"enabled": False} for name in config.mcp_servers}
    # A trusted project's servers load too. An entry needs a command to be valid where that file is not loaded.
    for name, server in documents.read(site.path / ".codex/config.toml", _Config).mcp_servers.items():
        transport = {"url": "http://localhost"} if isinstance(server, dict) and "url" in server else {"command": "true"}
        servers.setdefault(name, {"enabled": False, **transport})
    if server := turn.docs_server:
        servers[f"crew_{tools.DOCS}"] = {
            **(tools.stdio_server(server) or {"url": server.url}),
            "default_tools_approval_mode": "approve",
        }
    return servers


def _toml(value: Any) -> str:
    if value.__class__ is dict:
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _sandbox(turn: Turn) -> str:
    names = tools.names(turn)
    writes = turn.call.role.writes and any(name in names for name in (*tools.EDITING, "Bash"))
    if turn.site.sandbox and writes == turn.call.role.writes:
        return "danger-full-access"  # its own sandbox cannot start inside ours, which does the same job
    return "workspace-write" if writes else "read-only"


def _arguments(turn: Turn) -> list[str]:
    names, route = tools.names(turn), turn.call.route
    config: dict[str, Any] = {
        "approval_policy": "never",
        "agents.enabled": False,
        "skills.include_instructions": False,
        "notify": [],
        "web_search": "live" if "WebSearch" in names else "disabled",
        "sandbox_workspace_write.network_access": True,  # or tests could not even bind to loopback
        "mcp_servers": _servers(turn),
        **{f"features.{name}": False for name in _FEATURES},
    }
    if route.effort:
        config["model_reasoning_effort"] = route.effort
    if not any(name in names for name in (*tools.READING, "Bash")):  # the shell is also how it reads
        config["features.shell_tool"] = False
    schema = turn.schema and scratch_file(turn, "codex-schema.json", json.dumps(turn.schema))
    values = {"sandbox": _sandbox(turn), "model": route.model, "output-schema": schema}
    return [
        *("exec", "--json", "--skip-git-repo-check"),
        *(f"--config={key}={_toml(value)}" for key, value in config.items()),
        *(f"--{name}={value}" for name, value in values.items() if value),
        *(("resume", turn.conversation) if turn.conversation else ()),
        *(f"--image={path}" for path in turn.files),
        "-",
    ]


async def take(turn: Turn) -> Reply:
    try:
        uuid.UUID(turn.conversation or uuid.uuid4().hex)
    except ValueError:  # Codex would start a new thread without a word
        return Reply(fault=Fault("crash", f"{turn.conversation!r} is not one of its conversations"))
    tools.warn_of_patterns(turn, commands_kept=False)
    before = _thread_total(turn.site.env, turn.conversation)
    stream = _Stream(turn)
    done = await launch(turn, _arguments(turn), on_line=events(_Event, stream.hear), retrying=lambda: stream.retrying)
    if stream.end and stream.end.type == "turn.completed":
        total, fault = stream.end.usage, None
    else:
        total = _thread_total(turn.site.env, stream.thread)
        fault = classify(stream.end.error.message) if stream.end else stream.retrying or unfinished(turn, done)
    spent = [max(0, now - then) for now, then in zip(*map(msgspec.structs.astuple, (total, before)), strict=True)]
    return Reply(stream.text, None, stream.thread, Usage(*spent), fault)
