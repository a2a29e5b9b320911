"""The stage `pr`. It comes after the final gate wherever a recipe lists it, and does nothing unless asked to."""

from proofcrew.flow.state import Run
from proofcrew.model.runs import Outcome
from proofcrew.model.steps import Publish


async def publish(run: Run, outcome: Outcome) -> None:
    if not (outcome.commit and run.recipe.has("pr") and run.spec.settings.pr.publish):
        return
    await run.say("pr/begin", "stage", "pr")
    published = await run.ctx.step("pr/publish", Publish(outcome))
    await run.say("pr/published", "pr", str(published), "error" if published.problem else "info")
