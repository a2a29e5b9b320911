"""`go test`, through `-json`."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from proofcrew.gate.outcomes import Case, Status
from proofcrew.gate.outline import GO_MODULE
from proofcrew.gate.runners import relative
from proofcrew.git.worktree import Worktree

_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


class _Event(Struct, rename="pascal"):
    action: str = ""
    package: str = ""
    import_path: str = ""
    test: str = ""
    output: str = ""


class _Sources:
    """Go reports import paths and function names; this finds their files."""

    def __init__(self, worktree: Worktree, started_in: str) -> None:
        self._modules = {"command-line-arguments": started_in}
        self._files: dict[tuple[str, str], str] = {}
        for path in worktree.git("ls-files", "-z", "--", "*_test.go", "*go.mod").split("\0")[:-1]:
            if not (worktree.path / path).is_file():
                continue
            text, folder = (worktree.path / path).read_text(errors="replace"), posixpath.dirname(path) or "."
            if path.endswith(".go"):
                self._files |= {(folder, name): path for name in _FUNCTION.findall(text)}
            elif module := GO_MODULE.search(text):
                self._modules[module[1]] = folder

    def find(self, package: str, function: str) -> str:
        module = max((name for name in self._modules if f"{package}/".startswith(f"{name}/")), key=len, default="")
        folder = posixpath.normpath(self._modules[module] + package[len(module) :]) if module else package
        return self._files.get((folder, function), folder)


def _events(lines: Iterator[bytes]) -> Iterator[_Event]:
    for line in lines:
        try:
            yield msgspec.json.decode(line, type=_Event)
        except msgspec.DecodeError:
            yield _Event("output", output=line.decode(errors="replace"))  # the compiler, before Go 1.24


def read(report: Path, worktree: Worktree) -> Iterator[Case]:
    said: defaultdict[tuple[str, str], str] = defaultdict(str)
    red: set[str] = set()
    with report.open("rb") as lines:
        sources = _Sources(worktree, relative(json.loads(next(lines)), worktree))
        for event in _events(lines):
            function, _, variant = event.test.partition("/")
            package = event.package or event.import_path.partition(" ")[0].removesuffix("_test")
            if event.output:
                said[package, function] = (said[package, function] + event.output)[-4000:]
            elif (status := _STATUSES.get(event.action)) and (function or (status == "failed" and package not in red)):
                detail = said[package, function] + said["", ""] if status == "failed" else ""
                red |= {package} if status == "failed" else set[str]()
                yield Case(sources.find(package, function), function, status, variant, detail)
                if not variant:
                    said.pop((package, function), None)


def function_name(path: str, name: str) -> str:
    """Files of one package share their names, so each gets its own."""
    return "Test_{}_{}".format(re.sub(r"\W", "", posixpath.basename(path)), name)


def plant(path: str, source: str, name: str) -> str | None:
    if "*testing.T" not in source:
        return None
    return f'{source}\nfunc {function_name(path, name)}(t *testing.T) {{\n\tt.Errorf("as it should")\n}}\n'
