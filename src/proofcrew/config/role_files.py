"""Reading one file in Claude Code's agent format, as people really write them."""

import re
import textwrap
from pathlib import Path
from typing import Any, cast

from proofcrew.config import front_matter
from proofcrew.config.files import read_text, validate
from proofcrew.model.errors import CrewError
from proofcrew.model.roles import Role

_KEYS = "name|description|model|tools|disallowed[-_]?tools|category|writes|aliases|docs"
_IGNORED_KEYS = "color|effort|maxTurns|skills|permissionMode|hooks|mcpServers|memory|background|isolation"
_KEY = re.compile(rf"^({_KEYS}|{_IGNORED_KEYS})[ \t]*:", re.IGNORECASE | re.MULTILINE)
_TOOL = re.compile(r"[\w*.:-]+(?:\([^)]*\))?")
_WRITING = {"write", "edit", "multiedit", "notebookedit"}


def _value(key: str, text: str) -> object:
    if key == "description":  # prose, which is often not YAML: unquoted colons, unindented lines
        try:
            if isinstance(said := cast(dict[str, object], front_matter.load(f"key: {text}"))["key"], str):
                return said
        except ValueError:
            pass
        return text
    return cast(dict[str, object], front_matter.load(f"key: {text}"))["key"]


def _fields(front: str) -> dict[str, Any]:
    """Reads each key by itself, so that a description which is not YAML cannot take the tools with it."""
    _, *parts = _KEY.split(textwrap.dedent(front))
    fields: dict[str, Any] = {}
    for written, text in zip(parts[::2], parts[1::2], strict=True):
        key = re.sub("[-_]", "", written.lower())
        if not re.fullmatch(_KEYS, key):
            continue
        if key in fields:
            raise ValueError(f"`{written}` is given twice")
        fields[key] = _value(key, text)
    for key in ("tools", "disallowedtools"):
        if key not in fields and re.search(rf"^[\s{{\"']+{key}[\"']?\s*:", front, re.IGNORECASE | re.MULTILINE):
            raise ValueError(f"`{key}` must start its line, without quotes")
    return fields


def _names(value: object) -> list[str]:
    if isinstance(value, dict):
        raise ValueError("tools must be a list of names")
    items = cast(list[object], value) if isinstance(value, list) else [value or ""]
    return [name for item in items for name in _TOOL.findall(str(item))]


def _role(fields: dict[str, Any], body: str, path: Path) -> dict[str, Any]:
    tools = _names(fields["tools"]) if "tools" in fields else None
    tools = None if tools == ["*"] else tools
    denied = _names(fields.get("disallowedtools"))
    granted = {"write", "edit"} if tools is None else {tool.partition("(")[0].lower() for tool in tools}
    model = str(fields.get("model") or "").strip()
    return {
        "name": str(fields.get("name") or path.stem).strip(),
        "prompt": body,
        "description": " ".join(str(fields.get("description") or "").split()),
        "category": str(fields.get("category") or "standard").lower(),
        "writes": fields.get("writes") or bool(granted & _WRITING - {tool.lower() for tool in denied}),
        "aliases": _names(fields.get("aliases")),
        "model": "" if model.lower() == "inherit" else model.lower() if model.isalpha() else model,
        "tools": tools,
        "disallowed_tools": denied,
        "docs": fields.get("docs") or False,
        "source": str(path),
    }


def read_role(path: Path) -> Role:
    """Raises CrewError, naming the file and the cause, rather than guess at what its tools are."""
    text = read_text(path).lstrip("\n")
    indent = len(text) - len(text.lstrip(" \t"))
    parts = front_matter.split(re.sub(rf"(?m)^[ \t]{{0,{indent}}}", "", text) if 0 < indent < 80 else text)
    if parts is None:
        raise CrewError(f"{path} has no front matter, so it is not an agent; start it with `---`, `name:` and `---`")
    try:
        return validate(_role(_fields(parts[0]), parts[1], path), Role, path)
    except ValueError as error:
        raise CrewError(f"{path} has front matter that cannot be read: {error}; correct it") from None
