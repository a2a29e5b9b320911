"""Taking one check through the steps of the gate, running only what can tell something."""

import asyncio
from typing import Any

from msgspec import Struct

from proofcrew.gate import fail_first, failures, replay, tripwire, unseen
from proofcrew.gate.definition import Definition
from proofcrew.gate.expectations import Comparison
from proofcrew.gate.findings import listing
from proofcrew.gate.hearing import Hearing, file_of
from proofcrew.gate.outcomes import Outcome
from proofcrew.gate.places import may_judge
from proofcrew.gate.sides import Sides
from proofcrew.git.workspace import in_thread
from proofcrew.model.evidence import Finding, GateStep
from proofcrew.model.text import counted

_COMPARING = ("inventory", "replay", "canary")


class Examined(Struct, frozen=True):
    ours: Outcome
    findings: list[Finding]
    steps: list[GateStep]
    fail_first: list[str] | None = None
    judges: frozenset[str] = frozenset()  # changed files that turned out to be tests or their settings


def step(name: str, findings: list[Finding], detail: str = "") -> GateStep:
    return GateStep(name, "failed" if any(finding.level != "note" for finding in findings) else "passed", detail)


def _alone(ours: Outcome, findings: list[Finding], why: str, first: list[str] | None = None) -> Examined:
    skipped = [GateStep(name, "not_applied", why) for name in _COMPARING]
    return Examined(ours, findings, [step("checks", findings), *skipped], first)


async def examine(hearing: Hearing) -> Examined:
    if hearing.is_tasks_own:
        return await _tasks_own(hearing)
    now = await in_thread(Definition, hearing.trial.command, hearing.diff.new)
    if _only_adds_source(hearing, now):
        ours = await hearing.run(hearing.trial)
        if ours.ok and not ours.runners:
            return _alone(ours, [], "no per-test results, and only source files were added")
    examined, stale = await _against_base(hearing, now, fresh=False)
    if stale and (hearing.claim.fail_first or any(finding.level != "note" for finding in examined.findings)):
        # Nobody is refused on the word of a result from another day.
        again, _ = await _against_base(hearing, now, fresh=True)
        return Examined(examined.ours, again.findings, again.steps, again.fail_first, again.judges)
    return examined


def _only_adds_source(hearing: Hearing, now: Definition) -> bool:
    """Then the base has nothing to tell about a check that passes."""
    if hearing.claim.fail_first or hearing.trial.junit or now.may_run_tests or now.parts != hearing.definition.parts:
        return False
    return not any(change.old or may_judge(path) for path, change in hearing.diff.changes.items())


async def _tasks_own(hearing: Hearing) -> Examined:
    ours = await hearing.run(hearing.trial)
    findings, first = await failures.judge(hearing, ours, None), None
    if hearing.claim.fail_first and ours.ok:
        base = await hearing.run_base(fresh=True)
        now = await in_thread(Definition, hearing.trial.command, hearing.diff.new)
        first = await fail_first.find(hearing, await in_thread(_sides, hearing, now, base), base, ours)
    return _alone(ours, findings, "a task's own check is not compared with the base", first)


def _sides(hearing: Hearing, now: Definition, base: Outcome) -> Sides:
    return Sides(hearing.diff, (hearing.definition, now), set(map(file_of, base.tests)))


async def _against_base(hearing: Hearing, now: Definition, *, fresh: bool) -> tuple[Examined, bool]:
    """Also says whether the base's result came from another scope."""
    candidate = asyncio.ensure_future(hearing.run(hearing.trial))
    replaying: asyncio.Future[replay.Replay | None] | None = None
    try:
        base = await hearing.run_base(fresh=fresh)
        sides = await in_thread(_sides, hearing, now, base)
        replaying = asyncio.ensure_future(replay.start(hearing, sides, base))
        ours = await candidate
        findings = await failures.judge(hearing, ours, base)
        if ours.aborted:
            return _alone(ours, findings, "the check did not finish"), False
        failed = any(finding.level == "fail" for finding in findings)
        first = None if failed else await fail_first.find(hearing, sides, base, ours)
        steps, more = await _compare(hearing, sides, base, ours, await replaying)
    finally:
        started: list[asyncio.Future[Any]] = [candidate, *([replaying] if replaying else [])]
        for task in started:
            task.cancel()
        await asyncio.gather(*started, return_exceptions=True)
    findings += _silence(hearing, base, ours)
    judges = frozenset(hearing.diff.changes.keys() - sides.code)
    return Examined(ours, findings + more, [step("checks", findings), *steps], first, judges), base.stale


def _silence(hearing: Hearing, base: Outcome, ours: Outcome) -> list[Finding]:
    name = hearing.name
    if base.aborted and ours.ok:
        what = "set-up fails" if base.setup_failed else "it times out"
        return [Finding("check", "note", name, f"the check {name} has no list of the base's tests: {what} there")]
    if ours.ok and not ours.tests and ours.runners and not base.tests:
        return [Finding("check", "note", name, f"the check {name} passes, but ran no test")]
    declared = hearing.claim.terms.may_change_tests
    if ours.ok and not ours.tests and (base.tests or base.unfinished) and not declared:
        message = f"the check {name} exits 0 without reporting any test, though it ran tests on the base"
        return [Finding("check", "fail", name, message, detail=ours.output)]
    return []


async def _compare(
    hearing: Hearing, sides: Sides, base: Outcome, ours: Outcome, run: replay.Replay | None
) -> tuple[list[GateStep], list[Finding]]:
    replayed, flaky = await replay.confirmed(hearing, run, ours) if run else (ours, [])
    comparison = Comparison(hearing, sides, base, ours, replayed)
    unmet = await in_thread(comparison.of_replay)
    if not unmet:
        unmet = [await in_thread(comparison.of_check, *found) for found in await unseen.run(hearing, sides, ours)]
    lost = await in_thread(lambda: comparison.of_inventory() + comparison.of_rewriting())
    canary, subverted = await replay.canary(hearing, run)
    inventory = step("inventory", lost, f"{counted(len(base.tests), 'test function')} on the base")
    if ours.unfinished:
        inventory = GateStep("inventory", "not_applied", "the runner did not report its tests")
    adapted = ", following moved and renamed code" if sides.for_replay != sides.restored else ""
    added = [path for path in sides.restored if not hearing.diff.changes[path].old]
    put_back = listing(path for path in sides.restored if hearing.diff.changes[path].old) or "tests"
    without = f", without {listing(added)}" if added else ""
    replay_step = step("replay", unmet, f"with the base's {put_back}{without}{adapted}")
    if not base.tests and not replayed.tests:
        why = "the base has no tests" if base.runners else "no per-test results"
        inventory, canary = (GateStep(name, "not_applied", why) for name in ("inventory", "canary"))
        if ours.ok and not ours.runners:
            canary, subverted = await tripwire.run(hearing, sides)
    if replayed is ours and not unmet:
        replay_step = GateStep("replay", "not_applied", "no test, data or runner file changed")
    elif not unmet and not replayed.ok and not replayed.tests:
        replay_step = GateStep("replay", "not_applied", "the check fails there too, and reports no test")
    return [inventory, replay_step, canary], [*unmet, *lost, *subverted, *flaky, *comparison.notes()]
