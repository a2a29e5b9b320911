"""Stages that write. Whatever they write goes through the gate."""

from proofcrew.flow.calls import Reading, advise
from proofcrew.flow.graph import execute, execute_one
from proofcrew.flow.packs import describe_findings
from proofcrew.flow.stages.thinking import hand_over, job
from proofcrew.flow.state import Halt, Run
from proofcrew.flow.tasks import Manner
from proofcrew.model.evidence import Claim, Evidence
from proofcrew.model.findings import gist
from proofcrew.model.plans import Plan, Task
from proofcrew.model.recipes import Stage
from proofcrew.model.runs import Question
from proofcrew.model.steps import Diff, Judge, Merge, Shell
from proofcrew.model.text import clip, headline

_SIMPLIFY = "Simplify the change below without altering what it does. If it is already plain, change nothing."
_DOCUMENT = "Bring the documentation up to date with the change below. If nothing is outdated, change nothing."


async def execute_plan(run: Run, key: str, stage: Stage) -> None:
    role = "frontend-engineer" if run.signals and run.signals.interface and not stage.role else stage.roles[0]
    plan = run.plan or Plan([Task("task", run.spec.request, role)])
    manner = Manner(stage.prompt, best_of=run.spec.best_of)
    await (execute(run, key, plan, manner) if run.plan else execute_one(run, key, plan.tasks[0], manner))


async def judge_head(run: Run, key: str, *, probe: bool = False) -> Evidence:
    recipe = run.recipe
    claim = Claim(run.spec.base, run.head, await run.final_terms(), True, recipe.fail_first, recipe.strict, probe)
    return await run.ctx.step(key, Judge(claim))


async def settle(run: Run, key: str) -> Evidence:
    """Evidence that passes on the head. The merge queue has it already, unless something else moved the head."""
    number = 0
    while run.evidence is None or run.evidence.commit != run.head:
        number += 1  # bounded: a task either merges with evidence or halts the run, and a question needs a person
        evidence = await judge_head(run, f"{key}/{number}")
        if evidence.verdict == "passed":
            run.evidence = evidence
        elif evidence.verdict == "failed":
            task = Task("mend", "Make the checks pass again")
            await execute_one(run, f"{key}/{number}", task, Manner(feedback=describe_findings(evidence)))
        else:
            question = Question("finding", gist(evidence), evidence=evidence)
            if not (await run.ctx.wait_for_person(f"{key}/{number}", question)).approved:
                raise Halt(f"rejected: {gist(evidence)}", evidence, "cancelled")
            run.approved += [finding.fingerprint for finding in evidence.at("ask")]
    return run.evidence


async def _follow_up(run: Run, key: str, stage: Stage, goal: str, attempts: int) -> None:
    """A task about the change so far, which the run can do without."""
    base = run.spec.review_base if run.head == run.spec.base else run.spec.base
    change = await run.ctx.step(f"{key}/change", Diff(base, run.head))
    run.handoffs["The change so far"] = change.patch
    manner = Manner(job(stage, goal), "optional", attempts)
    ending = await execute_one(run, key, Task(stage.kind, f"{stage.kind.title()} the change", stage.roles[0]), manner)
    del run.handoffs["The change so far"]
    if not ending.merged and not ending.idle:
        await run.remark(f"{key}/dropped", stage.roles[0], f"its work was dropped: {ending.reason}")


async def simplify(run: Run, key: str, stage: Stage) -> None:
    await _follow_up(run, key, stage, _SIMPLIFY, attempts=1)


async def document(run: Run, key: str, stage: Stage) -> None:
    if run.head == run.spec.base and run.spec.request:  # the documentation is the request
        await execute_one(run, key, Task("document", run.spec.request, stage.roles[0]), Manner(stage.prompt))
    else:
        await _follow_up(run, key, stage, _DOCUMENT, attempts=min(2, run.spec.settings.attempts))


async def play_role(run: Run, key: str, stage: Stage) -> None:
    title, text = f"From {stage.name}", stage.prompt or "Do your part of the user's request."
    if not stage.writes:
        change = await run.ctx.step(f"{key}/change", Diff(run.spec.base, run.head))
        reading = Reading(stage.role, text, {**run.handoffs, "The change so far": change.patch}, needed=True)
        return hand_over(run, title, await advise(run, key, reading))
    name = "".join(letter if letter.isalnum() else " " for letter in stage.name).split() or ["role"]
    task = Task("-".join(name)[:50].rstrip("-"), stage.prompt or run.spec.request, stage.role)
    if (await execute_one(run, key, task, Manner(may_idle=run.head != run.spec.base))).merged:
        hand_over(run, title, run.summaries[run.done[-1].id])


async def shell(run: Run, key: str, stage: Stage) -> None:
    number = 1
    while (ran := await run.ctx.step(f"{key}/{number}", Shell(run.head, stage.command))).exit_code != 0:
        if not await run.renewed(f"{key}/{number}/failed"):
            last_line = ran.output.strip().rpartition("\n")[2]
            raise Halt(f"`{stage.command}` failed: {headline(last_line, 200)}")
        number += 1
    hand_over(run, f"Output of `{headline(stage.command)}`", clip(ran.output.strip(), 20_000))
    if ran.commit:
        message = f"Run {headline(stage.command, 60)}"
        merged = await run.ctx.step(f"{key}/commit", Merge(run.head, ran.commit, message))
        if merged.refusal:
            raise Halt(f"a commit hook refused what `{stage.command}` changed: {headline(merged.refusal, 200)}")
        run.head = merged.commit
        await settle(run, f"{key}/gate")
