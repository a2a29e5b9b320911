"""Acceptance tests by someone who has not seen the code, which is what catches a special-cased fix.

They are written only once the author is done, so there is nothing for the author to find, and in an exported copy of
the base, so there is no implementation for the tester to find.
"""

import msgspec

from proofcrew.flow.calls import apart_from_authors, call
from proofcrew.flow.disputes import Challenge, meet
from proofcrew.flow.graph import execute_one
from proofcrew.flow.packs import bullets, describe_checks, describe_findings, numbered, pack
from proofcrew.flow.stages.building import judge_head
from proofcrew.flow.stages.thinking import ARCHITECTURE, INTERVIEW, job
from proofcrew.flow.state import Run
from proofcrew.flow.tasks import Manner
from proofcrew.model.agents import Call
from proofcrew.model.findings import gist
from proofcrew.model.plans import Task
from proofcrew.model.recipes import Stage
from proofcrew.model.results import Work
from proofcrew.model.settings import Route
from proofcrew.model.steps import Attempt, Consult, Merge

DRAFTS = 2
_JOB = """\
Write acceptance tests for this request. You have the code as it was before the change, so they will fail here. Someone
else has made the change, and their tests will use the request's own examples: use other inputs, edges and combinations,
so that code which only handles those examples fails. Rely only on names that exist or that are stated above. Put the
tests in new files that the checks will find, with `acceptance` in their names, and change no existing file."""
_SURVIVORS = "Each of these lines can be changed with no test noticing. Add tests where that hides real behaviour."


async def _write(run: Run, key: str, stage: Stage, objection: str, number: int) -> Attempt:
    target = run.spec.settings.coverage
    sections = {
        **{title: run.handoffs.get(title, "") for title in (INTERVIEW, ARCHITECTURE)},
        "What was to be built": "" if run.spec.request else bullets(task.goal for task in run.done),
        "Acceptance criteria": numbered(run.criteria),
        "Checks": describe_checks(run.spec.settings.checks),
        "Why the last tests were set aside": objection,
    }
    told = pack(run, job(stage, _JOB + (f" The project aims at {target}% coverage." if target else "")), sections)
    role = run.spec.roles[stage.roles[0]]
    request = Call(role, Route(), told.prompt, "Work", run.spec.id, "acceptance", number)
    async with run.slots.hold():
        consult = Consult(request, run.spec.base, history=False, files=told.files)
        return (await call(run, key, consult, apart_from_authors(run, role.name)))[0]


async def _try(run: Run, key: str, attempt: Attempt) -> str:
    """Empty once the tests are in and pass; otherwise why they were set aside."""
    if attempt.reply.fault:
        return attempt.reply.fault.message
    work = msgspec.convert(attempt.reply.data, Work)
    if work.status == "blocked" or not attempt.changed:
        return f"no tests were written. {work.summary}"
    merged = await run.ctx.step(f"{key}/add", Merge(run.head, attempt.commit, work.subject or "Add acceptance tests"))
    if merged.conflicts:
        return f"they clash with the change in {', '.join(merged.conflicts)}; use files of your own"
    if merged.refusal:
        return f"the project's commit hooks refused them: {merged.refusal}"
    before, run.head = run.head, merged.commit
    evidence = await judge_head(run, f"{key}/gate")
    if evidence.verdict == "passed":
        run.evidence = evidence
        await run.say(f"{key}/passed", "test", "the hidden tests pass")
        return ""
    run.head = before
    if evidence.verdict == "ask":
        return gist(evidence)
    await run.say(f"{key}/caught", "test", f"the hidden tests caught something: {gist(evidence)}", "warning")
    task = Task("acceptance", "Make the acceptance tests pass, by fixing the code for every input")
    return await meet(run, key, Challenge(task, describe_findings(evidence), merged.commit))


async def hidden_tests(run: Run, key: str, stage: Stage) -> None:
    if run.spec.unchecked:
        return
    run.criteria = run.criteria or (run.plan.criteria if run.plan else [])
    objection = ""
    for number in range(1, DRAFTS + 1):
        attempt = await _write(run, f"{key}/{number}/write", stage, objection, number)
        if not (objection := await _try(run, f"{key}/{number}", attempt)):
            break
    else:
        await run.remark(f"{key}/none", stage.roles[0], f"no hidden tests were applied: {objection}")
    probed = await judge_head(run, f"{key}/probe", probe=True)
    if survivors := [f"{f.subject}: {f.message}" for f in probed.findings if f.kind == "probe"]:
        task = Task("probe", "Test the lines that no test guards", stage.roles[0])
        await execute_one(run, f"{key}/probe", task, Manner(f"{_SURVIVORS}\n{bullets(survivors)}", "optional", 1))
