"""The retrospective. Nothing that happens in it can fail a run, or make it wait."""

from proofcrew.flow.calls import Reading, consult
from proofcrew.flow.stages.thinking import job
from proofcrew.flow.state import Halt, Run
from proofcrew.model.notes import Note
from proofcrew.model.recipes import Stage
from proofcrew.model.results import Lessons
from proofcrew.model.steps import Figures, Keep

_JOB = "Propose at most three lessons for later runs in this project, each a sentence that stands by itself."


async def retrospective(run: Run, key: str, stage: Stage) -> None:
    figures = await run.ctx.step(f"{key}/figures", Figures())
    try:
        lessons = await consult(run, key, Reading(stage.roles[0], job(stage, _JOB), figures, spare=True), Lessons)
    except Halt as halt:
        return await run.say(f"{key}/skipped", "retrospective", f"skipped: {halt.reason}")
    if lessons and lessons.lessons:
        notes = [Note(lesson.text, lesson.kind, stage.roles[0], run.spec.title) for lesson in lessons.lessons[:3]]
        await run.ctx.step(f"{key}/keep", Keep(notes))
        for number, note in enumerate(notes, 1):
            await run.remark(f"{key}/lesson+{number}", "lesson", note.text, "info")
