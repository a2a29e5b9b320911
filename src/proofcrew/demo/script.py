"""The demo's project and script, as `data/demo.toml` gives them."""

import tomllib
from pathlib import Path
from typing import Any

from msgspec import Struct, convert


class Turn(Struct, frozen=True):
    reply: dict[str, Any] | str
    says: list[str] = []
    files: dict[str, str] = {}


class Script(Struct, frozen=True):
    request: str
    files: dict[str, str]
    turns: dict[str, Turn]  # by role, or by `task-attempt`


def load() -> Script:
    return convert(tomllib.loads((Path(__file__).parent.parent / "data/demo.toml").read_text(encoding="utf-8")), Script)


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
