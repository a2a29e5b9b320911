"""The engine for one machine: run logic replayed against the SQLite journal."""

import asyncio
import signal
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import msgspec

from proofcrew.config.settings import with_live_keys
from proofcrew.flow.recipe import run_recipe
from proofcrew.git.pool import rescue_all
from proofcrew.git.repo import Repo
from proofcrew.model import steps
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import CANCELLED, Answer, Outcome, Question
from proofcrew.process.spawn import uninterrupted
from proofcrew.steps.bookkeeping import Entry
from proofcrew.steps.effects import Effects
from proofcrew.store.database import transaction
from proofcrew.store.record import Record

R = TypeVar("R")
TICK = 0.1  # seconds between looks at the journal for a cancellation or an answer
_SETTLE = 200  # turns of the event loop in which run logic that is not stuck would ask for another step

BY_SIGNAL = {
    signal.SIGINT: Outcome("cancelled", "stopped with Ctrl-C"),
    signal.SIGTERM: Outcome("interrupted", "the driver was terminated"),
    signal.SIGHUP: Outcome("interrupted", "the terminal was closed"),
}


class Performer(Protocol):
    """Who carries out the steps that have no result yet: `Effects` here, or workers elsewhere."""

    def enter(self, request: Entry) -> object: ...

    async def perform(self, key: str, request: steps.Request[Any]) -> object: ...


class LocalContext:
    def __init__(self, record: Record, effects: Performer) -> None:
        self._record, self._effects = record, effects
        self._asked = self._in_flight = 0
        self._listening: dict[str, asyncio.Event] = {}

    async def step(self, key: str, request: steps.Request[R]) -> R:
        self._asked += 1
        if (stored := self._record.result(key)) is not None:
            return msgspec.json.decode(stored, type=steps.result_type(request))
        started, kind = time.time(), type(request).__name__
        if isinstance(request, Entry):
            with transaction(self._record.database):
                self._record.add_step(key, kind, started, result := self._effects.enter(request))
            return cast(R, result)
        self._in_flight += 1
        try:
            if self._record.row().cancel:
                await asyncio.Future()  # the driver is about to notice
            result = await self._effects.perform(key, request)
        finally:
            self._in_flight -= 1
        self._record.add_step(key, kind, started, result)
        return cast(R, result)

    async def wait_for_person(self, key: str, question: Question) -> Answer:
        self._asked += 1
        while (answer := self._record.answer(key)) is None:
            self._record.ask(key, question)
            await self._listening.setdefault(key, asyncio.Event()).wait()
        return answer

    async def stuck(self) -> bool:
        """Passes on new answers. True if nothing can happen until a person gives another."""
        for key in [key for key in self._listening if self._record.answer(key)]:
            self._listening.pop(key).set()
        asked = self._asked
        for _ in range(_SETTLE):
            if self._in_flight or not self._listening or asked != self._asked:
                return False
            await asyncio.sleep(0)
        return True


async def supervise(record: Record, effects: Performer, on_tick: Callable[[], Outcome | None]) -> Outcome:
    """Replays the run and goes on with it, until it ends, waits, is cancelled, or `on_tick` gives an outcome."""
    context = LocalContext(record, effects)
    flow = asyncio.create_task(run_recipe(context, record.spec(), record.row().round))
    try:
        while not (await asyncio.wait([flow], timeout=TICK))[0]:
            if (stop := on_tick()) or record.row().cancel:
                return stop or CANCELLED
            if await context.stuck():
                return Outcome("waiting", next((question.text for question in record.questions().values()), None))
        return flow.result()
    finally:
        flow.cancel()
        await uninterrupted(asyncio.wait([flow]))


async def _drive_here(repo: Repo, record: Record, on_tick: Callable[[], None]) -> Outcome:
    signalled: list[Outcome] = []
    for number, outcome in BY_SIGNAL.items():
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, signalled.append, outcome)

    def tick() -> Outcome | None:
        on_tick()
        return next(iter(signalled), None)

    return await supervise(record, Effects(repo, with_live_keys(record.spec().settings, repo.root), record), tick)


def drive(repo: Repo, record: Record, on_tick: Callable[[], None]) -> None:
    """Takes the run as far as it can go. The caller holds the run's lock."""
    try:
        rescue_all(repo)
        outcome = asyncio.run(_drive_here(repo, record, on_tick))
    except (CrewError, OSError) as error:
        outcome = Outcome("interrupted", str(error))
        record.log("critical", "engine", str(error))
    record.close(outcome)
