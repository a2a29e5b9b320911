"""Noticing oh-my-claudecode, and switching its plugin off and on."""

import json
from typing import Any, cast

from proofcrew.hosts import json_text
from proofcrew.hosts.claude.scope import USER, Scope, read_json
from proofcrew.hosts.ledger import Change, Ledger, Proposal, ledger_file, read_exactly, read_ledger
from proofcrew.model.errors import CrewError
from proofcrew.model.host_settings import Trade

NAME = "oh-my-claudecode"
AGENTS: dict[Trade, str] = {  # as its version 5.5.0 names them
    "design": "architect",
    "build": "executor",
    "test": "test-engineer",
    "review": "code-reviewer",
    "security": "security-reviewer",
    "debug": "debugger",
    "docs": "writer",
    "research": "explore",
}


def _plugins(settings: dict[str, Any]) -> dict[str, bool]:
    listed: Any = settings.get("enabledPlugins")
    switches = cast(dict[str, object], listed) if isinstance(listed, dict) else {}
    return {name: bool(on) for name, on in switches.items() if name.partition("@")[0] == NAME}


def is_active(scope: Scope) -> bool:
    """As a plugin, or through hooks that its npm installer wrote."""
    documents = [read_json(path) for path in scope.settings_files]
    plugins = {name: on for document in documents for name, on in _plugins(document).items()}
    hooks = json.dumps([document.get("hooks") for document in documents])
    return any(plugins.values()) or NAME in hooks or "/omc-" in hooks


def propose_switch(*, on: bool) -> Proposal:
    """Only the word `true` or `false` changes, so that each direction undoes the other to the byte."""
    file, path = ledger_file("omc", USER.folder), USER.settings_file
    plugins, ledger = _plugins(read_json(path)), read_ledger(file)
    if not plugins:
        raise CrewError(f"{path} does not list the {NAME} plugin; `crew switch` sets how to work beside its hooks")
    switched_off = ledger.choices or plugins  # by us, or else by the user
    names = [name for name, is_on in plugins.items() if is_on != on and (not on or name in switched_off)]
    before = read_exactly(path) or ""
    after = body = before.removeprefix("\ufeff")
    for name in names:
        after = json_text.put(after, ["enabledPlugins", name], on)
    choices = {} if on else ledger.choices | dict.fromkeys(names, "disabled")
    changes = [Change(path, before, before.removesuffix(body) + after)] if names else []
    return Proposal(changes, file, Ledger(folders=ledger.folders, choices=choices))
