"""What the gate is asked, and what it observed."""

from typing import Literal

from msgspec import Struct


class Terms(Struct, frozen=True, omit_defaults=True):
    """What was settled before the change was judged."""

    checks: dict[str, str] = {}  # name to shell command
    must_pass: list[str] = []
    known_failures: list[str] = []
    may_change_tests: list[str] = []
    may_touch: list[str] = []  # protected paths, and files that may hold what looks like a credential
    approved: list[str] = []  # fingerprints of the findings that a person accepted
    brief: str = ""  # the request and plan; a deletion that it does not mention is listed


class Claim(Struct, frozen=True, omit_defaults=True):
    """That `commit` is a sound change to `base`."""

    base: str
    commit: str
    terms: Terms
    final: bool = True  # False in the middle of a plan: what was red on the base may stay red, except `must_pass`
    fail_first: bool = False  # some test must fail on the base's code and pass on the commit
    strict: bool = False  # a changed expectation fails, whatever was declared
    probe: bool = False


class CheckResult(Struct, frozen=True):
    name: str
    command: str
    ok: bool
    exit_code: int | None  # None after a timeout
    seconds: float
    runner: str | None = None  # None when there are no per-test results
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    reused: bool = False


class Finding(Struct, frozen=True):
    kind: str
    level: Literal["fail", "ask", "note"]  # goes back to the agent; needs a person; is only listed
    subject: str  # a test, a path or a check
    message: str  # one line
    fingerprint: str = ""  # of an `ask`: names this exact change, whichever commit carries it
    detail: str = ""  # the relevant output, bounded
    old: str = ""  # of a changed expectation: the test as it was
    new: str = ""
    blameless: bool = False  # no agent caused it or can mend it, such as a flaky test


class GateStep(Struct, frozen=True):
    name: str  # checks, inventory, replay, canary, fail-first, probe, ...
    outcome: Literal["passed", "failed", "not_applied"]
    detail: str = ""


class Evidence(Struct, frozen=True):
    base: str
    commit: str
    tree: str
    verdict: Literal["passed", "failed", "ask"]
    checks: list[CheckResult] = []
    steps: list[GateStep] = []
    findings: list[Finding] = []
    fail_first: list[str] = []  # tests that fail on the base's code and pass on the commit
    seconds: float = 0

    def at(self, level: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == level]


class Baseline(Struct, frozen=True):
    """How the checks fare before any change."""

    checks: list[CheckResult] = []
    failing: list[str] = []  # test ids, or the names of red checks that have no per-test results
    detail: str = ""  # the relevant output of what is red, bounded
