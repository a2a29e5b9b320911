"""OpenClaw, through `openclaw agent exec`. It prints one object at its end, and cannot continue a conversation."""

import json
import math
import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from proofcrew.backends import tools
from proofcrew.backends.contract import Env, State, Traits, Turn, folder, mentions
from proofcrew.backends.faults import classify
from proofcrew.backends.launch import launch, scratch_file, unfinished
from proofcrew.backends.schemas import last_object
from proofcrew.model.agents import Fault, Reply, Usage

TRAITS = Traits(
    program=("openclaw",),
    install="npm install -g openclaw",
    login="run `openclaw models auth login`",
    streams=False,
)
TOOLS = {
    "Read": ["read"],
    "Glob": ["ls"],
    "Edit": ["edit", "apply_patch"],
    "Write": ["write"],
    "Bash": ["exec", "process"],
    "WebFetch": ["web_fetch"],
    "WebSearch": ["web_search"],
}
_NEVER = (
    "bundle-mcp",
    "group:plugins",
    "group:sessions",
    "group:messaging",
    "group:automation",
    "group:ui",
    "group:nodes",
)


class _Spent(Struct, frozen=True, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class _Error(Struct, frozen=True):
    message: str = "it failed"


class _Envelope(Struct, frozen=True, rename="camel"):
    status: str
    final: str | None = None
    usage: _Spent = _Spent()
    cost_usd: float | None = None
    error: _Error = _Error()


def logged_out(_env: Env) -> bool:
    return False  # its logins are in a database, and it borrows those of other CLIs


def _own_folder(env: Env) -> Path:
    return folder(env, "OPENCLAW_STATE_DIR", ".openclaw")


def _config_file(env: Env) -> Path:
    return Path(env.get("OPENCLAW_CONFIG_PATH") or _own_folder(env) / "openclaw.json")


def state(env: Env) -> State:
    own = _own_folder(env)
    present = [own / name for name in (".env", "workspace", "cron", "npm", "exec-approvals.json")]
    sealed = [own / name for name in ("extensions", "hooks", "skills")]
    return State([own], sealed, [_config_file(env), *present])


def _config(turn: Turn, users: Path) -> dict[str, Any]:
    """Lists are joined to those of the included file, so what a role lacks must also be denied."""
    allowed = tools.translated(turn, TOOLS)
    denied = [tool for own in TOOLS.values() for tool in own if tool not in allowed]
    # It refuses a config with both `allow` and `alsoAllow`.
    grant = {"profile": "minimal", "alsoAllow": allowed} if mentions(users, ["alsoAllow"]) else {"allow": allowed}
    reach = {"workspaceOnly": False}  # or it could not read hand-offs and attachments
    return ({"$include": str(users)} if users.exists() else {}) | {
        "tools": {**grant, "deny": [*denied, *_NEVER], "toolSearch": False, "fs": reach},
        "skills": {"allowBundled": ["none"]},
    }


async def take(turn: Turn) -> Reply:
    if turn.conversation:
        return Reply(fault=Fault("crash", "it cannot continue a conversation; ask again without one"))
    tools.warn_of_patterns(turn, commands_kept=False)
    users = _config_file(turn.site.env)
    values = {
        "cwd": turn.site.path,
        "config": scratch_file(turn, "openclaw.json", json.dumps(_config(turn, users))),
        "timeout": math.ceil(turn.deadline),
        "model": turn.call.route.model,
        "thinking": turn.call.route.effort,
    }
    arguments = ["agent", "exec", "--json", "--message-file=-", "--code-mode=direct"]
    arguments += [f"--{name}={value}" for name, value in values.items() if value]
    roots = filter(None, [str(users.parent), str(users.resolve().parent), turn.site.env.get("OPENCLAW_INCLUDE_ROOTS")])
    done = await launch(turn, arguments, env={"OPENCLAW_INCLUDE_ROOTS": os.pathsep.join(roots)})
    try:
        said = msgspec.convert(last_object(done.stdout), _Envelope)
    except msgspec.ValidationError:
        return Reply(fault=unfinished(turn, done))
    spent = said.usage
    read = spent.input + spent.cache_read + spent.cache_write
    usage = Usage(read, spent.cache_read, spent.output, said.cost_usd or None)
    faults = {"ok": None, "timeout": Fault("stall", said.error.message)}
    return Reply(said.final or "", usage=usage, fault=faults.get(said.status, classify(said.error.message)))
