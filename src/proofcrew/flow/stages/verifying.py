"""Review by other models. An opinion never blocks: only an unmet criterion or a reproduction that really fails."""

import msgspec
from msgspec import Struct

from proofcrew.flow.calls import Reading, apart_from_authors, consult, read
from proofcrew.flow.disputes import Challenge, meet, rule, set_aside
from proofcrew.flow.domains import is_sensitive
from proofcrew.flow.packs import bullets, describe_checks, describe_plan, numbered
from proofcrew.flow.stages.thinking import INTERVIEW, job
from proofcrew.flow.state import Halt, Run, together
from proofcrew.model.plans import Task
from proofcrew.model.recipes import Stage
from proofcrew.model.results import Defect, Review, Specification
from proofcrew.model.runs import NO_CHANGE
from proofcrew.model.settings import Route
from proofcrew.model.steps import Change, Diff, Merge, Reproduce
from proofcrew.model.text import clip, headline

ROUNDS = 3
FINDINGS = 10  # taken from one review
_CANNOT_RUN = (None, 126, 127)

_REWORD = """\
Restate what was asked for, in your own words, as a specification for a reviewer: what must be true afterwards, and
nothing about how. Add nothing that was not asked. If no acceptance criteria are given, list the few that follow."""
_REVIEW = """\
The files around you hold the result of this change. Report what is wrong with it; no findings is a good answer.
A finding holds the work up only if you give the number of an acceptance criterion that is not met, or a reproduction:
a new test file (its path from the project's root, its content, and a command that runs it) that fails now and would
pass on correct code. It will be run, and kept as a regression test. Any other finding is only shown to the user."""


class _Opinion(Struct, frozen=True):
    role: str
    route: Route
    review: Review


async def _opinions(run: Run, key: str, readings: list[Reading]) -> list[_Opinion]:
    answers = await together(read(run, f"{key}/{one.role}", one, "Review") for one in readings)
    return [
        _Opinion(reading.role, answer[1], msgspec.convert(answer[0].reply.data, Review))
        for reading, answer in zip(readings, answers, strict=True)
        if answer
    ]


def _added(change: Change) -> str:
    return "\n".join([*change.paths, *(line for line in change.patch.splitlines() if line.startswith("+"))])


async def _specify(run: Run, key: str, role: str) -> str:
    criteria = run.criteria or (run.plan.criteria if run.plan else [])
    sections = {
        INTERVIEW: run.handoffs.get(INTERVIEW, ""),
        "What was asked for": bullets(task.goal for task in run.plan.tasks)
        if run.plan and not run.spec.request
        else "",
        "Acceptance criteria": numbered(criteria),
    }
    reworded = await consult(run, key, Reading(role, _REWORD, sections, run.spec.base, history=False), Specification)
    run.criteria = criteria or (reworded.criteria if reworded else [])
    return reworded.text if reworded else ""


def _panel(run: Run, stage: Stage, specification: str, change: Change) -> list[Reading]:
    """Nothing here may come from an author: no summary, commit message or hand-off."""
    blind = {
        "Specification": specification,
        "Acceptance criteria": numbered(run.criteria),
        "Checks, which pass": describe_checks(run.spec.settings.checks),
        "The change": change.patch,
    }
    seats = {stage.roles[0]: blind}
    if run.plan:
        seats.setdefault(stage.roles[1], {"The plan": describe_plan(run.plan), **blind, "Specification": ""})
    if is_sensitive(run, _added(change)):
        seats.setdefault("security-reviewer", blind)
    text = job(stage, _REVIEW)
    return [
        Reading(role, text, sections, history=False, routes=apart_from_authors(run, role), missed=sections is blind)
        for role, sections in seats.items()
    ]


