"""Markdown with YAML front matter, as plans and roles are written."""

import re
from collections.abc import Iterator
from typing import Any, cast

import yaml

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 20


def split(text: str) -> tuple[str, str] | None:
    """The front matter and the body, or None if there is no front matter."""
    found = _FRONT.match(text)
    return (found[1], text[found.end() :].strip()) if found else None


def _build(event: Any, events: Iterator[Any], anchors: dict[str, object], depth: int) -> object:
    def inner(first: Any) -> object:
        return _build(first, events, anchors, depth + 1)

    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise ValueError(f"*{event.anchor} names no anchor; put that value in quotes")
        return anchors[str(event.anchor)]
    value: object
    if isinstance(event, yaml.ScalarEvent):
        value = None if not event.style and event.value in ("", "~", "null") else event.value
    elif isinstance(event, yaml.SequenceStartEvent):
        items: list[object] = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(inner(item))
        value = items
    else:
        table: dict[str, object] = {}
        while not isinstance(item := next(events), yaml.MappingEndEvent):
            if not isinstance(key := inner(item), str) or key in table:
                raise ValueError(f"line {item.start_mark.line + 2} has a key that is repeated or is not a name")
            table[key] = inner(next(events))
        value = table
    anchors[cast(Any, event).anchor] = value
    return value


def load(text: str) -> object:
    """Scalars stay text, so that an id of `1.10` or `no` is read as typed. A repeated key is a ValueError."""
    try:
        events = cast(Iterator[Any], yaml.parse(text, _LOADER))  # pyright: ignore[reportUnknownMemberType]
        next(events)
        if isinstance(next(events), yaml.StreamEndEvent):
            return None
        value = _build(next(events), events, {}, 0)
        list(events)  # what follows the document may hold an error too
    except yaml.MarkedYAMLError as error:
        raise ValueError(
            f"{error.problem} on line {error.problem_mark.line + 2 if error.problem_mark else 1}"
        ) from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    return value


def dump(front: object, body: str) -> str:
    text = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=110)
    return f"---\n{text}---\n{body.strip()}\n"
