"""A whole run: the recipe's stages in order, and then the one place where `verified` is decided."""

from collections.abc import Awaitable, Callable

from proofcrew.flow import lessons
from proofcrew.flow.baseline import start_survey
from proofcrew.flow.context import Context
from proofcrew.flow.slots import Slots
from proofcrew.flow.stages import acceptance, building, learning, planning, scouting, shipping, thinking, verifying
from proofcrew.flow.state import Halt, Run, dismiss
from proofcrew.model.recipes import Stage
from proofcrew.model.runs import Outcome, Spec
from proofcrew.model.steps import Deliver, Diff

STAGES: dict[str, Callable[[Run, str, Stage], Awaitable[None]]] = {
    "route": thinking.route,
    "interview": thinking.interview,
    "brainstorm": thinking.brainstorm,
    "council": thinking.council,
    "architecture": thinking.architecture,
    "research": thinking.research,
    "plan": planning.plan,
    "plan-review": planning.review_plan,
    "checkpoint": planning.checkpoint,
    "execute": building.execute_plan,
    "test": acceptance.hidden_tests,
    "verify": verifying.verify,
    "review": verifying.review,
    "simplify": building.simplify,
    "document": building.document,
    "retrospective": learning.retrospective,
    "role": building.play_role,
    "shell": building.shell,
    "scout": scouting.scout,
}


async def _stages(run: Run) -> None:
    seen: list[str] = []
    while len(seen) < len(run.recipe.stages):  # a route stage extends the recipe
        stage = run.recipe.stages[len(seen)]
        # Keys are by name, not position, so that they survive a release that adds a stage.
        key = f"{stage.name}+{seen.count(stage.name) + 1}" if stage.name in seen else stage.name
        seen.append(stage.name)
        if stage.kind == "pr":  # that follows the final gate
            continue
        await run.say(f"{key}/begin", "stage", stage.name)
        before = {} if len(seen) == 1 else lessons.products(run)
        await STAGES[stage.kind](run, key, stage)
        await lessons.from_stage(run, key, next(iter(stage.roles), "run"), before)


async def _conclude(run: Run) -> Outcome:
    spec = run.spec
    if not run.recipe.changes_code:
        return Outcome("answered", answer=run.answer, plan_file=run.plan_file, remarks=run.remarks)
    if run.head == spec.base or not (await run.ctx.step("change", Diff(spec.base, run.head))).paths:
        raise Halt("nothing was changed")
    evidence = await building.settle(run, "gate")
    if evidence.verdict != "passed" or (evidence.base, evidence.commit) != (spec.base, run.head):
        raise AssertionError("the final commit has no evidence")
    await run.ctx.step("deliver", Deliver(spec.branch, run.head))
    return Outcome(
        "verified" if evidence.checks else "unchecked",
        branch=spec.branch,
        commit=run.head,
        evidence=evidence,
        terms=await run.final_terms(),
        plan_file=run.plan_file,
        remarks=run.remarks,
    )


async def run_recipe(ctx: Context, spec: Spec, resumed_round: int) -> Outcome:
    run = Run(ctx, spec, resumed_round, spec.recipe, spec.base, Slots(spec.settings.jobs), spec.plan)
    run.handoffs |= spec.handoffs
    try:
        if spec.recipe.changes_code or spec.recipe.has("route") or spec.recipe.has("plan"):
            start_survey(run)
        await _stages(run)
        outcome = await _conclude(run)
        await shipping.publish(run, outcome)
        return outcome
    except Halt as halt:
        return Outcome(halt.status, halt.reason, evidence=halt.evidence, plan_file=run.plan_file, remarks=run.remarks)
    finally:
        await dismiss(filter(None, (run.excused, run.baseline)))
