"""One run of one command on one tree: what is asked for, and what was seen."""

import zlib
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from proofcrew.model.evidence import CheckResult
from proofcrew.model.text import clip

Status = Literal["passed", "failed", "skipped"]  # an expected failure counts as skipped
_DETAILED = 30  # failures whose output is kept


class Trial(Struct, frozen=True):
    """Equal trials share one result."""

    tree: str
    command: str
    junit: str = ""
    lenient: bool = False  # runners exit 0 whatever their tests did, so that the rest of the command runs
    only: tuple[str, ...] = ()  # test ids; a runner may run more, such as their whole files
    canary: str = ""  # the name of a failing test to plant
    nests: tuple[tuple[str, str], ...] = ()  # where to plant it: a file and its runner
    attempt: int = 0


class Case(Struct, frozen=True, gc=False):
    """One result as a runner reports it."""

    file: str
    name: str  # of the test function; empty when the file or package did not load
    status: Status
    variant: str = ""  # its parameters
    detail: str = ""


class Tally(Struct, array_like=True, gc=False):
    """The results of one test function. Parameter ids vary from run to run, so tests are compared by function."""

    runner: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    red: tuple[str, ...] = ()  # the variants that failed
    shape: int = 0  # equal for equal sets of variants
    detail: str = ""

    @property
    def ran(self) -> int:
        return self.passed + self.failed

    @property
    def green(self) -> bool:
        return self.passed > 0 and not self.failed


class Outcome(Struct, frozen=True):
    exit_code: int | None  # None after a timeout
    seconds: float
    output: str
    tests: dict[str, Tally] = {}  # by `file::name`; a file that did not load goes by its path alone
    runners: list[str] = []
    unfinished: list[str] = []  # runners that started and never gave their last word
    rewritten: list[str] = []  # tracked files that the command wrote to
    planted: list[str] = []  # files that got the canary
    setup_failed: bool = False
    reused: bool = False
    stale: bool = False  # from another run of crew, so the machine may have changed since

    @property
    def failing(self) -> list[str]:
        return [test for test, tally in self.tests.items() if tally.failed]

    @property
    def aborted(self) -> bool:
        return self.setup_failed or self.exit_code is None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.unfinished and not self.failing

    def passes(self, test: str) -> bool:
        return test in self.tests and self.tests[test].green

    def fails(self, test: str) -> bool:
        return test in self.tests and self.tests[test].failed > 0

    def said_of(self, test: str) -> str:
        return self.tests[test].detail if test in self.tests else ""

    def summary(self, name: str, command: str) -> CheckResult:
        tallies = self.tests.values()
        return CheckResult(
            name,
            command,
            self.ok,
            self.exit_code,
            round(self.seconds, 3),
            "+".join(self.runners) or None,
            sum(tally.passed for tally in tallies),
            sum(tally.failed for tally in tallies),
            sum(tally.skipped for tally in tallies),
            self.reused,
        )


def count(cases: Iterable[tuple[str, Case]]) -> dict[str, Tally]:
    """Tallies each runner's cases by test function."""
    tests: dict[str, Tally] = {}
    detailed = 0
    for runner, case in cases:
        test = f"{case.file}::{case.name}" if case.name else case.file
        tally = tests.get(test) or tests.setdefault(test, Tally(runner))
        setattr(tally, case.status, getattr(tally, case.status) + 1)
        tally.shape ^= zlib.crc32(case.variant.encode())
        if case.status == "failed":
            tally.red += (case.variant,)
            if case.detail and not tally.detail and detailed < _DETAILED:
                tally.detail = clip(case.detail, 2000)
                detailed += 1
    return tests
