"""The part of the user's Claude Code settings that a worker keeps: the login and the deny rules.

The user's settings are not loaded as a whole, because they bring hooks, plugins and allow rules.
"""

from pathlib import Path
from typing import Any

from msgspec import Struct

from proofcrew.backends import documents
from proofcrew.backends.contract import Env, Turn, folder
from proofcrew.backends.tools import EDITING, READING, split
from proofcrew.process.hook_command import GUARDED_TOOLS, hook_handler

KEPT = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"),
    *("forceLoginMethod", "forceLoginOrgUUID", "model", "modelOverrides", "sandbox"),
)
_ENV = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # otherwise there can be several results
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",  # the settings may exclude the model that it would pick
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "ENABLE_TOOL_SEARCH": "false",  # a worker has few tools, and none with which to find deferred ones
    "DISABLE_AUTOUPDATER": "1",
}


class _Permissions(Struct, frozen=True):
    deny: list[str] = []
    ask: list[str] = []  # with nobody to ask, these deny too


class _File(Struct, frozen=True):
    permissions: _Permissions = _Permissions()
    env: dict[str, str | int | float | bool] = {}


def own_folder(env: Env) -> Path:
    return folder(env, "CLAUDE_CONFIG_DIR", ".claude")


def _anchored(rule: str, roots: list[Path]) -> list[str]:
    """A path with one leading slash is relative to where its settings file belongs, so moving it changes its sense."""
    tool, pattern = split(rule)
    if tool in (*READING, *EDITING) and pattern.startswith("/") and not pattern.startswith("//"):
        return [f"{tool}(/{root}{pattern})" for root in roots]
    return [rule]


def for_worker(turn: Turn) -> dict[str, Any]:
    """The document for `--settings`."""
    site, own = turn.site, own_folder(turn.site.env)
    checkout = site.checkout or site.path
    sources = {
        own / "settings.json": [own],
        checkout / ".claude/settings.json": [site.path, checkout],
        checkout / ".claude/settings.local.json": [site.path, checkout],
    }
    settings: dict[str, Any] = {}
    env: dict[str, str] = {}
    deny = list(turn.call.role.disallowed_tools)
    for path, roots in sources.items():
        known = documents.read(path, _File)
        settings |= {key: value for key, value in documents.read(path, dict[str, Any]).items() if key in KEPT}
        env |= {
            name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in known.env.items()
        }
        deny += [moved for rule in known.permissions.deny + known.permissions.ask for moved in _anchored(rule, roots)]
    settings["permissions"] = {"deny": list(dict.fromkeys(deny))}
    if site.sandbox:
        settings["sandbox"] = {"enabled": False}  # ours takes its place
    settings["hooks"] = {"PreToolUse": [{"matcher": GUARDED_TOOLS, "hooks": [hook_handler()]}]}
    # The project's hooks could write, so a reader has none. For a writer, the project must not switch off the guard.
    settings["disableAllHooks"] = not turn.call.role.writes
    # The worktree's PATH and our own marks must win over the user's usual ones.
    kept = {name: value for name, value in env.items() if name != "PATH" and not name.startswith("CREW_")}
    return settings | {"env": kept | _ENV}
