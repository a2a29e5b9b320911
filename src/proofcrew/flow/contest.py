"""Choosing among attempts that raced: the gate filters, and a judge picks."""

from msgspec import Struct

from proofcrew.flow.calls import Reading, consult
from proofcrew.flow.state import Run
from proofcrew.model.evidence import Evidence
from proofcrew.model.plans import Task
from proofcrew.model.results import Pick
from proofcrew.model.settings import Route
from proofcrew.model.steps import Attempt, Diff

_JOB = """\
Each candidate is a separate attempt at this task, and each has passed the checks:

{goal}

Pick the one that you would merge: right in the cases that no test covers, then the simplest. Answer with its number."""


class Entry(Struct, frozen=True):
    attempt: Attempt
    route: Route
    evidence: Evidence | None  # None if the agent did not finish


async def pick(run: Run, key: str, task: Task, start: str, entries: list[Entry]) -> Entry:
    """If none passed, the one that came closest, to be carried on like any other attempt."""
    ranks = {"passed": 0, "ask": 1, "failed": 2}
    entries = sorted(entries, key=lambda entry: ranks[entry.evidence.verdict] if entry.evidence else len(ranks))
    passed = list({e.attempt.tree: e for e in entries if e.evidence and e.evidence.verdict == "passed"}.values())
    if len(passed) < 2:
        return entries[0]
    sections = {
        f"Candidate {number}": (await run.ctx.step(f"{key}/diff+{number}", Diff(start, entry.attempt.commit))).patch
        for number, entry in enumerate(passed, 1)
    }
    reading = Reading("reviewer", _JOB.format(goal=task.goal), sections, start, history=False)
    verdict = await consult(run, f"{key}/judge", reading, Pick)
    if verdict is None or not 1 <= verdict.choice <= len(passed):
        return passed[0]
    winner = passed[verdict.choice - 1]
    await run.say(f"{key}/picked", "best-of", f"picked the attempt of {winner.route}: {verdict.reason}", task=task.id)
    return winner
