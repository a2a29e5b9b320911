"""Splitting a change into what is judged (code) and what does the judging (tests, their data, runner settings)."""

import functools
import posixpath
import re
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase

from proofcrew.gate import manifests, outline
from proofcrew.gate.changes import Diff, Entry, Snapshot
from proofcrew.gate.definition import Definition
from proofcrew.gate.renames import Renames

_TESTS = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|test[_-]?(data|utils?|helpers?)|e2e|\w+[_-]tests)(/|$)"
    r"|^(specs?|t|testing|fixtures?|snapshots?|goldens?|expected)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|[^/]*[._-](tests?|spec)\.\w+|conftest\.py|test(util|helper)s?\.\w+)$"
    r"|\.(snap|golden|ambr|expected|approved\.\w+)$",
    re.IGNORECASE,
)
_RUNNER_FILES = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py|setupTests\.\w+"
    r"|(jest|vitest|karma|playwright|ava)\.(config|conf|setup|workspace)[\w.]*|\.(mocharc|nycrc|c8rc)[\w.]*|\.rspec"
    r"|phpunit\.xml[\w.]*|\.npmrc|\.gitattributes|\.cargo/config(\.toml)?|(GNUm|m)akefile|[^/]*\.(pth|pyc))$"
    r"|(^|/)(node_modules|\.?venv|[^/]*\.(dist|egg)-info)(/|$)"
)
_LINT_FILES = re.compile(
    r"(^|/)(\.?(ruff|clippy|rustfmt|ty)\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|pyrightconfig\.json|tox\.ini"
    r"|\.(eslint|prettier|oxlint|shellcheck)(rc|ignore)[\w.]*|(eslint|prettier)\.config\.\w+|biome\.jsonc?"
    r"|[tj]sconfig[\w.-]*\.json|\.golangci\.\w+|staticcheck\.conf|\.pre-commit-config\.yaml|\.(git)?ignore)$"
)
_SETTINGS = re.compile(r"(^|/)(vite\.config\.\w+|package\.json|pyproject\.toml|setup\.cfg|Makefile|conftest\.py)$")
_LOADS = (
    r"(setupFiles\w*|global(Setup|Teardown)|testEnvironment|pytest_plugins|--require|--import|\s-[pr])\b[^\]]{0,300}\b"
)
_DATA = re.compile(r"\.(jsonl?|ya?ml|[ct]sv|txt|xml|out|dat|html|ini|toml|bin|png|in|case|want|ref)$")
_SAMPLES = re.compile(r"(^|/)(examples?|samples?|cases|corpus|vectors)/")
_FOR_TESTS = re.compile(r"(?i)expect|golden|fixture|snapshot|baseline|\bcases|testing|assert|mock")
_HELPER = re.compile(r"(?i)helper|support|check|verif")
_RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "py")
_PROSE = (".md", ".rst", "ignore", "MANIFEST.in")
_JAVASCRIPT = re.compile(r"(/index)?\.[cm]?[jt]sx?$")
_MOST_TRACED = 100

Files = dict[str, Entry | str | None]


def is_test(path: str) -> bool:
    return bool(_TESTS.search(path))


def judges_by_name(path: str) -> bool:
    top = path.partition("/")[0].removesuffix(".py")
    shadows = path.endswith((f"{top}.py", f"{top}/__init__.py")) and top in (*_RUNNER_MODULES, "unittest")
    return is_test(path) or shadows or bool(_RUNNER_FILES.search(path))


