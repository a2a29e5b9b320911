"""Whether a file outside the usual places belongs to a check, from how the base uses it."""

import functools
import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from proofcrew.gate import manifests, outline
from proofcrew.gate.changes import Snapshot, read_blobs
from proofcrew.gate.definition import Definition
from proofcrew.gate.places import LINT_FILES, RUNNER_FILES, SETTINGS, is_test

_LOADS = (
    r"(setupFiles\w*|global(Setup|Teardown)|testEnvironment|pytest_plugins|--require|--import|\s-[pr])\b[^\]]{0,300}\b"
)
_SETTINGS_FORMAT = re.compile(r"\.(jsonc?|ya?ml|toml|ini|cfg|[cm]?[jt]s)$")
_USES_RUNNER = re.compile(
    r"""^@pytest\.fixture|^class \w+\(.*TestCase\):|^expect\.extend\(|^func .*(\*testing\.T|testing\.TB)\b""",
    re.MULTILINE,
)
_DATA = re.compile(
    r"\.((nd)?jsonl?|ya?ml|[ct]sv|txt|xml|(std)?(out|err)|dat|html|ini|toml|bin|in|case|want|ref|log"
    r"|png|svg|jpe?g|pdf|wav|np[yz]|parquet|pkl|xlsx)$"
)
_SAMPLES = re.compile(r"(^|/)(examples?|samples?|cases|corpus|vectors)/")
_FOR_TESTS = re.compile(r"(?i)expect|golden|fixture|snapshot|baseline|\bcases|testing|assert|mock")
_HELPER = re.compile(r"(?i)helper|support|check|verif")
_PROSE = (".md", ".rst", "ignore", "MANIFEST.in")
_OPTION = r"\s(--(config[\w-]*|project|rcfile)|-[cp])[ =]\S{0,200}"
_IMPORT = r"""\b(from |require\()["']\./"""
_VALUE = r"""["']? *[:=] *(\[[^\]]{0,300}|\S{0,200})"""
_KEYS: dict[manifests.Topic, str] = {
    "lint": rf"\bextends?{_VALUE}",
    "tests": rf"\b(preset|setupFiles\w*|global(Setup|Teardown)){_VALUE}",
}
_MOST_SETTINGS = 100