async def _substantiate(run: Run, key: str, defect: Defect, open_criteria: list[int]) -> Challenge | None:
    if proof := defect.reproduction:
        ran = await run.ctx.step(f"{key}/reproduce", Reproduce(run.head, proof.path, proof.content, proof.command))
        if ran.commit and ran.exit_code and ran.exit_code not in _CANNOT_RUN:
            message = f"Add a regression test: {headline(defect.problem, 48)}"
            kept = await run.ctx.step(f"{key}/keep", Merge(run.head, ran.commit, message))
            case = f"{defect.problem}\n\n{proof.path} shows it. `{proof.command}` prints:\n{clip(ran.output, 4000)}"
            if kept.refusal:
                case += f"\n\nAdd that file too. The commit hooks refused it:\n{kept.refusal}\n\n{proof.content}"
            task = Task("review", f"Fix: {headline(defect.problem)}", check=proof.command)
            return Challenge(task, case, run.head if kept.refusal else kept.commit)
    if defect.criterion and defect.criterion in open_criteria:
        case = f"Acceptance criterion {defect.criterion} ({run.criteria[defect.criterion - 1]}): {defect.problem}"
        return Challenge(Task("review", f"Fix: {headline(defect.problem)}"), case, run.head)
    return None


async def _last_word(run: Run, key: str, challenge: Challenge) -> str:
    """No round is left to mend it in."""
    return await set_aside(run, key, challenge, await rule(run, f"{key}/judge", challenge.case))


async def _note_independence(run: Run, key: str, opinions: list[_Opinion], stage: Stage) -> None:
    by_role = {opinion.role: opinion for opinion in opinions}
    if blind := by_role.get(stage.roles[0]):
        same = run.spec.vendors[blind.route.backend] in [run.spec.vendors[route.backend] for route in run.authors]
        how = "same-vendor, in a fresh conversation" if same else "by another vendor's model"
        await run.remark(f"{key}/vendor", blind.role, f"the review was {how} ({blind.route})", "info")
        informed = by_role.get(stage.roles[1])
        if informed and blind.review.findings and not informed.review.findings:
            drift = (
                "the change matches the plan but not the specification, so the plan may have drifted from the request"
            )
            await run.remark(f"{key}/drift", "drift", drift)
        elif informed and informed.review.findings and not blind.review.findings:
            await run.remark(f"{key}/drift", "drift", "the change meets the specification but may depart from the plan")


async def verify(run: Run, key: str, stage: Stage) -> None:
    specification = await _specify(run, f"{key}/specify", stage.roles[2])
    open_criteria = list(range(1, len(run.criteria) + 1))
    for number in range(1, ROUNDS + 1):
        reviewed = run.head
        change = await run.ctx.step(f"{key}/{number}/change", Diff(run.spec.base, reviewed))
        opinions = await _opinions(run, f"{key}/{number}", _panel(run, stage, specification, change))
        if number == 1:
            await _note_independence(run, key, opinions, stage)
        defects = [(opinion.role, defect) for opinion in opinions for defect in opinion.review.findings[:FINDINGS]]
        raised: list[int] = []
        for position, (role, defect) in enumerate(defects, 1):
            step = f"{key}/{number}/finding+{position}"
            challenge = await _substantiate(run, step, defect, [one for one in open_criteria if one not in raised])
            if challenge is None:
                await run.remark(f"{step}/listed", role, defect.problem)
            elif why := await (meet if number < ROUNDS else _last_word)(run, step, challenge):
                await run.remark(f"{step}/dismissed", role, f"{defect.problem} (set aside: {why})")
            raised += [defect.criterion] if challenge and defect.criterion else []
        open_criteria = raised  # a criterion that was found met cannot be reopened without a reproduction
        if run.head == reviewed:
            return


async def review(run: Run, key: str, stage: Stage) -> None:
    """Of a change that exists already. It only reports."""
    change = await run.ctx.step(f"{key}/change", Diff(run.spec.review_base or run.spec.base, run.head))
    if not change.paths:
        raise Halt(NO_CHANGE)
    roles = stage.roles if is_sensitive(run, _added(change)) else stage.roles[:1]
    text = job(stage, "Review this change; the files around you hold its result. Give each finding's place and effect.")
    readings = [Reading(role, text, {"The change": change.patch}, needed=role == roles[0]) for role in roles]
    run.answer = "\n\n".join(
        f"{one.role}: {one.review.summary}\n{bullets(d.problem for d in one.review.findings) or 'No findings.'}"
        for one in await _opinions(run, key, readings)
    )