def may_judge(path: str) -> bool:
    """False for a new file that is surely just source."""
    special = _LINT_FILES.search(path) or _SETTINGS.search(path) or manifests.is_manifest(path)
    return judges_by_name(path) or bool(special) or path.removesuffix(".py") in sys.stdlib_module_names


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
        self.restored: Files = {}  # lays the base's judges over the candidate
        self.advanced: Files = {}  # lays the candidate's judges over the base
        self.lint_settings: list[str] = []
        self.shadows: list[str] = []  # new files that may be imported in place of others
        self._traced = 0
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
        elif self._old.lints and _LINT_FILES.search(path):
            self.lint_settings.append(path)
            self.restored[path] = change.old
        elif self._old.only_lints and path not in self.redefined:
            return  # to a linter, tests are code like any other
        elif self._moved_with_its_package(path):
            return  # it cannot be compiled in the old place, and is compared by its text
        elif not judges_by_name(path) and self._holds_both(path):
            self._mix_source(path)
        elif self._judges(path):
            self.restored[path], self.advanced[path] = change.old, change.new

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
        if posixpath.basename(path).startswith("vite.config."):
            # An alias for a relative path swaps one file for another, where others only name a folder or a package.
            steers = re.compile(r"""\btest *:|["']\.\.?/[^"']*["'] *:|\bfind *:""")
            return any(steers.search(side.text(path)) for side in (self._diff.old, self._diff.new))
        if not change.old:
            is_standard = path.removesuffix(".py") in sys.stdlib_module_names
            if (is_standard and not self._diff.old.mentioning([path])) or self._shadows_source(path):
                self.shadows.append(path)
            return path in self.shadows
        self._traced += 1
        return self._traced <= _MOST_TRACED and self._serves_tests(path, self._diff.old)

    def _shadows_source(self, path: str) -> bool:
        """Whether a new file may be imported in place of one that is still there, as it was."""
        name = _import_name(path)
        return bool(name) and name in self._importable

    @functools.cached_property
    def _importable(self) -> set[str]:
        return {_import_name(path) for path in self._diff.old.paths - self._diff.changes.keys() if not is_test(path)}

    def _is_compared_with_output(self, name: str) -> bool:
        """As `out.txt` is in `python app.py | diff - out.txt`."""
        compared = re.search(rf"(\b(diff|cmp)\b[^|;&\n]*|\$\((cat |< *)\S*)\b{re.escape(name)}\b", self._old.text)
        programs = re.findall(r"[\w./-]+\.(?:py|[cm]?[jt]s|sh|rb|go)\b|(?<!\S)\./[\w/-]+", self._old.text)
        return bool(compared) and any(posixpath.normpath(one) in self._diff.old.paths for one in programs)

    def _serves_tests(self, path: str, base: Snapshot) -> bool:
        """Whether a file outside the usual places is used by the tests and by nothing else."""
        folder, name = posixpath.split(path)
        stem, is_data, suggestive = name.partition(".")[0], bool(_DATA.search(name)), bool(_FOR_TESTS.search(path))
        is_data = is_data or bool(_SAMPLES.search(path) and not outline.CODE.search(name) and not name.endswith(_PROSE))
        if is_data and name in self._old.text and (suggestive or self._is_compared_with_output(name)):
            return True
        if not stem or not (suggestive or self._collected):
            return False
        users = self._users(path, [name if is_data else stem], base)
        if is_data and folder and not users:
            users = self._users(path, [posixpath.basename(folder)], base)
        if is_data and not users and (suggestive or self._is_linked_from_tests(path, base)):
            return True  # no source names it, and tests may well compute its name
        settings = [user for user in users if _SETTINGS.search(user) or _RUNNER_FILES.search(user)]
        texts = [self._old.text, *map(base.text, settings[:10])]
        others = [user for user in users if user not in settings and not self._is_judge(user)]
        if not others and any(re.search(rf"{_LOADS}{re.escape(stem)}\b", text) for text in texts if stem != "index"):
            return re.search(r"(?i)set_?up|plugin|env|register|hook|test|fixture", path) is not None
        helps = _HELPER.search(stem) and re.search(r"\bassert|\bexpect\(", base.text(path))
        if helps:  # such names are common words, so only an import counts as a use
            imports = re.compile(rf"\b(import|from|require)\b(.*|\s*[({{][^)}}]*)\b{re.escape(stem)}\b")
            others = [user for user in others if outline.CODE.search(user) and imports.search(base.text(user))]
        return bool(is_data or suggestive or helps) and not others and any(map(self._is_judge, users))

    def _is_linked_from_tests(self, path: str, base: Snapshot) -> bool:
        return any(is_test(link) and f"{path}/".startswith(f"{target}/") for link, target in base.links.items())

    def _is_judge(self, path: str) -> bool:
        return is_test(path) or path in self._old.parts or (path in self._collected and not path.endswith(".rs"))

    def _users(self, path: str, words: list[str], base: Snapshot) -> list[str]:
        return [user for user in base.mentioning(words) if user != path and not user.endswith(_PROSE)]
