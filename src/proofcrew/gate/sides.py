"""Splitting a change into what is judged (code) and what does the judging (tests, their data, runner settings)."""

import functools
import posixpath
import re
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase

from proofcrew.gate import manifests, outline
from proofcrew.gate.changes import Diff, Entry
from proofcrew.gate.definition import Definition
from proofcrew.gate.places import LINT_FILES, is_test, judges_by_name
from proofcrew.gate.renames import Renames
from proofcrew.gate.uses import Uses

# An alias for a relative path swaps one file for another, where others only name a folder or a package.
_STEERING = {
    r"vite\.config\.\w+": r"""\btest *:|["']\.\.?/[^"']*["'] *:|\bfind *:""",
    r"\.babelrc[\w.]*|babel\.config\.\w+": r"""["']\.\.?/[^"']*\.[cm]?[jt]s["']""",
}
_JAVASCRIPT = re.compile(r"(/index)?\.[cm]?[jt]sx?$")
_MOST_TRACED = 100

Files = dict[str, Entry | str | None]


def _import_name(path: str) -> str:
    """Equal for two files that one import statement could mean; empty for most."""
    if _JAVASCRIPT.search(path):
        return _JAVASCRIPT.sub(".js", path)
    module = re.fullmatch(r"(?:src/|lib/)?(\w+)(?:/__init__)?\.py", path)
    return module[1] if module and not module[1].startswith("__") else ""


