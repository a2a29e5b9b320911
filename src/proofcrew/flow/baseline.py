"""Checking the base while the first agent works, and dealing with one that is red."""

import asyncio

from proofcrew.flow.packs import describe_baseline
from proofcrew.flow.state import Run, dismiss
from proofcrew.model.evidence import Baseline
from proofcrew.model.runs import Question
from proofcrew.model.steps import Pause, Survey
from proofcrew.model.text import counted

PATIENCE = 5  # seconds that the router and the planner wait for a slow suite
_UNFIT = (
    "nothing passed in a clean checkout of the base. If it passes in yours, name the ignored files that it needs in"
    " .worktreeinclude, or set `setup` or --check, and start a new run"
)
RED_BASE = "Red before any change; all must pass in the end unless named in `known_failures`"


async def _survey(run: Run) -> Baseline:
    baseline = await run.ctx.step("base", Survey(run.spec.base, run.spec.settings.checks))
    if baseline.failing:
        named = ", ".join(baseline.failing[:5]) + (", …" if baseline.failing[5:] else "")
        await run.say("base/red", "base", f"already red before any change: {named}", "warning")
    for check in baseline.checks:
        if not check.ok and (check.exit_code in (126, 127) or (not check.passed and check.runner)):
            await run.remark(f"base/unfit/{check.name}", f"`{check.command}`", _UNFIT)
    return baseline


async def _excused(run: Run, survey: "asyncio.Task[Baseline]") -> list[str]:
    spec = run.spec
    if not spec.attended or spec.yes:
        return []
    settled = run.terms(spec.plan.tasks if spec.plan else [])
    red = (await asyncio.shield(survey)).failing
    if not (open_tests := [test for test in red if test not in (*settled.known_failures, *settled.must_pass)]):
        return []
    text = f"{counted(len(open_tests), 'test')} failed before any change. Is fixing that part of the work?"
    answer = await run.ctx.wait_for_person("base/red-tests", Question("red-base", text, items=open_tests))
    return [] if answer.approved else open_tests


def start_survey(run: Run) -> None:
    if run.baseline is None and run.spec.settings.checks and not run.spec.unchecked:
        run.baseline = asyncio.create_task(_survey(run))
        run.excused = asyncio.create_task(_excused(run, run.baseline))


async def red_base(run: Run, key: str, *, patient: bool = False) -> dict[str, str]:
    """A section about what is red on the base. Unless `patient`, only if that is known within moments."""
    if run.baseline is None:
        return {}
    if not patient and not run.baseline.done():
        either = asyncio.Event()
        pause = asyncio.create_task(run.ctx.step(f"{key}/patience", Pause(PATIENCE)))
        for task in (pause, run.baseline):
            task.add_done_callback(lambda _: either.set())
        try:
            await either.wait()
        finally:
            await dismiss([pause])
        if not run.baseline.done():  # this decides only the words of a prompt, so it needs no record
            return {}
    return {RED_BASE: describe_baseline(await asyncio.shield(run.baseline))}
