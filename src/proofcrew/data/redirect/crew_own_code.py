"""Makes imports of the project reach the worktree's code, wherever the environment got the project from.

That may be the user's checkout, another clone, or a copy among the installed packages. Tests that imported one of
those would fail good fixes and pass regressions.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from typing import Any

CHECKOUT = os.path.join(os.environ.get("CREW_CHECKOUT", "\0"), "")
WORKTREE = os.path.join(os.environ["CREW_WORKTREE"], "")
MANIFESTS = {
    "pyproject.toml": r"""^\[(?:project|tool\.poetry)\].*?^\s*name\s*=\s*["']([\w.-]+)""",
    "setup.cfg": r"^\[metadata\].*?^name\s*[=:]\s*([\w.-]+)",
    "setup.py": r"""\bname\s*=\s*["']([\w.-]+)["']""",
}
SOURCE_FOLDERS = ("src", "", "lib", "python")

names: dict[str, str] = {}
stands_for: dict[str, str] = {}  # a folder of the worktree, and the one that it took the place of


def read(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def normal(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def name_in(folder: str) -> str:
    """Of the project whose manifest is there."""
    if folder not in names:
        import re

        found = (re.search(MANIFESTS[file], read(folder, file), re.M | re.S) for file in MANIFESTS)
        names[folder] = next((normal(match[1]) for match in found if match), "")
    return names[folder]


def above(path: str, *markers: str) -> str:
    """The nearest folder that holds one of these."""
    while not any(os.path.exists(os.path.join(path, marker)) for marker in markers):
        if path == os.path.dirname(path):
            return ""
        path = os.path.dirname(path)
    return path


def clone_of(path: str) -> str:
    """The root of the copy of this project that holds `path`, if one does."""
    root = os.path.join(above(path, ".git"), "")
    if root != CHECKOUT and (project := above(path, *MANIFESTS)):
        root = root if root and (project + os.sep).startswith(root) else project + os.sep
        if name_in(project) and name_in(project) == name_in(WORKTREE + project[len(root) :]):
            return root
    return CHECKOUT if (path + os.sep).startswith(CHECKOUT) else ""


def moved(path: str) -> str:
    """The worktree's twin of a source path in a copy of the project; any other path as it is."""
    ours = (WORKTREE, sys.base_prefix + "/lib", os.path.dirname(__file__))
    if not os.path.isabs(path) or "-packages" in path or (path + os.sep).startswith(ours):
        return path
    real = os.path.realpath(path)
    if not (root := clone_of(real)):
        return path
    twin = (WORKTREE + real[len(root) :]).rstrip(os.sep)
    stands_for[twin] = real
    return twin


class Redirect:
    """Wraps an editable install's own finder, which maps names straight to its source."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or moved(spec.origin) == spec.origin:
            return spec
        if os.path.exists(moved(spec.origin)):
            moved(os.path.dirname(spec.origin))
            return spec_from_file_location(name, moved(spec.origin))
        return None if spec.origin.endswith(".py") else spec  # a compiled module exists only where it was built


def source_of(record: str, for_tests: bool) -> str:
    """The worktree's folder of a distribution that was copied into an environment, if it is this project's.

    One from an index counts only where tests run, since a tool such as Poetry may depend on the project.
    """
    origin = read(record, "direct_url.json")
    if '"file:' in origin:
        import json
        from urllib.parse import unquote, urlsplit

        about = json.loads(origin)
        place = unquote(urlsplit(str(about["url"])).path)
        if about.get("dir_info", {}).get("editable") or (place + os.sep).startswith(WORKTREE):
            return ""
        if "dir_info" in about and moved(place) != place:
            return moved(place)
    elif not for_tests:
        return ""
    return WORKTREE if normal(os.path.basename(record).partition("-")[0]) == name_in(WORKTREE) else ""


def copies(site: str) -> Iterator[tuple[str, set[str]]]:
    """For each part of the project that is installed in `site`: its folder in the worktree, and its Python files."""
    entries = os.listdir(site)
    for_tests = "_pytest" in entries or os.path.realpath(sys.prefix) == os.environ.get("CREW_BORROWED")
    for record in (os.path.join(site, entry) for entry in entries if entry.endswith(".dist-info")):
        if source := source_of(record, for_tests):
            files = {line.partition(",")[0] for line in read(record, "RECORD").splitlines()}
            yield source, {file for file in files if file.endswith(".py") and not file.startswith(("..", "__editable"))}


class Gone:
    """Goes first. The installed copy must not stand in for a package that the worktree does not have."""

    def __init__(self, names: set[str]) -> None:
        self.names = names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in self.names:
            raise ModuleNotFoundError(f"No module named {name!r} in this worktree", name=name)


def put_before(site: str) -> set[str]:
    """Puts the worktree's code before its copies in `site`, and gives the packages that it has no code for."""
    gone: set[str] = set()
    for source, files in copies(site):
        homes = [os.path.normpath(os.path.join(source, folder)) for folder in SOURCE_FOLDERS]
        for top in {file.partition("/")[0] for file in files}:
            parts = [file for file in files if file.partition("/")[0] == top]
            home = next((home for home in homes if any(os.path.exists(f"{home}/{file}") for file in parts)), "")
            if home:
                stands_for[home] = site
                sys.path.insert(sys.path.index(site), home)
            elif top in files or f"{top}/__init__.py" in files:
                gone.add(top.partition(".")[0])
    return gone


class Compiled:
    """Goes last. A compiled module exists only where it was built."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        twins = [
            original + folder[len(home) :]
            for folder in (stands_for if path is None else path)
            for home, original in stands_for.items()
            if (folder + os.sep).startswith(home + os.sep)
        ]
        spec = PathFinder.find_spec(name, twins)
        return spec if spec and (spec.origin or "").endswith(tuple(EXTENSION_SUFFIXES)) else None


def install() -> None:
    sys.path[:] = [moved(entry) for entry in sys.path]
    finders: list[Any] = sys.meta_path
    finders[:] = [Redirect(one) if "editable" in getattr(one, "__module__", "") else one for one in finders]
    sites = [entry for entry in sys.path if entry.endswith("-packages") and not entry.startswith(WORKTREE)]
    if gone := {name for site in filter(os.path.isdir, sites) for name in put_before(site)}:
        finders.insert(0, Gone(gone))
    finders.append(Compiled())
