"""A home folder of Gemini CLI's own for one call.

Effort, hooks and MCP servers can be set only in its settings file, so a worker gets its own. The login, the policies
and the stored conversations are links to the user's.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from proofcrew.backends import documents, tools
from proofcrew.backends.contract import Env, Turn, folder

# In a trusted folder the project's settings would override ours, and its hooks would run.
_LEFT_OUT = ("settings.json", "trustedFolders.json", "extensions", "skills", "commands", "agents", "hooks", "GEMINI.md")
_KEPT = ("security", "privacy", "telemetry", "model", "modelConfigs", "general", "context", "billing", "policyPaths")
_TOOLS = {
    "Read": ["read_file", "read_many_files"],
    "Glob": ["glob", "list_directory"],
    "Grep": ["grep_search"],
    "Edit": ["replace"],
    "Write": ["write_file"],
    "Bash": ["run_shell_command"],
    "WebFetch": ["web_fetch"],
    "WebSearch": ["google_web_search"],
}
_BUDGETS = {"low": 1024, "medium": 8192, "high": 24576}  # thinking tokens, for models before Gemini 3


def own_folder(env: Env) -> Path:
    return folder(env, "GEMINI_CLI_HOME", "") / ".gemini"


def policy(turn: Turn) -> str:
    """No approval mode is read-only: headless, leaving plan mode approves everything. A policy does hold."""
    shell = {"toolName": "run_shell_command"}
    rules: list[tuple[str, int, dict[str, Any]]] = [("deny", 1, {"toolName": "*"})]
    rules += [("allow", 2, {"toolName": name}) for name in tools.translated(turn, _TOOLS)]
    rules += [("allow", 2, shell | {"commandPrefix": start}) for start in tools.command_prefixes(tools.granted(turn))]
    denied = tools.command_prefixes(turn.call.role.disallowed_tools)
    rules += [("deny", 999, shell | {"commandPrefix": start}) for start in denied]
    if turn.docs_server:
        rules.append(("allow", 2, {"toolName": "*", "mcpName": tools.DOCS}))
    lines: list[str] = []
    for decision, priority, match in rules:
        fields = {**match, "decision": decision, "priority": priority, "allowRedirection": True}
        lines += ["[[rule]]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())]
    return "\n".join(lines)


def _thinking(effort: str) -> list[dict[str, Any]]:
    older = {"thinkingBudget": _BUDGETS.get(effort, _BUDGETS["high"])}
    newer = {"thinkingLevel": "LOW" if effort == "low" else "HIGH"}
    return [
        {"match": {"model": base}, "modelConfig": {"generateContentConfig": {"thinkingConfig": thinking}}}
        for base, thinking in (("chat-base-2.5", older), ("chat-base-3", newer))
    ]


def _settings(turn: Turn) -> dict[str, Any]:
    users = documents.read(own_folder(turn.site.env) / "settings.json", dict[str, Any])
    settings = {key: users[key] for key in _KEPT if key in users}
    # The user's allow rules may outrank our policy, so the tools that a role lacks are not registered at all.
    core = [tool for name in tools.names(turn) for tool in _TOOLS.get(name, ())]
    absent = [tool for own in _TOOLS.values() for tool in own if tool not in core]
    excluded = [*absent, "enter_plan_mode", "exit_plan_mode", *users.get("tools", {}).get("exclude", [])]
    settings |= {"tools": {"exclude": excluded}, "skills": {"enabled": False}, "hooksConfig": {"enabled": False}}
    settings["experimental"] = {"enableAgents": False}
    settings["general"] = {"maxAttempts": 3, **settings.get("general", {}), "enableAutoUpdate": False}
    # Otherwise `@word` in a prompt attaches any file with that word in its name.
    settings.setdefault("context", {}).setdefault("fileFiltering", {})["enableRecursiveFileSearch"] = False
    if effort := turn.call.route.effort:
        settings.setdefault("modelConfigs", {}).setdefault("customOverrides", []).extend(_thinking(effort))
    if server := turn.docs_server:
        settings["mcpServers"] = {tools.DOCS: tools.stdio_server(server) or {"httpUrl": server.url}}
    return settings


def make(turn: Turn, home: Path) -> None:
    users, ours = own_folder(turn.site.env), home / ".gemini"
    ours.mkdir(parents=True)
    (users / "tmp").mkdir(parents=True, exist_ok=True)
    for path in (*users.iterdir(), users.parent / ".env"):
        link = (ours if path.parent == users else home) / path.name
        if path.name == "projects.json":  # it is replaced, not written to
            shutil.copyfile(path, link)
        elif path.name not in _LEFT_OUT and path.exists():
            link.symlink_to(path)
    (ours / "settings.json").write_text(json.dumps(_settings(turn)))
    (home / "policy.toml").write_text(policy(turn), encoding="utf-8")
