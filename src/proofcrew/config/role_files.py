"""Reading one file in Claude Code's agent format, as people really write them."""

import re
import textwrap
from pathlib import Path
from typing import Any, cast, get_args

from proofcrew.config import front_matter
from proofcrew.config.files import read_text, validate
from proofcrew.model.errors import CrewError
from proofcrew.model.roles import Role
from proofcrew.model.settings import Category

_LIMITS = "(?:(?:dis)?allowed[-_]?)?tools"
_KEYS = f"name|description|model|{_LIMITS}|category|writes|aliases|docs"
_IGNORED_KEYS = "color|effort|maxTurns|skills|permissionMode|hooks|mcpServers|memory|background|isolation"
KEY = re.compile(rf"^({_KEYS}|{_IGNORED_KEYS})[ \t]*:", re.IGNORECASE | re.MULTILINE)
# Other tools' keys. `user:` and `assistant:` start the lines of the examples that descriptions often hold.
_OTHER_KEY = re.compile(r"^(?!user:|assistant:)[a-z][\w-]*:(?=\s)", re.MULTILINE)
_ANY_LIMIT = re.compile(
    rf"""(?:^[ \t-]*|^[ \t]*\{{(?:.*,)? *)["']?({_LIMITS}|tool)["']?[ \t]*[:=\uff1a]""", re.I | re.M
)
_LIMIT_IN_BODY = re.compile(rf"^{_LIMITS}:.*\n(?:(?:[\w-]+:| |- ).*\n){{0,50}}---", re.IGNORECASE | re.MULTILINE)
_TOOL = re.compile(r"[\w*][\w*.:-]*(?:\((?:[^()]|\([^()]*\))*\))?")
_NEGATIONS = {"except", "excluding", "but", "no", "not", "never", "without"}
_SPELLING = {
    name.lower(): name
    for name in ("Read", "Grep", "Glob", "Bash", "Edit", "MultiEdit", "Write", "NotebookEdit", "WebFetch", "WebSearch")
}
_WRITING = {"Write", "Edit", "MultiEdit", "NotebookEdit"}


def _yaml(text: str) -> dict[str, object]:
    return cast(dict[str, object], front_matter.load(f"_: {text}".replace("\t", "  ")))


def _description(text: str) -> str:
    """Prose, which is often not YAML: unquoted colons, unindented lines."""
    text = _OTHER_KEY.split(text)[0]
    try:
        said, *more = _yaml(text).values()
    except ValueError:
        return text
    return said if isinstance(said, str) and not more else text


def _fields(front: str) -> dict[str, Any]:
    """Reads each key by itself, so that a description which is not YAML cannot take the tools with it."""
    _, *parts = KEY.split(textwrap.dedent(front))
    fields: dict[str, Any] = {}
    for written, text in zip(parts[::2], parts[1::2], strict=True):
        key = _key(written)
        if not re.fullmatch(_KEYS, key):
            continue
        if key in fields:
            raise ValueError(f"`{written}` is given twice")
        if key == "description":
            fields[key] = _description(text)
        else:
            fields[key] = "*" if text.strip() == "*" else _yaml(_OTHER_KEY.split(text)[0])["_"]
    if missed := [found[1] for found in _ANY_LIMIT.finditer(front) if _key(found[1]) not in fields]:
        raise ValueError(f"`{missed[0]}` must start its line, as in `tools: Read, Grep`")
    return fields


def _key(written: str) -> str:
    key = re.sub("[-_]", "", written.lower())
    return "tools" if key in ("allowedtools", "tool") else key


def _names(value: object) -> list[str]:
    """Refuses what is not plainly a list of names, since `all except Write` would otherwise grant Write."""
    items = cast(list[object], value) if isinstance(value, list) else [value]
    if not all(isinstance(item, str | None) for item in items):
        raise ValueError("tools must be a list of names")
    text = ",".join(str(item) for item in items if item)
    names = _TOOL.findall(text)
    if _TOOL.sub("", text).strip(" ,;[]\"'\n") or _NEGATIONS & {name.lower() for name in names}:
        raise ValueError(f"{text[:60]!r} is not a list of names; `disallowedTools` takes those to leave out")
    return names


def _tools(value: object) -> list[str]:
    rules = (name.partition("(") for name in _names(value))
    return [_SPELLING.get(tool.lower(), tool) + bracket + pattern for tool, bracket, pattern in rules]


def _text(fields: dict[str, Any], key: str) -> str:
    if not isinstance(value := fields.get(key) or "", str):
        raise ValueError(f"`{key}` must be one piece of text")
    return " ".join(value.split())


def _role(fields: dict[str, Any], body: str, path: Path) -> dict[str, Any]:
    denied = _tools(fields.get("disallowedtools"))
    tools = _tools(fields.get("tools", "*"))
    tools = [] if "*" in denied else None if "*" in tools else tools
    granted = {"Write", "Edit"} if tools is None else {tool.partition("(")[0] for tool in tools}
    model = _text(fields, "model")
    return {
        "name": _text(fields, "name") or path.stem,
        "prompt": body,
        "description": _text(fields, "description"),
        "category": _text(fields, "category").lower() or "standard",
        "writes": fields.get("writes") or bool(granted & (_WRITING - set(denied))),
        "aliases": _names(fields.get("aliases")),
        "model": "" if model.lower() == "inherit" else model.lower() if model.isalpha() else model,
        "tools": tools,
        "disallowed_tools": denied,
        "docs": fields.get("docs") or False,
        "source": str(path),
    }


def _without_strangers(fields: dict[str, Any]) -> dict[str, Any]:
    """Collections of agents have a `category` or `docs` of their own, which mean something else."""
    ours = {"category": get_args(Category), "docs": ("true", "false")}
    return {key: value for key, value in fields.items() if key not in ours or str(value).lower() in ours[key]}


def _split(path: Path) -> tuple[str, str]:
    text = re.sub(r"\A\s*\n", "", read_text(path))
    indent = len(text) - len(text.lstrip(" \t"))
    parts = front_matter.split(re.sub(rf"(?m)^[ \t]{{0,{indent}}}", "", text) if 0 < indent < 80 else text)
    if parts is None and text.lstrip().startswith("---"):
        raise CrewError(f"{path} has front matter that never ends; close it with a line `---`")
    if parts is None or (path.stem.lower() == "readme" and not re.search(r"(?im)^name *:", parts[0])):
        raise CrewError(f"{path} has no front matter, so it is not an agent; start it with `---`, `name:` and `---`")
    return parts


def read_role(path: Path, *, for_claude: bool = False) -> Role:
    """Raises CrewError, naming the file and the cause, rather than guess at what its tools are."""
    front, body = _split(path)
    try:
        fields = _fields(front)
        stray = _LIMIT_IN_BODY.search(re.split("```|~~~", body)[0])
        if stray and _key(stray[0].partition(":")[0]) not in fields:
            raise ValueError("a line `---` or `...` ends it before its tools")
        return validate(_role(_without_strangers(fields) if for_claude else fields, body, path), Role, path)
    except ValueError as error:
        raise CrewError(f"{path} has front matter that cannot be read: {error}; correct it") from None
