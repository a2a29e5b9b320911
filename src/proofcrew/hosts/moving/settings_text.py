"""Adding keys to a settings file, with its comments, layout, line ends and byte order mark kept."""

import contextlib
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import tomlkit
from tomlkit.items import InlineTable

from proofcrew.hosts.ledger import Change, read_exactly
from proofcrew.hosts.moving.found import Keys, Setting
from proofcrew.model.errors import CrewError


def spelled(value: Any) -> str:
    """As TOML, on one line."""
    if isinstance(value, Mapping):
        pairs = cast(Mapping[str, Any], value).items()
        return "{" + ", ".join(f"{key} = {spelled(item)}" for key, item in pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(spelled, cast(list[Any], value))) + "]"
    return cast(Any, tomlkit).item(value).as_string()


def _put(document: Any, keys: Keys, value: Any, new_table: Callable[[], Any]) -> Any:
    table = document
    for key in keys[:-1]:
        if key not in table:
            table[key] = tomlkit.inline_table() if isinstance(table, InlineTable) else new_table()
        table = table[key]
    table[keys[-1]] = value
    return document


def _with_key(text: str, keys: Keys, value: Any, path: Path) -> str:
    """Checked by another parser: among dotted keys, tomlkit puts a new [table] where it swallows the lines below."""
    expected = _put(tomllib.loads(text), keys, value, dict)
    for new_table in (tomlkit.table, tomlkit.inline_table):
        edited = _put(tomlkit.parse(text), keys, tomlkit.value(spelled(value)), new_table).as_string()
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == expected:
                return edited
    raise CrewError(f"{path} is laid out so that crew cannot add {'.'.join(keys)}; set it yourself, and import again")


def with_settings(path: Path, settings: list[Setting]) -> Change:
    before = read_exactly(path)
    body = (before or "").removeprefix("\ufeff")
    text = body.replace("\r\n", "\n")
    for setting in settings:
        for key, value in setting.values.items():
            text = _with_key(text, (*setting.table, key), value, path)
    newline = "\r\n" if "\r\n" in body else "\n"
    return Change(path, before, (before or "").removesuffix(body) + text.replace("\n", newline))