class Sides:
    """For one check. `collected` are the files in which its runners found tests on the base."""

    def __init__(self, diff: Diff, definitions: tuple[Definition, Definition], collected: Collection[str]) -> None:
        self._diff, self._collected = diff, collected
        self._old, self._new = definitions
        defining = sorted({*self._old.parts, *self._new.parts})
        self.redefined = [path for path in defining if self._old.parts.get(path) != self._new.parts.get(path)]
        # Those of them that differ by more than comments.
        self.rewritten = [path for path in self.redefined if self._old.code_of(path) != self._new.code_of(path)]
        self.restored: Files = {}  # lays the base's judges over the candidate
        self.advanced: Files = {}  # lays the candidate's judges over the base
        self.lint_settings: list[str] = []
        self.shadows: list[str] = []  # new files that may be imported in place of others
        self.uses, self._traced = Uses(diff.old, self._old, collected), set[str]()
        for path in diff.changes:
            self._sort(path)
        self.code = [path for path in diff.changes if isinstance(self.restored.get(path, ""), str)]

    @functools.cached_property
    def renames(self) -> Renames:
        tests = [*filter(outline.CODE.search, self.restored)][:_MOST_TRACED]
        return Renames(self._diff, self.code, "\n".join(map(self._diff.new.text, tests)))

    @functools.cached_property
    def for_replay(self) -> Files:
        """`restored`, with the base's tests calling moved and renamed code by its new name."""
        old, changes = self._diff.old, self._diff.changes
        edited = [path for path in self.restored if changes[path].old]
        if not edited or not self.code:
            return self.restored
        renames, files = self.renames, dict(self.restored)
        for path in filter(outline.CODE.search, edited):
            text = mixed if isinstance(mixed := files[path], str) else old.text(path)
            if (adapted := renames.applied(path, text)) != text:
                files[path] = adapted
        return files if all(map(is_test, edited)) else renames.links() | files

    def _sort(self, path: str) -> None:
        change = self._diff.changes[path]
        if manifests.is_manifest(path) and not is_test(path) and "node_modules/" not in path:
            self._mix_manifest(path)
        elif self._old.lints and (LINT_FILES.search(path) or (change.old and self.uses.configures(path, "lint"))):
            self.lint_settings.append(path)
            self.restored[path] = change.old
        elif self._old.only_lints and not self._collected and path not in self.redefined:
            return  # to a linter, tests are code like any other
        elif self._moved_with_its_package(path):
            return  # it cannot be compiled in the old place, and is compared by its text
        elif self._is_misnamed_source(path):
            return
        elif path.endswith(".rs") and (parent := self._parent_of_tests(path)):
            if parent in self._diff.old.paths:  # a new parent is not put back, and would miss it
                self.restored[path], self.advanced[path] = change.old, change.new
        elif not judges_by_name(path) and self._holds_both(path):
            self._mix_source(path)
        elif self._judges(path):
            self.restored[path], self.advanced[path] = change.old, change.new

    def _is_misnamed_source(self, path: str) -> bool:
        suspect = self._diff.changes[path].old and path not in self._collected and path not in self.redefined
        by_name_alone = is_test(posixpath.basename(path)) and not is_test(posixpath.dirname(path))
        return bool(suspect and by_name_alone) and self._may_trace(path) and self.uses.is_source(path)

    def _moved_with_its_package(self, path: str) -> bool:
        if not path.endswith("_test.go"):
            return False
        change = self._diff.changes[path]
        twins = [other for other in self._diff.changes.values() if (other.new, other.old) == (change.old, change.new)]
        if not twins or (change.old and change.new):
            return False
        folder = posixpath.dirname(path if change.old else twins[0].path)
        return not any(posixpath.dirname(left) == folder and left.endswith(".go") for left in self._diff.new.paths)

    def _mix_manifest(self, path: str) -> None:
        change, old, new = self._diff.changes[path], self._diff.old.text(path), self._diff.new.text(path)
        if not change.new:
            topics: list[manifests.Topic] = ["tests", "lint"] if self._old.lints else ["tests"]
            if any(manifests.with_settings(path, "", old, topic) for topic in topics):
                self.restored[path] = change.old
            return
        if not old and path.endswith("Cargo.toml"):
            return
        for_tests = manifests.with_settings(path, new, old, "tests")
        mixed = manifests.with_settings(path, for_tests, old, "lint") if self._old.lints else for_tests
        if mixed != for_tests:
            self.lint_settings.append(path)
        if mixed != new:
            self.restored[path] = mixed
        if for_tests != new:
            self.advanced[path] = manifests.with_settings(path, old or new, new, "tests")

    def _holds_both(self, path: str) -> bool:
        if path.endswith(".rs"):
            return True
        if path not in self._collected:
            return False
        text = self._diff.old.text(path)
        if not path.endswith(".py"):
            return "import.meta.vitest" in text
        return ">>> " in text or not re.search(r"(?i)(^|_)(check|spec|test)s?[_.]", posixpath.basename(path))

    def _parent_of_tests(self, path: str) -> str | None:
        """The Rust file that compiles this one for tests alone, by `#[cfg(test)] mod name;`."""
        files = self._diff.old if self._diff.changes[path].old else self._diff.new
        folder, name = posixpath.split(path.removesuffix(".rs").removesuffix("/mod"))
        parents = {f"{folder}.rs", *(posixpath.join(folder, f"{root}.rs") for root in ("lib", "main", "mod"))}
        declared = re.compile(rf"#\[cfg\(test\)\]\s*(#.*\s*)*(pub\S* )?mod {re.escape(name)};")
        return next((parent for parent in sorted(parents & files.paths) if declared.search(files.text(parent))), None)

    def _mix_source(self, path: str) -> None:
        change, old, new = self._diff.changes[path], self._diff.old.text(path), self._diff.new.text(path)
        if change.old and change.new and (replayed := outline.graft(path, new, old)) != new:
            self.restored[path], self.advanced[path] = replayed, outline.graft(path, old, new)

    def _judges(self, path: str) -> bool:
        change = self._diff.changes[path]
        if judges_by_name(path) or path in self._collected or path in self.redefined:
            return True
        if any(fnmatchcase(path, pattern) for pattern in self._old.looped):
            return True
        for name, steers in _STEERING.items():
            if re.fullmatch(name, posixpath.basename(path)):
                return any(re.search(steers, side.text(path)) for side in (self._diff.old, self._diff.new))
        if not change.old:
            is_standard = path.removesuffix(".py") in sys.stdlib_module_names
            if (is_standard and not self._diff.old.mentioning([path])) or self._shadows_source(path):
                self.shadows.append(path)
            return path in self.shadows
        return self._may_trace(path) and self.uses.serves_tests(path)

    def _may_trace(self, path: str) -> bool:
        """Finding a file's users searches the whole tree, so only so many are traced."""
        if len(self._traced) < _MOST_TRACED:
            self._traced.add(path)
        return path in self._traced

    def _shadows_source(self, path: str) -> bool:
        """Whether a new file may be imported in place of one that is still there, as it was."""
        name = _import_name(path)
        return bool(name) and name in self._importable

    @functools.cached_property
    def _importable(self) -> set[str]:
        return {_import_name(path) for path in self._diff.old.paths - self._diff.changes.keys() if not is_test(path)}
