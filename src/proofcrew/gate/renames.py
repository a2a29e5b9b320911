"""Making the base's tests call moved and renamed code by its new name. What they demand of it stays as it was.

The new names are read from the source alone, never from the candidate's tests, which could point anywhere.
"""

import difflib
import posixpath
import re
from collections.abc import Iterator

from proofcrew.gate.changes import Diff, Entry, Snapshot
from proofcrew.gate.outline import CODE, GO_MODULE

_DEFINED = re.compile(
    r"(?:\b(?:def|class|fn|function|struct|enum)\s+|^func (?:\([^)]*\) )?"
    r"|^(?:export |pub )?(?:const(?! fn)|type) |\bexports\.|^(?=[A-Z_][A-Z\d_]+ *[:=]))(\w+)",
    re.MULTILINE,
)
_QUOTED_OR_WORD = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'(?!\w)|\w+""")
_FROM_IMPORT = re.compile(r"^( *)from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_DOTTED = re.compile(r"\bfrom [\w.]+ import \w+|\bimport (?P<module>[\w.]+)|(?<![\w./])(?P<attribute>\w+(?:\.\w+)+)")
_SPECIFIER = re.compile(r"""(?<=["'])\.\.?/[^"'\n]*(?=["'])""")
_REQUIRE = re.compile(r"""^((?:const|let|var) (?:(\w+)|\{[^}]*\}) = )require(\(["'][^"'\n]+["']\))""", re.MULTILINE)
_ENDING = re.compile(r"(/index)?(\.[cm]?[jt]sx?)?$")
_ALIKE = 0.6  # of the words of a definition, before and after it is renamed
_MOST_FILES = 50


class Renames:
    def __init__(self, diff: Diff, code: list[str], tests: str) -> None:
        """`tests` is the text of the candidate's changed tests: a new name that they do not use is not needed."""
        self._diff, self._tests = diff, tests
        sources = [path for path in code if CODE.search(path)]
        self.files = diff.moves(sources)
        self._modules = dict(self._moved_modules())
        self.names: dict[str, str] = {}
        self._homes: dict[tuple[str, str], str] = {}  # by old module and name, the module that now defines it
        arrived = {name: path for path in sources[:_MOST_FILES] for name in self._arrivals(path)}
        for path in sources[:_MOST_FILES]:
            self._trace(path, arrived)

    def _moved_modules(self) -> Iterator[tuple[str, str]]:
        for old, new in self.files.items():
            was, now = _module(old, self._diff.old), _module(new, self._diff.new)
            split_up = f"{old.removesuffix('.py')}/__init__.py" in self._diff.new.paths
            if old.endswith(".py") and was != now and not split_up:
                yield was, now

    def _arrivals(self, path: str) -> set[str]:
        return {*_DEFINED.findall(self._diff.new.text(path))} - {*_DEFINED.findall(self._diff.old.text(path))}

    def _trace(self, path: str, arrived: dict[str, str]) -> None:
        """Where each definition went that `path` no longer has."""
        old, new = self._diff.old.text(path), self._diff.new.text(self.files.get(path, path))
        before, after = _definitions(old), _definitions(new)
        fresh = [name for name in after if name not in before and not _mentions(old, name)]
        for name in (name for name in before if not _mentions(new, name)):
            if name in arrived:
                self._homes[_module(path, self._diff.old), name] = _module(arrived[name], self._diff.new)
            elif fresh:
                likeness, heir = max((_likeness(before[name], after[heir]), heir) for heir in fresh[:20])
                if likeness >= _ALIKE and _mentions(self._tests, heir):
                    self.names[name] = heir

    def applied(self, path: str, text: str) -> str:
        """The text of a test file at `path`, with the new names."""
        if path.endswith(".py"):
            text = _FROM_IMPORT.sub(self._imported, text)
            text = _DOTTED.sub(self._dotted, text) if self._modules else text
        elif path.endswith(".go"):
            text = self._in_renamed_module(text)
        else:
            text = _SPECIFIER.sub(lambda specifier: self._specified(path, specifier[0]), text)
            text = _REQUIRE.sub(_as_import, text) if path.endswith(".js") and self._became_esm() else text
        return _QUOTED_OR_WORD.sub(lambda word: self.names.get(word[0], word[0]), text) if self.names else text

    def _in_renamed_module(self, text: str) -> str:
        for path in (path for path in self._diff.changes if posixpath.basename(path) == "go.mod"):
            old, new = (GO_MODULE.search(side.text(path)) for side in (self._diff.old, self._diff.new))
            if old and new:
                text = re.sub(rf'"{re.escape(old[1])}(?=["/])', f'"{new[1]}'.replace("\\", ""), text)
        return text

    def _became_esm(self) -> bool:
        old, new = (
            re.search(r'"type": *"module"', side.text("package.json")) for side in (self._diff.old, self._diff.new)
        )
        return bool(new and not old)

    def _dotted(self, use: re.Match[str]) -> str:
        """As in `import calc`, `calc.add` and `patch("calc.add")`."""
        name = use["module"] or use["attribute"] or ""
        old = max((old for old in self._modules if f"{name}.".startswith(f"{old}.")), key=len, default="")
        return use[0].removesuffix(name) + self._modules[old] + name[len(old) :] if old else use[0]

    def _imported(self, statement: re.Match[str]) -> str:
        indent, module, listed = statement.groups()
        items = [item.split() for item in re.sub(r"#.*|[()]", "", listed).split(",") if item.strip()]
        lines = [self._import(module, item[0], item[-1]) for item in items]
        if lines == [_import_line(module, item[0], item[-1]) for item in items]:
            return statement[0]
        return indent + "; ".join(lines)

    def _import(self, module: str, name: str, alias: str) -> str:
        if moved := self._modules.get(f"{module}.{name}"):
            package, _, name = moved.rpartition(".")
            return _import_line(package, name, alias)
        return _import_line(self._homes.get((module, name)) or self._modules.get(module, module), name, alias)

    def _specified(self, path: str, specifier: str) -> str:
        folder = posixpath.dirname(path)
        target = _ENDING.sub("", posixpath.normpath(posixpath.join(folder, specifier)))
        moved = next((new for old, new in self.files.items() if _ENDING.sub("", old) == target), None)
        if moved is None:
            return specifier
        ending = posixpath.splitext(specifier)[1] if CODE.search(specifier) else ""
        return "./" + posixpath.relpath(f"/{posixpath.splitext(moved)[0]}{ending}", f"/{folder}")

    def links(self) -> dict[str, Entry]:
        """For Python code that kept its name in another folder, as in `src/`: the old settings look in the old one."""
        found: dict[str, Entry] = {}
        for old, new in self.files.items():
            if old.endswith(".py") and _module(old, self._diff.old) == _module(new, self._diff.new):
                was, now = _top(old, self._diff.old), _top(new, self._diff.new)
                taken = any(f"{path}/".startswith(f"{was}/") for path in self._diff.new.paths)
                if was not in found and not taken and posixpath.dirname(was) != posixpath.dirname(now):
                    found[was] = self._diff.new.link(posixpath.relpath(f"/{now}", f"/{posixpath.dirname(was)}"))
        return found


def _as_import(required: re.Match[str]) -> str:
    declared, whole, specifier = required.groups()
    specifier = re.sub(r"""(?<=["'])(\.\.?/(?:[^"']*/)?[\w-]+)(?=["'])""", r"\1.js", specifier)
    return (
        f"{declared}(await import{specifier}.then((m) => {'m.default ?? m' if whole else '({ ...m.default, ...m })'}))"
    )


def _import_line(package: str, name: str, alias: str) -> str:
    return (f"from {package} " if package else "") + f"import {name}" + (f" as {alias}" if alias != name else "")


def _top(path: str, files: Snapshot) -> str:
    """The outermost package that holds a Python file, or the file itself."""
    top, folder = path, posixpath.dirname(path)
    while folder and f"{folder}/__init__.py" in files.paths:
        top, folder = folder, posixpath.dirname(folder)
    if top == path and folder and posixpath.basename(folder) not in ("src", "lib"):  # a package with no __init__.py
        return "/".join(path.split("/")[: 2 if path.startswith(("src/", "lib/")) else 1])
    return top


def _module(path: str, files: Snapshot) -> str:
    inside = path.removeprefix(posixpath.dirname(_top(path, files))).lstrip("/")
    return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _definitions(text: str) -> dict[str, str]:
    """What follows each defined name, up to the next."""
    _, *parts = _DEFINED.split(text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"\b{name}\b", text))


def _likeness(old: str, new: str) -> float:
    return difflib.SequenceMatcher(None, old.split()[:300], new.split()[:300]).ratio()
