"""Reading and bumping the version in manifests and their lock files, and nothing else in them."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

import tomlkit

from proofcrew.model.errors import CrewError

Part = Literal["patch", "minor", "major"]
Files = Callable[[str], str | None]  # a file's text, by its path

_PLACES = {  # the keys under which each manifest may state the version
    "pyproject.toml": (("project",), ("tool", "poetry")),
    "package.json": ((),),
    "Cargo.toml": (("package",), ("workspace", "package")),
}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]:]')


def bumped(version: str, part: Part) -> str:
    if (found := re.fullmatch(r"(\d+)\.(\d+)(?:\.(\d+))?", version)) is None:
        raise CrewError(f"the version {version!r} is not MAJOR.MINOR.PATCH; set it to one that is, and commit")
    major, minor, patch = (int(number or 0) for number in found.groups())
    choices = {"major": (major + 1, 0, 0), "minor": (major, minor + 1, 0), "patch": (major, minor, patch + 1)}
    return ".".join(map(str, choices[part]))


def _parse(path: str, text: str) -> Any:
    try:
        return json.loads(text) if path.endswith(".json") else tomlkit.parse(text)
    except ValueError as error:
        raise CrewError(f"{path} cannot be read: {error}; correct it") from None


def _under(document: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        document = document.get(key) if hasattr(document, "get") else None
    return document


def _json_strings(text: str) -> Iterator[tuple[tuple[str, ...], re.Match[str]]]:
    """Each string that is a member's value, with the keys that lead to it."""
    keys: list[str] = []
    previous = ""
    for token in _TOKEN.finditer(text):
        if token[0] in "{[":
            keys.append("")
        elif token[0] in "}]":
            keys.pop()
        elif token[0] == ":":
            keys[-1] = previous[1:-1]
        elif previous == ":" and not text[token.end() : token.end() + 80].lstrip().startswith(":"):
            yield tuple(keys), token
        previous = token[0]


def _set_in_json(text: str, version: str) -> str:
    """In place, since writing the document out again would change its layout."""
    places = (("version",), ("packages", "", "version"))
    for token in reversed([token for keys, token in _json_strings(text) if keys in places]):
        text = f'{text[: token.start()]}"{version}"{text[token.end() :]}'
    return text


def _set_in_lock(text: str, name: str | None, old: str, new: str) -> str:
    """The project's own entries in uv.lock or Cargo.lock; with no `name`, those of every member of a workspace."""

    def entry(block: str) -> str:
        own = re.search(r'^source = (?!\{ (editable|virtual) = "\." \})', block, re.MULTILINE) is None
        named = name is None or re.search(rf'^name = "{re.escape(name)}"', block, re.MULTILINE)
        return block.replace(f'\nversion = "{old}"', f'\nversion = "{new}"', 1) if own and named else block

    head, *blocks = text.split("[[package]]")
    return "[[package]]".join([head, *map(entry, blocks)])


def _tables(path: str, document: Any) -> list[Any]:
    return [_under(document, keys) for keys in _PLACES[path] if isinstance(_under(document, (*keys, "version")), str)]


def _set_in_members(document: Any, old: str, new: str) -> None:
    """What a Cargo workspace asks of its own crates, which would no longer resolve."""
    for keys in (("workspace", "dependencies"), ("dependencies",)):
        wanted: Any = _under(document, keys) or {}
        for crate in wanted.values():
            if _under(crate, ("path",)) and str(asked := crate.get("version", "")).lstrip("=^~ ") == old:
                crate["version"] = asked.replace(old, new)


def current(files: Files) -> str:
    stated = {
        path: str(table["version"])
        for path in _PLACES
        if (text := files(path)) is not None
        for table in _tables(path, _parse(path, text))
    }
    if not stated:
        raise CrewError(f"found no version in {', '.join(_PLACES)}; state one there, and commit")
    if len(set(stated.values())) > 1:
        listed = ", ".join(f"{path} has {version}" for path, version in stated.items())
        raise CrewError(f"the versions differ ({listed}); make them the same, and commit")
    return next(iter(stated.values()))


def with_version(files: Files, old: str, new: str) -> dict[str, str]:
    """The new text of each file that states the version."""
    changed: dict[str, str] = {}
    for path in _PLACES:
        if (text := files(path)) is None or not (tables := _tables(path, document := _parse(path, text))):
            continue
        if path == "package.json":
            locks = {name: files(name) for name in (path, "package-lock.json", "npm-shrinkwrap.json")}
            changed |= {name: _set_in_json(lock, new) for name, lock in locks.items() if lock}
            continue
        for table in tables:
            table["version"] = new
        alone = path == "Cargo.toml" and _under(document, ("workspace", "package", "version")) is None
        if path == "Cargo.toml" and not alone:
            _set_in_members(document, old, new)
        changed[path] = document.as_string()
        if lock := files(name := "Cargo.lock" if path == "Cargo.toml" else "uv.lock"):
            changed[name] = _set_in_lock(lock, tables[0].get("name") if alone else None, old, new)
    return changed
