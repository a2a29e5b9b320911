"""crew in Codex, Gemini CLI and opencode: the MCP server in the user's settings, and one skill."""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import tomlkit

from proofcrew.backends.contract import folder
from proofcrew.backends.gemini_home import own_folder
from proofcrew.hosts import json_text, launcher, ledger
from proofcrew.hosts.edits import Edit, whole_file
from proofcrew.hosts.installation import Installation, not_ours, skill
from proofcrew.hosts.launcher import NAME
from proofcrew.hosts.ledger import Proposal
from proofcrew.model import jsonc

_TABLE = f"mcp_servers.{NAME}"
_TAKEN = f"it has a server named {NAME!r} that is not crew's"


def _json_entry(path: Path, section: str, entry: dict[str, Any]) -> Edit:
    keys = [section, NAME]

    def add(text: str) -> str:
        if (found := json_text.get(jsonc.plain(text), keys)) is None:
            return json_text.put(text, keys, entry)
        if not launcher.is_ours(found):
            raise ValueError(_TAKEN)
        merged = entry | found | {"command": entry["command"]}  # what the user has set in it stays
        if "env" in entry:
            merged["env"] = entry["env"] | found.get("env", {})
        return json_text.put(text, keys, merged)

    def remove(text: str) -> str:
        return json_text.drop(text, keys) if launcher.is_ours(json_text.get(jsonc.plain(text), keys)) else text

    return Edit(path, add, remove)


def _codex_entry(text: str) -> Any:
    servers = tomllib.loads(text).get("mcp_servers", {})
    if not isinstance(servers, dict):
        raise ValueError("`mcp_servers` is not a table")
    return cast(dict[str, Any], servers).get(NAME)


def _add_to_codex(text: str) -> str:
    """Not between markers: Codex appends its own tables above a file's closing comment."""
    program, *arguments = launcher.command()
    if (found := _codex_entry(text)) is None:
        table = f"[{_TABLE}]\n" + tomlkit.dumps(
            {"command": program, "args": arguments, "env_vars": launcher.variables()}
        )
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        added = text + (gap + table).replace("\n", "\r\n" if "\r\n" in text else "\n")
        tomllib.loads(added)  # an inline `mcp_servers` cannot be extended
        return added
    if not launcher.is_ours(found):
        raise ValueError(_TAKEN)
    document: Any = tomlkit.parse(text)
    passed = found.get("env_vars", [])
    wanted = {"command": program, "env_vars": [*passed, *(one for one in launcher.variables() if one not in passed)]}
    document["mcp_servers"][NAME].update({key: value for key, value in wanted.items() if found.get(key) != value})
    return document.as_string()


def _remove_from_codex(text: str) -> str:
    """Comments after the table's last key are about what follows, so they stay; tomlkit would take them too."""
    if not launcher.is_ours(_codex_entry(text)):
        return text
    header = rf"[ \t]*\[{re.escape(_TABLE)}(?:\.[^\]\n]+)?\].*\n?"
    keys = r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*"
    rest = re.sub(rf"(?m)(?:^\r?\n)?^{header}{keys}", "", text)
    if _codex_entry(rest) is not None:
        raise ValueError(f"crew's server is no longer a table [{_TABLE}] of its own")
    return rest


def _codex() -> Edit:
    return Edit(folder(os.environ, "CODEX_HOME", ".codex") / "config.toml", _add_to_codex, _remove_from_codex)


def _gemini() -> Edit:
    program, *arguments = launcher.command()
    entry = {"command": program, "args": arguments, "env": launcher.references()}
    return _json_entry(own_folder(os.environ) / "settings.json", "mcpServers", entry)


def _opencode() -> Edit:
    """Its servers get its whole environment."""
    own = folder(os.environ, "XDG_CONFIG_HOME", ".config") / "opencode"
    files = [own / "opencode.json", own / "opencode.jsonc"]
    # Where ours is already; or else one that exists.
    path = min(files, key=lambda file: ('"proofcrew"' not in (ledger.read_exactly(file) or ""), not file.exists()))
    return _json_entry(path, "mcp", {"type": "local", "command": launcher.command()})


_SETTINGS: dict[str, Callable[[], Edit]] = {"codex": _codex, "gemini": _gemini, "opencode": _opencode}


def _edits(host: str) -> tuple[Path, Edit, Edit]:
    """Each host has its own copy of the skill, so that taking crew out of one leaves the others whole."""
    settings = _SETTINGS[host]()
    own = settings.path.parent
    return ledger.ledger_file(host, own), settings, whole_file(own / "skills" / NAME / "SKILL.md", skill("skill.md"))


def propose(host: str) -> Installation:
    file, settings, skill_file = _edits(host)
    notices = [f"{path} is not as crew wrote it, so it is left alone" for path in not_ours([skill_file])]
    proposal = ledger.propose_install(file, [settings, skill_file], {})
    return Installation(proposal, notices, f'In a new {host} conversation, try "have the crew fix the failing test".')


def propose_removal(host: str) -> Proposal:
    file, *edits = _edits(host)
    return ledger.propose_removal(file, edits)
