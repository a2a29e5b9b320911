"""The gate: whether a commit is a sound change to its base."""

import asyncio
import time
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from proofcrew.gate import failures, guards, unbuilt
from proofcrew.gate.changes import Diff
from proofcrew.gate.definition import Definition
from proofcrew.gate.examine import Examined, examine, step
from proofcrew.gate.findings import EXPECTATION, encodable, listing, settle
from proofcrew.gate.hearing import Hearing, file_of
from proofcrew.gate.outcomes import Outcome, Trial
from proofcrew.gate.places import judges_by_name
from proofcrew.gate.trials import Trials
from proofcrew.git.workspace import Workspaces, in_thread
from proofcrew.model.evidence import Baseline, CheckResult, Claim, Evidence, Finding, GateStep
from proofcrew.model.text import clip

T = TypeVar("T")
_MOST_TESTS = 100  # named in one list
_KINDS = {
    "inventory": (EXPECTATION,),
    "replay": (EXPECTATION,),
    "canary": ("canary",),
    "checks": ("check", "test", "setup", "flaky", "unbuilt"),
}


class Gate:
    def __init__(self, workspaces: Workspaces, scope: str) -> None:
        self._trials = Trials(workspaces, scope)
        self._repo, self._settings = workspaces.repo, workspaces.settings

    def _trial(self, tree: str, name: str, command: str) -> Trial:
        return Trial(tree, command, self._settings.junit.get(name, ""))

    async def survey(self, commit: str, checks: dict[str, str]) -> Baseline:
        """How the checks fare on a base. Later claims against it reuse the runs."""
        tree = await in_thread(self._repo.tree, commit)
        ran = await _all(self._trials.run_base(commit, self._trial(tree, *check)) for check in checks.items())
        red = [(name, outcome) for name, outcome in zip(checks, ran, strict=True) if not outcome.ok]
        failing = list(dict.fromkeys(test for name, outcome in red for test in outcome.failing or [name]))
        detail = "\n".join(f"{name}: {_trouble(outcome)}" for name, outcome in red)
        if len(failing) > 10 * _MOST_TESTS:
            detail = f"{len(failing)} tests fail; the first {10 * _MOST_TESTS} are listed\n{detail}"
        results = [outcome.summary(*check) for check, outcome in zip(checks.items(), ran, strict=True)]
        return Baseline(results, failing[: 10 * _MOST_TESTS], clip(detail, 6000))

    async def run_command(self, commit: str, command: str) -> tuple[CheckResult, str]:
        """One run in a clean checkout, and its output."""
        outcome = await self._trials.run(commit, Trial(await in_thread(self._repo.tree, commit), command))
        return outcome.summary("command", command), outcome.output

    async def judge(self, claim: Claim) -> Evidence:
        started = time.monotonic()
        diff, reading, hearings = await in_thread(self._prepare, claim)
        examined = dict(zip(claim.terms.checks, await _all(map(examine, hearings)), strict=True))
        outcomes = {name: one.ours for name, one in examined.items()}
        findings = [*reading.findings, *(finding for one in examined.values() for finding in one.findings)]
        first = list(dict.fromkeys(test for one in examined.values() for test in one.fail_first or ()))
        steps = _merged(examined)
        if examined:
            findings += [*failures.unmet(claim.terms.must_pass, outcomes), *_test_aware(reading, examined)]
            findings += unbuilt.find(diff, [self._settings.setup or "", *claim.terms.checks.values()])
            red = any(finding.level == "fail" for finding in findings)
            steps.append(_fail_first_step(claim, examined, first))
            if claim.fail_first and not first and not red:
                message = "no test fails on the base's code and passes on this commit; write one that does"
                findings.append(Finding("fail-first", "fail", "fail-first", message))
            if claim.probe and not red:
                from proofcrew.gate import probe

                checks = list(zip(hearings, outcomes.values(), strict=True))
                probed, survivors = await probe.run(checks, diff, self._settings.timeouts.probe)
                steps.append(probed)
                findings += survivors
        findings = settle((failures.with_key_hint(one, self._settings) for one in findings), claim, reading.secrets)
        levels = {finding.level for finding in findings}
        return Evidence(
            claim.base,
            claim.commit,
            diff.new.tree,
            "failed" if "fail" in levels else "ask" if "ask" in levels else "passed",
            [outcomes[name].summary(name, command) for name, command in claim.terms.checks.items()],
            _settled(steps, findings),
            findings,
            first[:_MOST_TESTS],
            round(time.monotonic() - started, 3),
        )

    def _prepare(self, claim: Claim) -> tuple[Diff, guards.Reading, list[Hearing]]:
        diff = Diff(self._repo, claim.base, claim.commit)
        hearings = [
            Hearing(self._trials, claim, diff, name, self._trial(diff.new.tree, name, line), Definition(line, diff.old))
            for name, line in claim.terms.checks.items()
        ]
        return diff, guards.read(diff, claim.terms), hearings


async def _all(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but if one raises, the others are ended before that is passed on."""
    tasks = [asyncio.ensure_future(one) for one in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _trouble(outcome: Outcome) -> str:
    cause = "the set-up command failed\n" if outcome.setup_failed else "timed out\n" if outcome.aborted else ""
    return cause + outcome.output


def _test_aware(reading: guards.Reading, examined: dict[str, Examined]) -> list[Finding]:
    judges = {path for one in examined.values() for path in one.judges}
    if reading.aware:
        tested = {file_of(test) for one in examined.values() for test in one.ours.tests}
        judges |= {path for path in tested if not path.endswith((".rs", ".py"))}
    return [finding for path, finding in reading.aware.items() if path not in judges and not judges_by_name(path)]


def _merged(examined: dict[str, Examined]) -> list[GateStep]:
    """One step of each name, which says how it went for each check."""
    groups: dict[str, list[tuple[str, GateStep]]] = {}
    for check, one in examined.items():
        for taken in one.steps:
            groups.setdefault(taken.name, []).append((check, taken))
    steps: list[GateStep] = []
    for name, group in groups.items():
        worst = min(group, key=lambda pair: ("failed", "passed", "not_applied").index(pair[1].outcome))[1].outcome
        details = [
            f"{check}: {taken.detail}" if len(group) > 1 else taken.detail for check, taken in group if taken.detail
        ]
        steps.append(GateStep(name, worst, encodable(clip("; ".join(details), 600))))
    return steps or [GateStep("checks", "not_applied", "there are no checks")]


def _fail_first_step(claim: Claim, examined: dict[str, Examined], first: list[str]) -> GateStep:
    if first:
        return GateStep("fail-first", "passed", f"red on the base's code: {listing(first, 3)}")
    tried = any(one.fail_first is not None for one in examined.values())
    detail = "no new test fails on the base's code" if tried else "no new test to try"
    detail = detail if tried or any(one.ours.runners for one in examined.values()) else "no per-test results"
    return GateStep("fail-first", "failed" if claim.fail_first else "not_applied", detail)


def _settled(steps: list[GateStep], findings: list[Finding]) -> list[GateStep]:
    """The steps once approvals are counted, and those that need no check."""

    def of(*kinds: str) -> list[Finding]:
        return [finding for finding in findings if finding.kind in kinds]

    def revised(taken: GateStep) -> GateStep:
        revisable = taken.name == "checks" or (taken.outcome == "failed" and taken.name in _KINDS)
        if not revisable or taken.outcome == "not_applied":
            return taken
        return replace(taken, outcome=step(taken.name, of(*_KINDS[taken.name])).outcome)

    return [*map(revised, steps), step("protected", of("protected")), step("secrets", of("secret"))]
