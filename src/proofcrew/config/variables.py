"""Settings from `CREW_*` variables: `CREW_JOBS=2`, `CREW_TIMEOUTS_IDLE=60`, and lists with commas."""

import os
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from proofcrew.config.files import validate
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import Settings

_FOR_WORKERS = ("role", "attempt", "checkout", "worktree")  # crew sets these itself, and each is close to a setting


def _value(text: str, default: object) -> object:
    return [part.strip() for part in text.split(",")] if isinstance(default, list | tuple) else text


def _refuse_misspelt(name: str, settings: list[str]) -> None:
    """Only a near miss, since the user's own scripts may have variables with the same prefix."""
    from difflib import get_close_matches

    if nearest := get_close_matches(name, settings, n=1, cutoff=0.8):
        raise CrewError(f"unknown variable CREW_{name.upper()}; did you mean CREW_{nearest[0].upper()}?")


def from_variables() -> dict[str, Any]:
    given = {name[5:].lower(): value for name, value in os.environ.items() if name.startswith("CREW_") and value}
    if not given:
        return {}
    defaults = asdict(Settings())
    tables = {name: asdict(value) for name, value in defaults.items() if isinstance(value, Struct)}
    tables |= {name: dict[str, Any]() for name, value in defaults.items() if isinstance(value, dict)}
    plain = {name: value for name, value in defaults.items() if name not in tables}
    layer: dict[str, Any] = {}
    for name, text in given.items():
        if name in plain:
            layer[name] = _value(text, plain[name])
        elif table := next((table for table in tables if name.startswith(f"{table}_")), None):
            key = name.removeprefix(f"{table}_")
            layer.setdefault(table, {})[key] = _value(text, tables[table].get(key))
        elif name not in _FOR_WORKERS:
            _refuse_misspelt(name, [*plain, *(f"{table}_{key}" for table in tables for key in tables[table])])
    for name, value in layer.items():
        validate({name: value}, Settings, f"CREW_{name.upper()}")
    return layer
