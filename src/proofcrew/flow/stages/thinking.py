"""Stages that change nothing, and leave a hand-off for those that follow."""

from msgspec.structs import replace

from proofcrew.flow.baseline import red_base
from proofcrew.flow.calls import Reading, advise, consult
from proofcrew.flow.packs import bullets, numbered
from proofcrew.flow.state import Halt, Run, together
from proofcrew.model.recipes import Stage
from proofcrew.model.results import Decision, Enquiry, Ideas, Option, Signals
from proofcrew.model.runs import NO_CHECK, Question
from proofcrew.model.steps import FileIdeas

INTERVIEW_ROUNDS = 5
COUNCIL_ROUNDS = 2
INTERVIEW, ARCHITECTURE = "What the user confirmed", "Architecture"
CHOICE = "The user's choice, which is final"
_PICTURES = "Where it helps, give an option a diagram (links, as `from -> to: label`) or a small static HTML mock-up."

_SCOUTS = {
    "explore": ("Where things are", "Find the code that this request concerns."),
    "librarian": ("What the outside documentation says", "Look up the outside APIs that this request depends on."),
}
_LENSES = (
    "Look for the smallest change that would do, and for ways of not building it at all.",
    "Look for the design that would fit this codebase best a year from now.",
    "Look for approaches that others would overlook, starting from what could go wrong.",
)


def job(stage: Stage, text: str) -> str:
    return f"{text}\n\n{stage.prompt}".strip()


def hand_over(run: Run, title: str, text: str) -> None:
    """Later stages get it, and it is the run's answer unless one of them gives another."""
    if text:
        run.handoffs[title] = run.answer = text


async def _scout(run: Run, key: str, roles: list[str]) -> None:
    reports = await together(advise(run, f"{key}/{r}", Reading(r, _SCOUTS[r][1], run.handoffs)) for r in roles)
    for role, report in zip(roles, reports, strict=True):
        hand_over(run, _SCOUTS[role][0], report)


async def route(run: Run, key: str, stage: Stage) -> None:
    sections = {**run.handoffs, **await red_base(run, key)}
    reading = Reading(stage.roles[0], job(stage, "Choose the recipe and the helpers for this request."), sections)
    signals = run.signals = await consult(run, key, reading, Signals) or Signals("fix", "the router gave no answer")
    chosen = run.spec.choices[signals.recipe]
    helpers = [role for role in (*_SCOUTS, "oracle") if getattr(signals, role)]
    with_whom = f" with {', '.join(helpers)}" if helpers else ""
    await run.say(f"{key}/chosen", "route", f"chose {chosen.name}{with_whom}: {signals.reason}")
    if chosen.changes_code and not (run.spec.settings.checks or run.spec.unchecked):
        raise Halt(NO_CHECK)
    after = run.recipe.stages.index(stage) + 1
    run.recipe = replace(chosen, stages=[*run.recipe.stages[:after], *chosen.stages, *run.recipe.stages[after:]])
    await _scout(run, key, [role for role in helpers if role in _SCOUTS])
    if signals.oracle and not chosen.has("research"):
        reading = Reading("oracle", "Advise on how to do this safely, before any code is written.", run.handoffs)
        hand_over(run, "Advice", await advise(run, f"{key}/oracle", reading))


async def research(run: Run, key: str, stage: Stage) -> None:
    if run.signals is None:  # otherwise the router has sent the scouts that it wanted
        await _scout(run, key, list(_SCOUTS))
    reading = Reading(
        stage.roles[0], job(stage, "Answer the user. Nothing is to be changed."), run.handoffs, needed=True
    )
    hand_over(run, "Research", await advise(run, f"{key}/answer", reading))


