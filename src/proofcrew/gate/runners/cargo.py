"""`cargo test`, through what libtest prints: it has no stable report format."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from proofcrew.gate import outline
from proofcrew.gate.outcomes import Case, Status
from proofcrew.gate.runners import relative
from proofcrew.git.worktree import Worktree

_STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_BINARY = re.compile(r"^ +(?:Running (?:unittests )?(.+) \(|Doc-tests )(.*)$", re.MULTILINE)
_RESULT = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. .*?(ok|FAILED|ignored)\b", re.M)
_OUTPUT = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:$)", re.MULTILINE | re.DOTALL)
_DOC_TEST = re.compile(r"(.+?) - ?(.*?) ?\(line \d+\)")

# Macros are looked up where they are used, so this sits beside the file's own tests.
_CANARY = """
#[test]
#[allow(warnings)]
fn {name}() {{
    let objects = |claim: fn()| ::std::panic::catch_unwind(claim).is_err();
    if objects(|| {{ assert_eq!(1, 2); }}) && objects(|| {{ assert_ne!(1, 1); }}) {{
        assert!(false);
    }}
}}
"""


class _Sources:
    """Cargo reports a binary and a module path; this finds the file."""

    def __init__(self, worktree: Worktree) -> None:
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        self._all = worktree.git("ls-files", "-z", "--", "*.rs").split("\0")[:-1]
        for path in self._all:
            if (worktree.path / path).is_file():
                for name in set(re.findall(r"\bfn\s+(\w+)", (worktree.path / path).read_text(errors="replace"))):
                    self._files[name].append(path)

    def find(self, root: str, binary: str, test: str) -> str:
        *modules, function = test.split("::")
        crate = posixpath.basename(binary).rpartition("-")[0]

        def likeness(path: str) -> tuple[bool, int, bool, bool]:
            parts = path.removesuffix(".rs").replace("-", "_").split("/")
            beside = f"/{posixpath.dirname(root)}/" in f"/{path}"
            return beside, len(set(modules) & set(parts[1:])), crate in parts, f"/{path}".endswith(f"/{root}")

        named = [path for part in reversed([*modules, function]) for path in self._files.get(part, [])]
        return max(self._files.get(function) or named or self._all or [root], key=likeness)


def _binary(root: str, binary: str, said: str, sources: _Sources, folder: str) -> Iterator[Case]:
    details = dict(_OUTPUT.findall(said))
    for test, word in _RESULT.findall(said.partition("\nfailures:\n")[0]):
        if doc := _DOC_TEST.fullmatch(test):
            file, name = posixpath.normpath(f"{folder}/{doc[1]}"), f"doc {doc[2]}".strip()
        else:
            file, name = sources.find(root, binary, test), test
        yield Case(file, name, _STATUSES[word], detail=details.get(test, ""))
    if re.search(r"^running \d+ test", said, re.MULTILINE) and "\ntest result: " not in said:
        yield Case(posixpath.normpath(f"{folder}/{root}"), "", "failed", detail=f"it ended early:\n{said[-2000:]}")


def read(report: Path, worktree: Worktree) -> Iterator[Case]:
    started_in, _, text = report.read_text(errors="replace").partition("\n")
    folder, sources = relative(json.loads(started_in), worktree), _Sources(worktree)
    building, *rest = _BINARY.split(text)
    if "error: could not compile" in building:
        yield Case(folder, "", "failed", detail=building[building.find("error") :])
    for root, binary, said in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield from _binary(root or ".", binary, said, sources, folder)


def plant(path: str, source: str, name: str) -> str | None:
    plain = (span for span in outline.tests(path, source).values() if "#[test]" in source[span])
    if (first := next(plain, None)) is None:
        return None
    return source[: first.stop] + _CANARY.format(name=name) + source[first.stop :]
