"""What Claude Code sends to a hook, and what a hook may answer. Importing `json` would double a hook's time."""

import os
import sys
from _json import encode_basestring_ascii, make_scanner

from proofcrew.places import checkout_of, state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Answer = dict[str, "str | Answer"]


class _Scanning:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> "dict[str, Any]":
    """Raises ValueError for anything but a JSON object."""
    text = text.lstrip("\ufeff \t\r\n")
    if not text.startswith("{"):
        raise ValueError("not a JSON object")
    context: Any = _Scanning
    try:
        return make_scanner(context)(text, 0)[0]
    except (StopIteration, SystemError, RecursionError):  # without `json` loaded, the scanner cannot name the fault
        raise ValueError("not valid JSON") from None


def dumps(value: "str | Answer") -> str:
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in value.items()) + "}"


def read_text(path: str) -> str:
    """Of one of crew's own small files; empty if there is none."""
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def use_packages() -> None:
    """Call before importing a library. The hook starts without site-packages, which take longer than it does."""
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        site.main()


def claude_state(*parts: str) -> str:
    return os.path.join(state_folder(), "claude", *parts)


class Event:
    """One payload. A field that is missing, or of another type, reads as empty."""

    def __init__(self, fields: "dict[str, Any]") -> None:
        self.fields = fields
        self.name = self.text("hook_event_name")
        self.tool = self.text("tool_name")
        self.folder = os.path.abspath(self.text("cwd"))
        self.root = checkout_of(self.folder) or os.environ.get("CLAUDE_PROJECT_DIR") or self.folder
        self.in_subagent = bool(self.text("agent_id"))
        session = self.text("session_id")
        # It becomes a file name. Without a usable one, nothing is remembered.
        self.session = session if session.replace("-", "").replace("_", "").isalnum() and len(session) < 200 else ""

    def get(self, *keys: str) -> "Any":
        value: Any = self.fields
        for key in keys:
            value = value.get(key) if hasattr(value, "get") else None
        return value

    def text(self, *keys: str) -> str:
        value = self.get(*keys)
        return value if isinstance(value, str) else ""

    def objects(self, *keys: str) -> "list[dict[str, Any]]":
        is_list = type(self.get(*keys)) is list
        return [item for item in self.get(*keys) if hasattr(item, "get")] if is_list else []

    def memo(self, kind: str) -> str:
        """The file in which this conversation keeps one small fact."""
        return claude_state("conversations", f"{self.session}.{kind}")

    def remember(self, kind: str, text: str) -> None:
        from proofcrew import atomic

        if self.session:
            os.makedirs(claude_state("conversations"), exist_ok=True)
            atomic.replace(self.memo(kind), text.encode(errors="replace"))

    def context(self, text: str) -> Answer:
        """Words for the model."""
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}

    def deny(self, reason: str) -> Answer:
        decision: Answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.name, **decision}}


def notice(text: str) -> Answer:
    """Words for the user."""
    return {"systemMessage": f"crew: {text}"}


def block(reason: str) -> Answer:
    return {"decision": "block", "reason": reason}
