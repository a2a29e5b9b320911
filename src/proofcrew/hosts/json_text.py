"""Changing a JSON document's text in place, so that every byte outside the change stays as its author left it.

`put` and `drop` keep comments and trailing commas. `load` and `get` refuse them, unless given `jsonc.plain(text)`.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from proofcrew.model.jsonc import plain, uncommented

Keys = Sequence[str | int]
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int  # of the key, in an object
    value: int
    end: int


def load(text: str) -> dict[str, Any]:
    """An empty text is an empty object. Anything else that is not an object is a ValueError."""
    try:
        document = json.loads(text) if text.strip() else dict[str, Any]()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return cast(dict[str, Any], document)


def get(text: str, keys: Keys) -> Any:
    """None where there is nothing."""
    value: Any = load(text)
    for key in keys:
        kind = dict if isinstance(key, str) else list
        if not isinstance(value, kind):
            return None
        value = cast(Any, value).get(key) if kind is dict else cast(Any, value)[key]
    return value


def _skip(text: str, at: int) -> int:
    return cast(re.Match[str], _GAP.match(text, at)).end()


def _items(text: str, opening: int) -> list[_Item]:
    items: list[_Item] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key, after_key = _DECODER.raw_decode(text, at) if text[opening] == "{" else (len(items), at)
        value = _skip(text, after_key)
        items.append(_Item(key, at, value, _DECODER.raw_decode(text, value)[1]))
        at = _skip(text, items[-1].end)
    return items


def _find(text: str, opening: int, key: str | int) -> _Item | None:
    if text[opening] != ("{" if isinstance(key, str) else "["):
        raise ValueError(f"what should hold {key!r} is not {'an object' if isinstance(key, str) else 'a list'}")
    return {item.key: item for item in _items(text, opening)}.get(key)  # of a repeated key, the last counts


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _rendered(text: str, value: object, margin: str | None) -> str:
    """In the document's own indentation and line ends; on one line if there is no margin."""
    if margin is None:
        return json.dumps(value, ensure_ascii=False)
    unit = re.search(r"\n([ \t]+)\S", text)
    lines = json.dumps(value, ensure_ascii=False, indent=unit[1] if unit else 2)
    return lines.replace("\n", _newline(text) + margin)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _insert(text: str, bare: str, opening: int, key: str | int, value: object) -> str:
    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    items = _items(bare, opening)
    if not items:
        closing = _skip(bare, opening + 1)
        whole = _rendered(bare, {key: value} if label else [value], _margin(bare, opening))
        comments = text[opening + 1 : closing] if text[opening + 1 : closing].strip() else ""
        return text[: opening + 1] + comments + whole[1:] + text[closing + 1 :]
    last = items[-1]
    margin = _margin(text, last.start) if "\n" in text[opening : items[0].start] else None
    gap = " " if margin is None else _newline(text) + margin
    return f"{text[: last.end]},{gap}{label}{_rendered(text, value, margin)}{text[last.end :]}"


def put(text: str, keys: Keys, value: object) -> str:
    """Sets a value, making the containers on the way. An index that a list does not have appends to it."""
    if not load(bare := plain(text)) and not bare.strip():
        return put((f"{text}\n" if text.strip() else "") + "{}\n", keys, value)
    at = _skip(bare, 0)
    for depth, key in enumerate(keys):
        if (item := _find(bare, at, key)) is None:
            for inner in reversed(keys[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _insert(text, bare, at, key, value)
        at = item.value
    old, end = _DECODER.raw_decode(bare, at)
    margin = _margin(text, at) if "\n" in text[at:end] else None
    return text if old == value else text[:at] + _rendered(text, value, margin) + text[end:]


def _cut_between_comments(text: str, item: _Item) -> str:
    """Takes out only the item and one comma."""
    code = uncommented(text)
    before, after = code[: item.start].rstrip(), code[item.end :].lstrip()
    if after.startswith(","):
        comma = len(code) - len(after)
        return text[: item.start] + text[item.end : comma] + text[comma + 1 :]
    kept = text[: len(before) - 1] + text[len(before) : item.start] if before.endswith(",") else text[: item.start]
    return kept + text[item.end :]


def drop(text: str, keys: Keys) -> str:
    """Takes out a value that is there, and each container that this would leave empty, short of the document."""
    bare = plain(text)
    opening = _skip(bare, 0)
    for key in keys[:-1]:
        opening = cast(_Item, _find(bare, opening, key)).value
    items = _items(bare, opening)
    item = cast(_Item, _find(bare, opening, keys[-1]))
    index = items.index(item)
    if len(items) == 1:
        start, end = opening + 1, _skip(bare, item.end)
    else:
        start, end = (items[index - 1].end, item.end) if index else (item.start, items[1].start)
    if "/" in text[start : item.start] + text[item.end : end]:
        return _cut_between_comments(text, item)
    return drop(text, keys[:-1]) if len(items) == 1 and keys[1:] else text[:start] + text[end:]
