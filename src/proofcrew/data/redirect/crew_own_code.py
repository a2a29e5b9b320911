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

HERE = os.path.dirname(__file__)
PLACES = {name: os.environ[name] for name in ("CREW_CHECKOUT", "CREW_WORKTREE")}
CHECKOUT, WORKTREE = (os.path.join(place, "") for place in PLACES.values())
MANIFESTS = {
    "pyproject.toml": r"""^\[(?:project|tool\.poetry)\].*?^\s*name\s*=\s*["']([\w.-]+)""",
    "setup.cfg": r"^\[metadata\].*?^name\s*[=:]\s*([\w.-]+)",
    "setup.py": r"""\bname\s*=\s*["']([\w.-]+)["']""",
}
SITES = ("site-packages", "dist-packages")
SETTLED = (WORKTREE, HERE, sys.base_prefix + "/lib", os.path.dirname(os.path.realpath(os.__file__)) + os.sep)

names: dict[str, str] = {}
stands_for: dict[str, str] = {}  # a folder of the worktree, and the one that it took the place of
gone: set[str] = set()  # packages of the project that only an installed copy has


def read(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def within(path: str, *folders: str) -> bool:
    return (path + os.sep).startswith(folders)


def normal(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def name_in(folder: str) -> str:
    """Of the project whose manifest is there. If setup.py computes it, that file's text stands for it."""
    if folder not in names:
        import re

        found = (re.search(MANIFESTS[file], read(folder, file), re.M | re.S) for file in MANIFESTS)
        names[folder] = next((normal(match[1]) for match in found if match), "") or read(folder, "setup.py")
    return names[folder]


def is_named(name: str, part: str) -> bool:
    return bool(name) and name in (name_in(WORKTREE + part), name_in(CHECKOUT + part))


def above(path: str, *markers: str) -> str:
    """The nearest folder that holds one of these."""
    while not any(os.path.exists(os.path.join(path, marker)) for marker in markers):
        if path == os.path.dirname(path):
            return ""
        path = os.path.dirname(path)
    return os.path.join(path, "")


def clone_of(path: str) -> str:
    """The root of the copy of this project that holds `path`, if one does."""
    root = above(path, ".git")
    project = "" if root == CHECKOUT else above(path, *MANIFESTS)
    root = root if root and project.startswith(root) else project
    if project and is_named(name_in(project), project[len(root) :]):
        return root
    return CHECKOUT if within(path, CHECKOUT) else ""


def is_settled(path: str) -> bool:
    return within(path, *SETTLED) or not set(SITES).isdisjoint(path.split(os.sep))


def moved(path: str) -> str:
    """The worktree's twin of a source path in a copy of the project; any other path as it is."""
    real = os.path.realpath(path) if os.path.isabs(path) else ""
    root = real and not is_settled(real) and "__editable__" not in real and clone_of(real)
    if not root:
        return path
    import subprocess

    twin = (WORKTREE + real[len(root) :]).rstrip(os.sep)
    if not os.path.exists(twin):  # deleted by the change, or never in git, as a dependency in .venv/src is
        ignored = not subprocess.call(["git", "-C", root, "check-ignore", "-q", real], stderr=subprocess.DEVNULL)
        if ignored or (within(sys.prefix, root) and within(real, sys.prefix + "/src/")):
            return path
    if os.path.isdir(real):
        stand_for(twin, real)
    return twin


def stand_for(twin: str, original: str) -> None:
    if not stands_for:
        follow_into_children()
    stands_for[twin] = original


def follow_into_children() -> None:
    """A test may start the project's own command with an environment of its own making."""
    import functools
    import subprocess

    popen: Any = subprocess.Popen
    start = popen.__init__

    @functools.wraps(start)
    def starting(self: Any, args: Any, *rest: Any, **options: Any) -> None:
        env: dict[Any, Any] = dict(os.environ if options.get("env") is None else options["env"])
        if HERE not in str(env.get("PYTHONPATH")) and len(rest) < 10:
            given: Any = args
            words = given.split() if isinstance(args, str) else given if hasattr(args, "__getitem__") else [args]
            program = os.path.basename(str(words[0])) if words else ""
            if program and os.path.isfile(os.path.join(os.path.dirname(sys.executable), program)):
                search = os.pathsep.join(map(str, filter(None, [HERE, env.get("PYTHONPATH")])))
                options["env"] = {**env, **PLACES, "PYTHONPATH": search}
        start(self, args, *rest, **options)

    popen.__init__ = starting


def source_of(record: str, for_tests: bool) -> str:
    """The worktree's folder of a distribution that was copied into an environment, if it is this project's.

    One from an index counts only where tests run, since a tool such as Poetry may depend on the project.
    """
    origin, parts = read(record, "direct_url.json"), [""]
    if '"file:' in origin:
        import glob
        import json
        from urllib.parse import unquote, urlsplit

        about = json.loads(origin)
        place = unquote(urlsplit(str(about["url"])).path)
        if about.get("dir_info", {}).get("editable") or within(place, WORKTREE):
            return ""
        if "dir_info" in about and moved(place) != place:
            return moved(place)
        members = [path for depth in ("*/", "*/*/") for path in glob.glob(glob.escape(WORKTREE) + depth)]
        parts += [] if "dir_info" in about else [path[len(WORKTREE) :] for path in members]
    elif not for_tests:
        return ""
    name = normal(os.path.basename(record).partition("-")[0])
    return next((WORKTREE + part for part in parts if is_named(name, part)), "")


def copies(site: str) -> Iterator[tuple[str, set[str]]]:
    """For each part of the project that is installed in `site`: its folder in the worktree, and its Python files."""
    entries = os.listdir(site)
    for_tests = "_pytest" in entries or os.path.realpath(sys.prefix) == os.environ.get("CREW_BORROWED")
    for record in (os.path.join(site, entry) for entry in entries if entry.endswith(".dist-info")):
        source = source_of(record, for_tests)
        if source:
            files = {line.partition(",")[0] for line in read(record, "RECORD").splitlines()}
            yield source, {file for file in files if file.endswith(".py") and not file.startswith(("..", "__editable"))}


def put_before(site: str) -> None:
    """Puts the worktree's code before its copies in `site`."""
    for source, files in copies(site):
        others = sorted(os.listdir(source)) if os.path.isdir(source) else []
        homes = [os.path.normpath(os.path.join(source, folder)) for folder in ("src", "", *others)]
        for top in {file.partition("/")[0] for file in files}:
            parts = [file for file in files if file.partition("/")[0] == top]
            home = next((home for home in homes if any(os.path.exists(f"{home}/{file}") for file in parts)), "")
            if home:
                stand_for(home, site)
                sys.path.insert(sys.path.index(site), home)
            elif top in files or f"{top}/__init__.py" in files:
                gone.add(top.partition(".")[0])


class Redirect:
    """Goes first, for what reaches the source past `sys.path`: an editable install's finder, or a link."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in sys.builtin_module_names or (path is not None and all(map(is_settled, path))):
            return None
        finders: list[Any] = [one for one in sys.meta_path if "editable" in getattr(one, "__module__", "")]
        spec = PathFinder.find_spec(name, path and [*map(moved, path)])
        for finder in finders:
            spec: Any = spec or finder.find_spec(name, path, target)
        origin = str((spec and spec.origin) or "")
        twin = moved(origin) if origin.endswith(".py") else origin
        if name in gone or not (twin == origin or os.path.exists(twin)):
            raise ModuleNotFoundError(f"No module named {name!r} in this worktree", name=name)
        if twin == origin:
            return None if path is None else spec
        from importlib.util import spec_from_file_location  # not sooner: importing it comes through here

        stand_for(os.path.dirname(twin), os.path.dirname(os.path.realpath(origin)))
        return spec_from_file_location(name, twin)


class Built:
    """Goes last. Compiled modules and a distribution's metadata exist only where they were built."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        twins = [
            original + folder[len(home) :]
            for folder in (stands_for if path is None else path)
            for home, original in stands_for.items()
            if within(folder, home + os.sep)
        ]
        spec = PathFinder.find_spec(name, twins)
        return spec if spec and (spec.origin or "").endswith(tuple(EXTENSION_SUFFIXES)) else None

    def find_distributions(self, context: Any = None) -> Any:
        if context is None or context.path is not sys.path or not hasattr(PathFinder, "find_distributions"):
            return ()
        originals = [folder for folder in stands_for.values() if folder not in sys.path]
        return PathFinder.find_distributions(type(context)(name=context.name, path=originals))


def install() -> None:
    sys.path[:] = [entry if is_settled(entry) else moved(entry) for entry in sys.path]
    for entry in list(sys.path):
        if entry.endswith(SITES) and not within(entry, WORKTREE) and os.path.isdir(entry):
            put_before(entry)
    finders: list[Any] = sys.meta_path
    finders[:] = [Redirect(), *finders, Built()]