async def interview(run: Run, key: str, stage: Stage) -> None:
    record = ""
    for number in range(1, INTERVIEW_ROUNDS + 1):
        reading = Reading(
            stage.roles[0],
            job(stage, "Ask what you still need to know, or nothing if the request is clear. Write the brief so far."),
            {**run.handoffs, "The interview so far": record},
            needed=True,
        )
        enquiry = await consult(run, f"{key}/{number}", reading, Enquiry) or Enquiry([])
        hand_over(run, INTERVIEW, f"{enquiry.brief}\n\n{record}".strip())
        if not enquiry.questions:
            return
        question = Question("interview", "the interviewer has questions", items=enquiry.questions[:8])
        answer = await run.ctx.wait_for_person(f"{key}/{number}", question)
        if not answer.text:
            if not answer.approved:
                raise Halt("the interview was declined", status="cancelled")
            return
        record += f"\n\nAsked:\n{numbered(question.items)}\n\nThe user answered:\n{answer.text}"
    hand_over(run, INTERVIEW, record.strip())


def _describe(options: list[Option]) -> str:
    def one(number: int, option: Option) -> str:
        weighed = bullets([*(f"For: {pro}" for pro in option.pros), *(f"Against: {con}" for con in option.cons)])
        return f"### {number}. {option.title}\n\n{option.summary}\n\n{weighed}".strip()

    return "\n\n".join(one(number, option) for number, option in enumerate(options, 1))


async def _let_user_pick(run: Run, key: str, options: list[Option]) -> bool:
    if not run.spec.pick or len(options) < 2:
        return False
    items = [f"{option.title}: {option.summary}" for option in options]
    answer = await run.ctx.wait_for_person(key, Question("pick", "choose an option", items=items, options=options))
    if not answer.text and not answer.approved:
        raise Halt("no option was wanted", status="cancelled")
    number, _, comment = answer.text.partition(" ")
    named = {f"{position}{mark}": item for position, item in enumerate(items, 1) for mark in ("", ".", ",", ":")}
    hand_over(run, CHOICE, f"{named[number]}\n\n{comment}".strip() if number in named else answer.text)
    return bool(answer.text)


async def brainstorm(run: Run, key: str, stage: Stage) -> None:
    readings = [
        Reading(
            role,
            job(stage, f"Propose one to three distinct options. {lens} {_PICTURES}"),
            run.handoffs,
            needed=not number,
        )
        for number, (role, lens) in enumerate(zip(stage.roles, _LENSES, strict=True))
    ]
    ideas = await together(consult(run, f"{key}/{number}", one, Ideas) for number, one in enumerate(readings, 1))
    options = [option for each in ideas if each for option in each.options[:3]]
    await run.ctx.step(f"{key}/file", FileIdeas(list(dict.fromkeys(f"{one.title}: {one.summary}" for one in options))))
    hand_over(run, "Options", _describe(options))
    await _let_user_pick(run, f"{key}/pick", options)


async def council(run: Run, key: str, stage: Stage) -> None:
    lead, consultant = stage.roles
    debate = dict(run.handoffs)
    for number in range(1, COUNCIL_ROUNDS + 1):
        argue = job(stage, "Make the strongest case against the leading approach, and for the best alternative.")
        debate[f"The consultant, round {number}"] = await advise(
            run, f"{key}/{number}/argue", Reading(consultant, argue, debate)
        )
        more = "Leave it unsettled only if one more round could change your mind." if number < COUNCIL_ROUNDS else ""
        reading = Reading(
            lead,
            job(stage, f"Decide how this will be built, and list the options that you weighed, yours first. {more}"),
            debate,
            needed=True,
        )
        decision = await consult(run, f"{key}/{number}/decide", reading, Decision) or Decision("")
        debate[f"The lead, round {number}"] = verdict = f"{decision.decision}\n\n{decision.reasons}".strip()
        if decision.settled or number == COUNCIL_ROUNDS:
            run.handoffs.pop("Options", None)  # those not taken would only distract
            hand_over(run, "Decision", verdict)
            await run.say(f"{key}/decided", "decision", verdict)
            if CHOICE not in run.handoffs and await _let_user_pick(run, f"{key}/pick", decision.options):
                del run.handoffs["Decision"]
            return


async def architecture(run: Run, key: str, stage: Stage) -> None:
    text = job(stage, "Design this change: the files, the contracts between them, and the dependencies.")
    hand_over(run, ARCHITECTURE, await advise(run, key, Reading(stage.roles[0], text, run.handoffs, needed=True)))
