"""Our hooks and status line in a Claude Code settings file."""

import json
import shlex
from pathlib import Path
from typing import Any

from proofcrew.hosts import json_text
from proofcrew.hosts.edits import Edit
from proofcrew.process.hook_command import GUARDED_TOOLS, MODULE, hook_command, hook_handler

Json = dict[str, Any]
# For files that other machines read. It is several times slower, and does nothing where crew is not installed.
_PORTABLE = "command -v crew >/dev/null || exit 0; exec crew hook"


def hooks(*, portable: bool) -> dict[str, list[Json]]:
    """By event. An ordinary shell or edit call starts exactly one of these."""
    handler = {"type": "command", "command": _PORTABLE} if portable else hook_handler()
    plans = [handler | {"if": f"{tool}(**/.crew/plans/**)"} for tool in ("Write", "Edit")]
    return {
        "SessionStart": [{"hooks": [handler]}],
        "UserPromptSubmit": [{"hooks": [handler | {"timeout": 120}]}],
        "PreToolUse": [{"matcher": GUARDED_TOOLS, "hooks": [handler]}],
        "PostToolUse": [
            {"matcher": "Agent|Task|TodoWrite", "hooks": [handler]},
            {"matcher": "Write|Edit", "hooks": plans},
        ],
        "Stop": [{"hooks": [handler | {"timeout": 600}]}],
        "SessionEnd": [{"hooks": [handler]}],
    }


def status_line(size: str, *, portable: bool) -> Json:
    return {"type": "command", "command": f"{_PORTABLE if portable else shlex.join(hook_command())} status-line {size}"}


def is_ours(entry: object) -> bool:
    """Whichever install wrote it, and wherever that was."""
    written = json.dumps(entry)
    return f"from {MODULE} import main" in written or _PORTABLE in written


def _our_handlers(text: str) -> list[tuple[str, int, int]]:
    events: Any = json_text.get(text, ["hooks"]) or {}
    try:
        return [
            (event, group_number, number)
            for event, groups in events.items()
            for group_number, group in enumerate(groups)
            for number, handler in enumerate(group.get("hooks", ()))
            if is_ours(handler)
        ]
    except (AttributeError, TypeError):
        raise ValueError('"hooks" must map each event to a list of objects') from None


def _without_hooks(text: str) -> str:
    for event, group, number in reversed(_our_handlers(text)):
        keys = ["hooks", event, group, "hooks", number]
        text = json_text.drop(text, keys if json_text.get(text, keys[:4])[1:] else keys[:3])
    return text


def _with_hooks(text: str, wanted: dict[str, list[Json]]) -> str:
    present: dict[str, list[Json]] = {}
    for event, group in dict.fromkeys(found[:2] for found in _our_handlers(text)):
        present.setdefault(event, []).append(json_text.get(text, ["hooks", event, group]))
    if present == wanted:
        return text
    text = _without_hooks(text)
    for event, groups in wanted.items():
        for group in groups:
            text = json_text.put(text, ["hooks", event, len(json_text.get(text, ["hooks", event]) or ())], group)
    return text


def _without_line(text: str) -> str:
    return json_text.drop(text, ["statusLine"]) if is_ours(json_text.get(text, ["statusLine"])) else text


def settings_edit(path: Path, line: str, *, portable: bool) -> Edit:
    def add(text: str) -> str:
        text = _with_hooks(text, hooks(portable=portable))
        if line == "off":
            return _without_line(text)
        return json_text.put(text, ["statusLine"], status_line(line, portable=portable))

    return Edit(path, add, lambda text: _without_line(_without_hooks(text)))
