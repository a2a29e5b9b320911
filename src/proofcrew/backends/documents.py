"""Reading the CLIs' own settings files."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from proofcrew.model import jsonc

T = TypeVar("T")


class Unreadable(Exception):
    """A CLI's settings cannot be read. Going on without them could drop a deny rule, or the login."""

    def __init__(self, path: Path | str, error: Exception) -> None:
        super().__init__(f"cannot read {path} ({error}); correct that file")


def parse_json(text: str) -> Any:
    """JSON with the comments and trailing commas that these CLIs allow."""
    return json.loads(jsonc.plain(text).strip() or "{}")


def read(path: Path, kind: type[T]) -> T:
    """A JSON or TOML file as `kind`. A missing file is an empty one."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        return msgspec.convert(msgspec.toml.decode(text) if path.suffix == ".toml" else parse_json(text), kind)
    except (OSError, ValueError) as error:
        raise Unreadable(path, error) from error