class Uses:
    def __init__(self, base: Snapshot, definition: Definition, collected: Collection[str]) -> None:
        self._base, self._definition, self._collected = base, definition, collected

    def serves_tests(self, path: str) -> bool:
        serves = self.configures(path, "tests") or self._extends_runner(path) or self._only_tests_name(path)
        return serves and not self._has_own_tests(path) and not self._is_embedded(path)

    def configures(self, path: str, topic: manifests.Topic) -> bool:
        """Whether the check is handed the file, as by `--config` or `extends`, and no source imports it."""
        if not _SETTINGS_FORMAT.search(path):
            return False
        commands = self._definition.linters if topic == "lint" else self._definition.testers
        places = [(_OPTION, ".", command) for command in commands]
        places += [(_KEYS[topic], posixpath.dirname(file), text) for file, text in self.settings.items()]
        if any(_names(path, *place) for place in places):
            return not self._is_imported_by_source(path)
        # A part of the settings may be a module of its own, but they may also import the very code under test.
        kind, stem = LINT_FILES if topic == "lint" else RUNNER_FILES, _stem(path)
        files = [file for file, text in self.settings.items() if kind.search(file) and stem in text]
        if not any(_names(path, _IMPORT, posixpath.dirname(file), self.settings[file]) for file in files):
            return False
        return not self._importing(stem, [user for user in self._users(path, [stem]) if user not in self.settings])

    def is_source(self, path: str) -> bool:
        """For a file with a name like `api_spec.py`, in which the runner found no test."""
        return bool(self._collected and outline.CODE.search(path)) and self._is_imported_by_source(path)

    @functools.cached_property
    def settings(self) -> dict[str, str]:
        """The text of the base's outermost settings files."""
        old = self._base
        near = sorted((path for path in old.paths if path.count("/") < 3), key=lambda path: (path.count("/"), path))
        paths = [path for path in near if SETTINGS.search(path) or LINT_FILES.search(path) or RUNNER_FILES.search(path)]
        paths = paths[:_MOST_SETTINGS]
        texts = read_blobs(old.repo, [f"{old.tree}:{path}" for path in paths])
        return {path: text or "" for path, text in zip(paths, texts, strict=True)}

    def _extends_runner(self, path: str) -> bool:
        """Whether code is written against the runner, and no source imports it."""
        text, stem = self._base.text(path) if outline.CODE.search(path) else "", _stem(path)
        if not (uses := _USES_RUNNER.findall(text)):
            return False
        if path.endswith(".go"):  # no program calls these, but they may share a file with its code
            return 2 * len(uses) >= text.count("\nfunc ")
        published = any("pytest11" in settings and stem in settings for settings in self.settings.values())
        return not published and not self._is_imported_by_source(path)

    def _has_own_tests(self, path: str) -> bool:
        """Code that a test file is named for is a product, whatever it is called and whoever uses it."""
        names = (
            re.sub(r"^tests?[_-]|[._-](tests?|spec)$", "", _stem(file)) for file in self._collected if file != path
        )
        return bool(outline.CODE.search(path)) and _stem(path) in names

    def _is_embedded(self, path: str) -> bool:
        return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in self._embedded)

    @functools.cached_property
    def _embedded(self) -> list[str]:
        """The patterns of the files that Go compiles into the program."""
        sources = [path for path in self._sources(self._base.mentioning(["//go:embed"])) if path.endswith(".go")]
        return [
            posixpath.join(posixpath.dirname(source), word.strip('"`').removeprefix("all:"))
            for source in sources
            for line in re.findall(r"^\s*//go:embed (.+)", self._base.text(source), re.MULTILINE)
            for word in line.split()
        ]

    def _has_namesake(self, path: str) -> bool:
        """Whether tests that give this file's name may mean their own file of that name, as its expected output."""
        name = posixpath.basename(path)
        return any(is_test(other) for other in self._base.paths if other.endswith(f"/{name}"))

    def _is_shipped(self, path: str) -> bool:
        """Whether the source names the data's folder, as with templates, and it lies in a package or has a namesake."""
        parts = path.split("/")[:-1]
        packages = ("/".join([*parts[:end], "__init__.py"]) for end in range(1, len(parts)))
        in_package = len(parts) > 1 and (parts[0] == "src" or any(package in self._base.paths for package in packages))
        if not parts or not (in_package or self._has_namesake(path)):
            return False
        folder = re.compile(rf"""["'`/]{re.escape(parts[-1])}["'`/]""")
        sources = filter(outline.CODE.search, self._sources(self._users(path, [parts[-1]])))
        return any(folder.search(self._base.text(source)) for source in [*sources][:20])

    def _is_imported_by_source(self, path: str) -> bool:
        stem = _stem(path)
        return bool(self._importing(stem, self._sources(self._users(path, [stem]))))

    def _is_compared_with_output(self, name: str) -> bool:
        """As `out.txt` is in `python app.py | diff - out.txt`."""
        compared = re.search(
            rf"(\b(diff|cmp)\b[^|;&\n]*|\$\((cat |< *)\S*)\b{re.escape(name)}\b", self._definition.text
        )
        programs = re.findall(r"[\w./-]+\.(?:py|[cm]?[jt]s|sh|rb|go)\b|(?<!\S)\./[\w/-]+", self._definition.text)
        return bool(compared) and any(posixpath.normpath(one) in self._base.paths for one in programs)

    def _only_tests_name(self, path: str) -> bool:
        """Whether a file outside the usual places is used by the tests and by nothing else."""
        folder, name = posixpath.split(path)
        stem, is_data, suggestive = name.partition(".")[0], bool(_DATA.search(name)), bool(_FOR_TESTS.search(path))
        is_data = is_data or bool(_SAMPLES.search(path) and not outline.CODE.search(name) and not name.endswith(_PROSE))
        if is_data and name in self._definition.text and (suggestive or self._is_compared_with_output(name)):
            return True
        if not stem or not (suggestive or self._collected):
            return False
        users = self._users(path, [name if is_data else stem])
        if is_data and folder and not users:
            users = self._users(path, [posixpath.basename(folder)])
        if is_data and not users and (suggestive or self._is_linked_from_tests(path)):
            return True  # no source names it, and tests may well compute its name
        settings = [user for user in users if SETTINGS.search(user) or RUNNER_FILES.search(user)]
        texts = [self._definition.text, *map(self._base.text, settings[:10])]
        others = [user for user in users if user not in settings and not self._is_judge(user)]
        if not others and any(re.search(rf"{_LOADS}{re.escape(stem)}\b", text) for text in texts if stem != "index"):
            return re.search(r"(?i)set_?up|plugin|env|register|hook|test|fixture", path) is not None
        helps = _HELPER.search(stem) and re.search(r"\bassert|\bexpect\(", self._base.text(path))
        if helps:  # such names are common words, so only an import counts as a use
            others = self._importing(stem, others)
        only_tests = bool(is_data or suggestive or helps) and not others and any(map(self._is_judge, users))
        return only_tests and (suggestive or not is_data or not self._is_shipped(path))

    def _is_linked_from_tests(self, path: str) -> bool:
        return any(is_test(link) and f"{path}/".startswith(f"{target}/") for link, target in self._base.links.items())

    def _is_judge(self, path: str) -> bool:
        return is_test(path) or path in self._definition.parts or (path in self._collected and not path.endswith(".rs"))

    def _users(self, path: str, words: list[str]) -> list[str]:
        return [user for user in self._base.mentioning(words) if user != path and not user.endswith(_PROSE)]

    def _sources(self, paths: list[str]) -> list[str]:
        return [path for path in paths if not self._is_judge(path) and path not in self.settings]

    def _importing(self, stem: str, users: list[str]) -> list[str]:
        imports = re.compile(rf"\b(import|from|require)\b(.*|\s*[({{][^)}}]*)\b{re.escape(stem)}\b")
        return [user for user in users if outline.CODE.search(user) and imports.search(self._base.text(user))]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _names(path: str, before: str, folder: str, text: str) -> bool:
    stem, ending = posixpath.splitext(posixpath.relpath(f"/{path}", f"/{folder}"))
    named = rf"""(?<![\w.-])({re.escape(stem + ending)}\b|(?<=/){re.escape(stem)}["'])"""
    return stem in text and bool(re.search(before + named, text))
