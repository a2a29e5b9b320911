"""Guides: ours, then the user's, then the project's. A later file of the same name wins."""

import functools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.config import front_matter
from proofcrew.config.files import DATA, read_text, user_folder, validate
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.roles import Role
from proofcrew.model.text import headline

PROJECT_FOLDER = ".crew/guides"
FEW = 3  # offered in one call
_SEARCHED = 20_000  # characters at the start of a task
# A letter outside ASCII is a word by itself, since Korean, Japanese and Chinese put no space after a keyword.
_WORD = re.compile(r"[a-z0-9_+#]+|[^\W\x00-\x7f]")


class Header(Struct, frozen=True):
    description: str = ""
    aliases: list[str] = []
    roles: list[str] = []
    keywords: list[str] = []
    topics: list[str] = []  # words too common to count, unless the task also names one of `libraries`
    libraries: list[str] = []


class Guide(Struct, frozen=True):
    name: str
    header: Header
    text: str
    source: str = ""  # the file, for guides that are not built in


class Shelf(Struct, frozen=True):
    guides: dict[str, Guide]
    problems: list[str]  # one line for each file that did not load


def _header(front: str, path: Path) -> Header:
    try:
        fields = front_matter.load(front) or dict[str, object]()
    except ValueError as error:
        raise CrewError(f"{path} has front matter that cannot be read: {error}; correct it") from None
    if not isinstance(fields, dict):
        raise CrewError(f"{path} has front matter with no keys; write it as `keywords: [one, two]`")
    given = {key.lower(): value for key, value in cast(dict[str, object], fields).items() if value}
    given.pop("name", None)  # a skill's file has one; a guide is named after its file
    for key, value in given.items():
        if key != "description" and isinstance(value, str):
            given[key] = [part.strip() for part in value.split(",")]
    return validate(given, Header, path)


def _read(path: Path) -> Guide:
    text = read_text(path)
    front, body = front_matter.split(text) or ("", text.strip())
    header = _header(front, path)
    description = headline(header.description or body.lstrip("# "), 160)
    return Guide(path.stem.lower(), replace(header, description=description), body, str(path))


def _files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() == ".md"]


@functools.cache
def _built_in() -> dict[str, Guide]:
    return {guide.name: replace(guide, source="") for guide in map(_read, _files(DATA / "guides"))}


def load_guides(root: Path) -> Shelf:
    guides, problems = dict(_built_in()), list[str]()
    for path in (*_files(user_folder() / "guides"), *_files(root / PROJECT_FOLDER)):
        try:
            guide = _read(path)
            guides[guide.name] = guide
        except CrewError as error:
            problems.append(str(error))
    return Shelf(guides, problems)


def require_guide(guides: Mapping[str, Guide], name: str) -> Guide:
    aliased = {alias.lower(): guide for guide in guides.values() for alias in guide.header.aliases}
    known = aliased | dict(guides)
    if guide := known.get(name.strip().lower().removesuffix(".md")):
        return guide
    raise unknown("guide", name, guides)


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def _mentions(said: str, phrases: Iterable[str]) -> int:
    return sum(f" {words} " in said or f" {words}s " in said for words in map(_words, phrases) if words)


def _fit(header: Header, names: set[str], said: str) -> int:
    """A topic says more than a keyword, since its library was named too."""
    for_role = not names.isdisjoint(map(str.lower, header.roles))
    topics = _mentions(said, header.topics) if _mentions(said, header.libraries) else 0
    return 4 * for_role + 3 * topics + 2 * _mentions(said, header.keywords)


def matching(guides: Mapping[str, Guide], role: Role, task: str) -> list[Guide]:
    """The few that suit the role and the task best, the user's own ahead of ours."""
    names = {name.lower() for name in (role.name, *role.aliases)}
    said = f" {_words(role.name)} . {_words(task[:_SEARCHED])} "  # a `langgraph-engineer` names its library
    fits = [(fit, guide) for guide in guides.values() if (fit := _fit(guide.header, names, said))]
    return [guide for _, guide in sorted(fits, key=lambda pair: (not pair[1].source, -pair[0]))[:FEW]]
