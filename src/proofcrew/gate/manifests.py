"""Files that hold a runner's or a linter's settings beside a project's dependencies."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from typing import Any, Literal, cast

Topic = Literal["tests", "lint"]
Table = dict[str, Any]

_LINTERS = "ruff mypy pyright basedpyright pylint flake8 black isort bandit ty pyrefly codespell importlinter"
_TASKS = "tool.poe tool.pdm.scripts tool.hatch.envs tool.taskipy tool.tox"
_KEYS: dict[str, dict[Topic, str]] = {
    "pyproject.toml": {
        "tests": f"tool.pytest tool.pytest_env tool.coverage project.entry-points.pytest11 {_TASKS}",
        "lint": " ".join(f"tool.{name}" for name in _LINTERS.split()),
    },
    "package.json": {
        "tests": "scripts jest vitest mocha ava tap c8 nyc config",
        "lint": "eslintConfig eslintIgnore prettier xo standard",
    },
    "Cargo.toml": {
        "tests": "test lib.test lib.doctest lib.harness package.autotests profile.test profile.dev",
        "lint": "lints workspace.lints",
    },
}
_SECTIONS: dict[Topic, str] = {"tests": "tool:pytest|coverage:", "lint": "flake8|mypy|pycodestyle|isort|pylint"}


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in (*_KEYS, "setup.cfg")


def with_settings(path: str, text: str, donor: str, topic: Topic) -> str:
    """`text`, with the settings on `topic` that `donor` has. It comes back as it is if they are the same."""
    name = posixpath.basename(path)
    if name == "setup.cfg":
        sections = re.compile(rf"^\[(?:{_SECTIONS[topic]}).*(?:\n(?!\[).*)*\n?", re.MULTILINE)
        ours, theirs = ([section.strip() for section in sections.findall(side)] for side in (text, donor))
        return text if ours == theirs else "\n".join([sections.sub("", text), *theirs, ""])
    parse: Callable[[str], Table] = parse_json if name.endswith(".json") else tomllib.loads
    try:
        table, source = parse(text.removeprefix("\ufeff")), parse(donor.removeprefix("\ufeff"))
    except ValueError:
        return donor
    keys = [key.split(".") for key in _KEYS[name][topic].split()]
    if not (differing := [key for key in keys if _get(table, key) != _get(source, key)]):
        return text
    for key in differing:
        _put(table, key, _get(source, key))
    if name.endswith(".json"):
        return json.dumps(table, indent=2) + "\n"
    import tomlkit

    return tomlkit.dumps(table)  # pyright: ignore[reportUnknownMemberType]


def parse_json(text: str) -> Table:
    parsed = json.loads(text.removeprefix("\ufeff") or "{}")
    return cast(Table, parsed) if isinstance(parsed, dict) else {}


def _get(table: object, key: list[str]) -> object:
    for part in key:
        table = cast(Table, table).get(part) if isinstance(table, dict) else None
    return table


def _put(table: Table, key: list[str], value: object) -> None:
    for part in key[:-1]:
        if not isinstance(table.get(part), dict):
            table[part] = {}
        table = table[part]
    if value is None:
        del table[key[-1]]
    else:
        table[key[-1]] = value
