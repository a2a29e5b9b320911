"""What a run leaves behind for later ones."""

from proofcrew.flow.packs import describe_plan
from proofcrew.flow.state import Run
from proofcrew.model.evidence import Evidence
from proofcrew.model.findings import gist
from proofcrew.model.notes import Note
from proofcrew.model.plans import Task
from proofcrew.model.results import Work
from proofcrew.model.steps import Keep
from proofcrew.model.text import headline

JOTTINGS = 5  # taken from one reply


async def _keep(run: Run, key: str, notes: list[Note]) -> None:
    if notes:
        await run.ctx.step(key, Keep(notes))


def _about(run: Run, task: Task) -> str:
    return f"{task.goal[:500]}\n{run.spec.request[:500] if run.spec.request != task.goal else ''}"


async def from_work(run: Run, key: str, task: Task, work: Work) -> None:
    notes = [Note(jotting.text, jotting.kind, task.role, _about(run, task)) for jotting in work.notes[:JOTTINGS]]
    if work.status == "blocked":
        notes.append(Note(f"Blocked: {headline(work.summary, 400)}", "issues", task.role, _about(run, task)))
    await _keep(run, f"{key}/notes", notes)


async def from_setback(run: Run, key: str, task: Task, evidence: Evidence) -> None:
    output = next((finding.detail for finding in evidence.at("fail") if finding.detail), "")
    text = f"{gist(evidence)}. {' '.join(output[-250:].split())}"
    await _keep(run, f"{key}/mistake", [Note(text, "issues", "gate", _about(run, task))])


async def from_success(run: Run, key: str, task: Task, overcame: Evidence | None) -> None:
    summary = run.summaries[task.id]
    notes = [Note(summary, "hand-off", task.role, _about(run, task))]
    if overcame and summary != headline(task.goal):
        text = f"What got past `{headline(gist(overcame), 150)}`: {headline(summary, 300)}"
        notes.append(Note(text, "learnings", task.role, _about(run, task)))
    await _keep(run, f"{key}/learned", notes)


def products(run: Run) -> dict[str, str]:
    return {**run.handoffs, **({"Plan": describe_plan(run.plan)} if run.plan else {})}


async def from_stage(run: Run, key: str, role: str, before: dict[str, str]) -> None:
    """Whatever the stage added to `products` becomes searchable."""
    kinds = {"Plan": "plan", "Decision": "decisions"}
    new = {title: text for title, text in products(run).items() if before.get(title) != text}
    await _keep(
        run, f"{key}/kept", [Note(text, kinds.get(t, "hand-off"), role, run.spec.title) for t, text in new.items()]
    )
