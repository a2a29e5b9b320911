"""Having an author answer a challenge to finished work, with an independent judge if it will not or cannot."""

from msgspec import Struct

from proofcrew.flow.calls import Reading, apart_from_authors, consult
from proofcrew.flow.graph import execute_one
from proofcrew.flow.packs import numbered
from proofcrew.flow.state import Halt, Run
from proofcrew.flow.tasks import Manner
from proofcrew.model.plans import Task
from proofcrew.model.results import Ruling
from proofcrew.model.runs import Question
from proofcrew.model.text import headline

_ADVICE = (
    "If the challenge asks for something that the request does not, answer `blocked` and say why; a judge decides."
)
_JUDGE = """\
A tester or reviewer has challenged finished work, and its author has not met the challenge. You had no part in either.
Uphold the challenge only if the request and its acceptance criteria really call for what it demands, and the code in
front of you does not deliver it. Dismiss one that demands something else, or that no correct code could meet."""


class Challenge(Struct, frozen=True):
    task: Task
    case: str  # what is wrong, with the output that shows it
    commit: str  # the head, with any tests that the challenge brings


async def rule(run: Run, key: str, case: str, reply: str = "") -> Ruling | None:
    sections = {"Acceptance criteria": numbered(run.criteria), "The challenge": case, "What came of it": reply}
    reading = Reading("lead", _JUDGE, sections, history=False, routes=apart_from_authors(run, "lead"))
    return await consult(run, key, reading, Ruling)


async def meet(run: Run, key: str, challenge: Challenge) -> str:
    """Empty once the code meets the challenge. If the judge dismisses it: why, and the head is as it was."""
    before, run.head = run.head, challenge.commit
    ending = await execute_one(run, key, challenge.task, Manner(_ADVICE, "disputable", feedback=challenge.case))
    if ending.merged:
        return ""
    ruling = await rule(run, f"{key}/judge", challenge.case, ending.reason)
    if ruling and ruling.upheld:
        feedback = f"{challenge.case}\n\nA judge upheld this: {ruling.reason}"
        try:
            await execute_one(run, f"{key}/upheld", challenge.task, Manner(attempts=1, feedback=feedback))
        except Halt as halt:
            raise Halt(f"{headline(challenge.case, 200)}; {halt.reason}", halt.evidence, halt.status) from None
        return ""
    run.head = before
    return await set_aside(run, key, challenge, ruling)


async def set_aside(run: Run, key: str, challenge: Challenge, ruling: Ruling | None) -> str:
    """Why the work goes on with the challenge unmet. A judge or a person must allow that; silence does not."""
    if ruling and not ruling.upheld:
        return ruling.reason or "the judge dismissed it"
    text = f"a finding of the review is unmet: {headline(challenge.case, 300)}"
    if not (await run.ctx.wait_for_person(key, Question("review", text, items=[challenge.case]))).approved:
        raise Halt(text, status="cancelled")
    return "accepted by the user"
