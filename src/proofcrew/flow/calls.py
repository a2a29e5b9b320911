"""Calling an agent: within the budget, along the role's routes, and through usage limits."""

import itertools
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from proofcrew.flow.budget import stay_within_budget, warn_if_unpriced
from proofcrew.flow.packs import pack
from proofcrew.flow.state import Halt, Run
from proofcrew.model.agents import Call, Fault
from proofcrew.model.runs import Question
from proofcrew.model.settings import Route
from proofcrew.model.steps import Attempt, Consult, Pause

S = TypeVar("S", bound=Struct)

LIMITS = ("rate_limit", "quota", "overload")
UNUSABLE = ("missing", "login", "model")  # another attempt cannot help, but another route may
BACKOFF = (5, 15, 45, 135, 400)  # seconds to wait for a limit that does not say when it lifts
LONGEST_WAIT = 12 * 3600
SHUNNED = 600  # seconds for which such a route goes to the back of the list


async def _wait_out(run: Run, key: str, faults: list[Fault], waits: int, now: float, task: str) -> int:
    """Waits for one of these limits to lift, or for a person, and gives the new count of waits."""
    resets = [fault.resets_at for fault in faults if fault.resets_at and fault.resets_at < now + LONGEST_WAIT]
    passing = any(fault.kind != "quota" and not fault.resets_at for fault in faults)
    if waits < len(BACKOFF) and (resets or passing):
        until = max(min([*resets, *([now + BACKOFF[waits]] if passing else [])]), now + 2**waits)
        news = f"{faults[0].message}; trying again in {until - now:.0f} s"
        await run.say(f"{key}/waiting", "limit", news, "warning", task)
        await run.ctx.step(f"{key}/pause", Pause(until=until))
        return waits + 1
    question = Question("limit", f"no model is available: {faults[0].message}", task)
    if not (await run.ctx.wait_for_person(key, question)).approved:
        raise Halt(question.text, status="cancelled")
    return 0


async def call(
    run: Run, key: str, request: Consult, routes: list[Route], *, patient: bool = True
) -> tuple[Attempt, Route]:
    """A limit moves the call to the next route. With none left it is waited out, if the caller is `patient`."""
    if not routes:
        raise Halt(f"the settings leave nobody to play {request.call.role.name}; correct them and start a new run")
    if len(routes) > 1:
        ranked = sorted(routes, key=lambda route: run.limited.get(route, 0) > run.clock)
        routes = await run.remember(f"{key}/routes", ranked, list[Route])
    keys = (f"{key}/{number}" for number in itertools.count(1))
    task, waits = request.call.task, 0
    while True:
        limits: list[Fault] = []
        for position, route in enumerate(routes, 1):
            await stay_within_budget(run, step := next(keys), may_ask=patient)
            attempt = await run.ctx.step(step, replace(request, call=replace(request.call, route=route)))
            run.clock = max(run.clock, attempt.ended_at)
            await warn_if_unpriced(run, attempt.reply, route)
            fault = attempt.reply.fault
            if fault is None or fault.kind not in (*LIMITS, *UNUSABLE):
                return attempt, route
            run.limited[route] = fault.resets_at or attempt.ended_at + SHUNNED
            request = replace(request, tree=attempt.tree or request.tree)  # what it wrote before the limit is kept
            limits += [fault] if fault.kind in LIMITS else []
            if position < len(routes):
                news = f"{route}: {fault.message}; moving to {routes[position]}"
                await run.say(f"{step}/switch", "fallback", news, "warning", task)
            elif limits and patient:
                waits = await _wait_out(run, step, limits, waits, attempt.ended_at, task)
            else:
                return attempt, route


def apart_from_authors(run: Run, role: str) -> list[Route]:
    """The role's routes, those of a vendor that wrote none of the code first."""
    wrote = [run.spec.vendors[route.backend] for route in run.authors]
    return sorted(run.spec.cast[role].routes, key=lambda route: run.spec.vendors[route.backend] in wrote)


class Reading(Struct, frozen=True):
    """A read-only call. Whatever the role's file says, it cannot write."""

    role: str
    job: str
    sections: Mapping[str, str] = {}
    commit: str = ""  # default: the work so far
    history: bool = True
    routes: list[Route] | None = None
    needed: bool = False  # if it gives no answer the run fails, rather than going on without
    missed: bool = False  # if it breaks down, a person says whether the run goes on without
    spare: bool = False  # not even worth a wait, a question or a login
    recall: str = ""


async def _goes_without(run: Run, key: str, reading: Reading, fault: Fault) -> bool:
    if reading.spare or reading.needed or fault.kind in UNUSABLE:
        return reading.spare
    if not reading.missed or fault.kind == "invalid":  # it did look, and gave nothing that could block
        return True
    text = f"the {reading.role} gave no answer ({fault.message}); accept the work without its review?"
    return (await run.ctx.wait_for_person(key, Question("review", text))).approved


async def read(run: Run, key: str, reading: Reading, result: str = "") -> tuple[Attempt, Route] | None:
    told = pack(run, reading.job, reading.sections)
    role = replace(run.spec.roles[reading.role], writes=False)
    request = Consult(
        Call(role, Route(), told.prompt, result, run.spec.id),
        reading.commit or run.head,
        history=reading.history,
        files=told.files,
        recall=reading.recall,
    )
    routes = reading.routes or run.spec.cast[role.name].routes
    for number in itertools.count(1):
        async with run.slots.hold():
            attempt, route = await call(run, f"{key}/{number}", request, routes, patient=not reading.spare)
        if (fault := attempt.reply.fault) is None:
            return attempt, route
        if await _goes_without(run, f"{key}/{number}/missed", reading, fault):
            await run.remark(f"{key}/silent", role.name, f"gave no answer, so the run went on without: {fault.message}")
            break
        if not await run.renewed(f"{key}/{number}/failed"):
            raise Halt(fault.message if fault.kind in UNUSABLE else f"the {role.name} gave no answer: {fault.message}")
    return None


async def consult(run: Run, key: str, reading: Reading, result: type[S]) -> S | None:
    answered = await read(run, key, reading, result.__name__)
    return answered and msgspec.convert(answered[0].reply.data, result)


async def advise(run: Run, key: str, reading: Reading) -> str:
    """An answer in free text."""
    answered = await read(run, key, reading)
    return answered[0].reply.text.strip() if answered else ""
