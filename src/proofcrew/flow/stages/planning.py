"""Making a plan, having it reviewed, and showing it to the user."""

import itertools

from msgspec.structs import replace

from proofcrew.flow.baseline import red_base
from proofcrew.flow.calls import Reading, advise, consult
from proofcrew.flow.domains import specialists
from proofcrew.flow.packs import bullets, describe_checks, describe_plan
from proofcrew.flow.stages.thinking import hand_over, job
from proofcrew.flow.state import Halt, Run, together
from proofcrew.model.plans import Plan, Task
from proofcrew.model.recipes import Stage
from proofcrew.model.results import Draft, PlanReview
from proofcrew.model.roles import find_role
from proofcrew.model.runs import OWN_PLAN, Answer, Question
from proofcrew.model.steps import SavePlan
from proofcrew.model.text import counted, headline

REVISIONS = 2
_GAPS = "What the request leaves open"
_REVIEW = """\
Review this plan against the request and the real code, from the side of your own craft. Rank each finding: P0, the
plan cannot work or does harm; P1, it will miss the request; P2, worth changing; P3, a nicety. In the pre-mortem,
suppose that the plan was carried out and failed, and say why. The verdict is `needs_revision` only for a P0 or P1,
and `blocked` only if no plan could work without a decision from the user."""


def _staffed(run: Run, task: Task) -> Task:
    """With the role's proper name, or the executor if the planner named none that can write."""
    role = find_role(run.spec.roles, task.role)
    return replace(task, role=role.name if role and role.writes else "executor")


async def _adopt(run: Run, key: str, plan: Plan) -> None:
    run.plan = replace(plan, tasks=[_staffed(run, task) for task in plan.tasks])
    run.plan_file = await run.ctx.step(f"{key}/saved", SavePlan(run.plan))
    run.answer = describe_plan(run.plan)


async def _decide(run: Run, key: str, question: Question) -> Answer:
    answer = await run.ctx.wait_for_person(key, question)
    if not answer.approved and not answer.text:
        raise Halt("rejected by the user", status="cancelled")
    return answer


async def _draft(run: Run, key: str, objections: str = "") -> None:
    stage = next((stage for stage in run.recipe.stages if stage.kind == "plan"), Stage("plan", "plan"))
    writers = [role for role in run.spec.roles.values() if role.writes]
    writers.sort(key=lambda role: not role.source)  # the user's own first, should the list be cut
    sections = {
        "Roles that can take a task": bullets(f"{role.name}: {headline(role.description, 110)}" for role in writers),
        **run.handoffs,
        "The project's checks, which run after every task": describe_checks(run.spec.settings.checks),
        **await red_base(run, key),
        "The plan so far": describe_plan(run.plan) if run.plan else "",
        "Objections to it": objections,
    }
    text = job(stage, "Revise the plan to meet the objections." if objections else "Plan this work.")
    for number in itertools.count(1):  # only a person's answer starts another turn
        draft = await consult(
            run, f"{key}/{number}", Reading(stage.roles[0], text, sections, needed=True, recall=run.spec.request), Draft
        )
        if draft and draft.status == "done" and draft.plan:
            return await _adopt(run, key, draft.plan)
        why = draft.summary if draft else ""
        answer = await _decide(run, f"{key}/{number}", Question("blocked", f"blocked: {headline(why, 500)}"))
        run.handoffs[f"The user, asked about: {headline(why, 200)}"] = answer.text or "Go on as best you can."
        sections |= run.handoffs


async def plan(run: Run, key: str, stage: Stage) -> None:
    if run.plan:  # the user brought one
        return await _adopt(run, key, run.plan)
    if OWN_PLAN not in run.handoffs:
        reading = Reading(stage.roles[1], "List what this request leaves out that a plan must settle.", run.handoffs)
        hand_over(run, _GAPS, await advise(run, f"{key}/gaps", reading))
    await _draft(run, f"{key}/draft")
    for title in (_GAPS, OWN_PLAN):  # the plan has taken them in
        run.handoffs.pop(title, None)


def _describe(reviews: dict[str, PlanReview]) -> str:
    def one(role: str, review: PlanReview) -> str:
        findings = sorted(review.findings, key=lambda finding: finding.priority)
        listed = bullets(f"{finding.priority}: {finding.problem} {finding.remedy}".strip() for finding in findings)
        return f"{role}: {review.verdict.replace('_', ' ')}\n{listed}\nPre-mortem: {review.premortem}"

    return "\n\n".join(one(role, review) for role, review in reviews.items())


async def _panel(run: Run, key: str, stage: Stage, draft: Plan) -> dict[str, PlanReview]:
    roles = list(dict.fromkeys([stage.roles[0], *specialists(run, draft)]))
    sections = {**run.handoffs, **await red_base(run, key, patient=True), "The plan": describe_plan(draft)}
    alone = not run.recipe.has("plan") and not run.recipe.changes_code
    readings = [Reading(role, job(stage, _REVIEW), sections, needed=alone and role == roles[0]) for role in roles]
    reviews = await together(consult(run, f"{key}/{one.role}", one, PlanReview) for one in readings)
    return {role: review for role, review in zip(roles, reviews, strict=True) if review}


async def review_plan(run: Run, key: str, stage: Stage) -> None:
    revisions = 0 if run.spec.plan else REVISIONS  # the user's own plan is not rewritten unasked
    for number in range(1, revisions + 2):
        if run.plan is None:
            return
        reviews = await _panel(run, f"{key}/{number}", stage, run.plan)
        verdicts, report = [review.verdict for review in reviews.values()], _describe(reviews)
        await run.say(
            f"{key}/{number}/verdict", "plan-review", ", ".join(f"{r}: {v.verdict}" for r, v in reviews.items())
        )
        if not run.recipe.has("plan") and not run.recipe.changes_code:
            run.answer = report
        elif "blocked" in verdicts:
            question = Question("blocked", "blocked: the plan's reviewers need your decision", items=[report])
            answer = await _decide(run, f"{key}/{number}", replace(question, plan_file=run.plan_file))
            if answer.text:
                await _draft(run, f"{key}/{number}/revise", f"{report}\n\nThe user decides: {answer.text}")
                continue
        elif "needs_revision" in verdicts and number <= revisions:
            await _draft(run, f"{key}/{number}/revise", report)
            continue
        elif "needs_revision" in verdicts:
            await run.remark(f"{key}/open", "plan review", f"objections remain:\n{report}")
        return


async def checkpoint(run: Run, key: str, stage: Stage) -> None:
    for number in itertools.count(1):  # only a person's answer starts another turn
        if run.spec.yes:
            return
        text = f"the plan has {counted(len(run.plan.tasks), 'task')}" if run.plan else stage.prompt or "ready to go on"
        shown = [run.answer, *(f"{remark.source}: {remark.text}" for remark in run.remarks)]
        answer = await _decide(run, f"{key}/{number}", Question("checkpoint", text, "", shown, run.plan_file))
        if answer.plan and answer.plan != run.plan:
            await _adopt(run, f"{key}/{number}", answer.plan)
        if answer.text:
            run.handoffs[f"The user, at checkpoint {number}"] = answer.text
        if answer.approved:
            return
        if run.plan:
            await _draft(run, f"{key}/{number}/revise", f"The user says: {answer.text}")
