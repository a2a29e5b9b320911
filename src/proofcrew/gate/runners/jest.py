"""Jest, through its own JSON report."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from proofcrew.gate.outcomes import Case, Status
from proofcrew.gate.runners import relative
from proofcrew.gate.runners.node import plant as plant
from proofcrew.git.worktree import Worktree

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}


class _Test(Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None
    failing: bool = False  # `test.failing`, which passes by failing


class _File(Struct, rename="camel"):
    name: str
    status: str
    message: str = ""
    assertion_results: list[_Test] = []


class _Report(Struct, rename="camel"):
    test_results: list[_File] = []


def read(report: Path, worktree: Worktree) -> Iterator[Case]:
    for file in msgspec.json.decode(report.read_bytes() or b"{}", type=_Report).test_results:
        path = relative(file.name, worktree)
        for test in file.assertion_results:
            status = "skipped" if test.failing and test.status == "passed" else _STATUSES.get(test.status, "skipped")
            name = " > ".join(filter(None, [*test.ancestor_titles, test.title]))
            yield Case(path, name or "(untitled)", status, detail="\n".join(test.failure_messages or []))
        if file.status == "failed" and all(test.status != "failed" for test in file.assertion_results):
            yield Case(path, "", "failed", detail=file.message)
