"""What a reader finds in another tool's files, and going through such a file so that no key is passed over."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from msgspec import Struct

from proofcrew.config.files import read_text
from proofcrew.config.settings import Layer
from proofcrew.hosts import json_text
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import Note
from proofcrew.model.roles import Role

Keys = tuple[str, ...]
_SECRET = re.compile("apikey|token|secret|password")


class Scene(Struct, frozen=True):
    """What there is before the import."""

    root: Path
    roles: dict[str, Role]
    user_roles: dict[str, Role]  # those that exist in every project
    user: Layer
    project: Layer


class Setting(Struct, frozen=True):
    what: str  # its name in the other tool's file
    table: Keys
    values: dict[str, Any]  # taken together or not at all, as a model means nothing without its backend
    for_user: bool = False


class Chain(Struct, frozen=True):
    what: str
    name: str
    roles: list[str]


class Left(Struct, frozen=True):
    """Not carried over. It names a key and never shows a value, which may be a secret."""

    what: str
    why: str


Found = Setting | Chain | Note | Left


def _plain(key: str) -> str:
    return re.sub("[-_]", "", key.lower())


class JsonFile:
    """Keys match in snake case or camel case. Whatever is never taken comes out of `rest`."""

    def __init__(self, path: Path) -> None:
        self._taken: set[Keys] = set()
        try:
            self._data = json_text.load(read_text(path))
        except ValueError as error:
            raise CrewError(f"{path} cannot be parsed ({error}), so nothing was imported; correct it") from None

    def _find(self, keys: Keys) -> tuple[Keys, Any]:
        written: Keys = ()
        value: Any = self._data
        for key in keys:
            table = cast(dict[str, Any], value) if isinstance(value, dict) else {}
            name = key if key in table else next((name for name in table if _plain(name) == _plain(key)), key)
            written, value = (*written, name), table.get(name)
        return written, value

    def names(self, *keys: str) -> list[str]:
        value = self._find(keys)[1]
        return list(cast(dict[str, Any], value)) if isinstance(value, dict) else []

    def take(self, *keys: str) -> Any:
        """None where there is nothing."""
        written, value = self._find(keys)
        self._taken.add(written)
        return value

    def text(self, *keys: str) -> str:
        """Anything but text stays for `rest`."""
        return self.take(*keys).strip() if isinstance(self._find(keys)[1], str) else ""

    def texts(self, *keys: str) -> list[str] | None:
        value = self._find(keys)[1]
        items = cast(list[object], value) if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            return None
        self.take(*keys)
        return [str(item).strip() for item in items]

    def rest(self, *keys: str) -> Iterator[Left]:
        for name in self.names(*keys):
            inner = (*keys, name)
            if inner in self._taken or name.startswith(("_comment", "$schema")):
                continue
            if self.names(*inner) and any(taken[: len(inner)] == inner for taken in self._taken):
                yield from self.rest(*inner)
            elif _SECRET.search(_plain(name)):
                yield Left(".".join(inner), "crew never copies a key; each CLI uses its own login")
            elif self._find(inner)[1] not in (None, "", [], {}):
                yield Left(".".join(inner), "crew has no setting that takes this")


def no_such_role(what: str, name: str) -> Left:
    return Left(what, f"there is no role {name!r}; add its file to .claude/agents/ or crew's roles/, and import again")
