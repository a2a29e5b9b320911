"""Driving a lent run on a worker: the local engine's replay, with its steps handed to other workers."""

import asyncio
import contextlib
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from proofcrew.engines.local import TICK, supervise
from proofcrew.engines.temporal import dispatch
from proofcrew.engines.temporal.ledger import Closed, Ledger, new_batch
from proofcrew.engines.temporal.link import Link
from proofcrew.engines.temporal.scratch import scratch_record
from proofcrew.engines.temporal.screening import waivers
from proofcrew.engines.temporal.wire import Asked, Batch, Commission, Done, Ending, Job
from proofcrew.engines.temporal.workflows import STEP, TASK_TIMEOUT
from proofcrew.flow.state import dismiss
from proofcrew.git.repo import Repo
from proofcrew.model import steps
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Outcome
from proofcrew.process.keys import refuse_keys_in
from proofcrew.steps.bookkeeping import Entry, enter
from proofcrew.steps.effects import pause, with_notes
from proofcrew.steps.memory import Memory
from proofcrew.store import replica
from proofcrew.store.database import transaction
from proofcrew.store.record import Record


class _ForTheUser(Exception):
    """The run has come to a step that needs the user's own login."""


class _Books:
    """Keeps a journal and the ledger in step, for as long as no later conductor has written to it."""

    def __init__(self, ledger: Ledger, record: Record, term: int) -> None:
        self.ledger, self._record, self._term = ledger, record, term
        self.draft = new_batch(term=term)
        self.open_steps: set[str] = set()
        self._caught_up = False
        self._hurry, self._flushed = asyncio.Event(), asyncio.Event()
        self._echoes: dict[str, asyncio.Event] = {}

    async def follow(self) -> None:
        """Returns when this conductor has nothing more to do."""
        async for batch in self.ledger.read(follow=True):
            if batch.term > self._term or (batch.ending and batch.term < self._term):
                return
            dispatch.track_open_steps(self.open_steps, batch)
            if not (self._caught_up and batch.term):
                news = [row for row in batch.rows if row.table == "questions" or not self._caught_up]
                with transaction(self._record.database):
                    replica.apply(self._record, news)
            if echo := self._echoes.pop(batch.id, None):
                echo.set()

    async def _write(self, batch: Batch) -> None:
        """Only a batch that is read back counts, so a conductor that was replaced never gets past this."""
        echo = self._echoes[batch.id] = asyncio.Event()
        await self.ledger.add(batch)
        await echo.wait()

    async def keep_writing(self) -> None:
        """The first batch takes the run over, and by the time it is read back so is all that came before it."""
        await self._write(new_batch(term=self._term))
        self._caught_up = True
        replica.track_changes(self._record)
        while True:
            self._hurry.clear()
            batch, flushed = replace(self.draft, rows=replica.take_changes(self._record)), self._flushed
            self.draft, self._flushed = new_batch(term=self._term), asyncio.Event()
            if batch != Batch(batch.id, batch.term):
                await self._write(batch)
            flushed.set()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(2 * TICK):
                    await self._hurry.wait()

    async def flush(self) -> None:
        """Returns once the draft, and all that the journal holds now, is in the ledger."""
        self._hurry.set()
        await self._flushed.wait()


class _Dispatcher:
    def __init__(self, link: Link, repo: Repo, commission: Commission, record: Record, books: _Books) -> None:
        self._link, self._commission, self._record, self._books = link, commission, record, books
        self._memory = Memory(repo, record.database)
        self._brief = replace(commission.spec, roles={}, cast={}, choices={}, plan=None, handoffs={}, request="")
        self._waivers = waivers(commission.spec)
        self._warned: set[str] = set()

    def enter(self, request: Entry) -> object:
        if isinstance(request, steps.Keep | steps.FileIdeas):
            self._books.draft.errands.append(Asked.of(request))
        return enter(self._record, self._memory, request)

    async def perform(self, key: str, request: steps.Request[Any]) -> object:
        match request:
            case steps.Pause():
                return await pause(request)
            case steps.SavePlan() | steps.Deliver():
                self._books.draft.errands.append(Asked.of(request))
                return self._commission.plan_file if isinstance(request, steps.SavePlan) else None
            case steps.Publish():
                raise _ForTheUser
            case steps.Consult():
                skill = dispatch.agent_skill(request.call.route.backend)
                return await self._send(key, with_notes(self._memory, self._record, request), skill)
            case steps.Merge() if self._brief.shipping.hooks:
                return await self._send(key, request, dispatch.HOOKS)
            case steps.Merge() | steps.Diff():  # these take moments, so they do not queue behind test suites
                return await self._send(key, request, dispatch.RUNS)
            case _:
                return await self._send(key, request, dispatch.CHECKS)

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._record.log("warning", "engine", text)

    async def _send(self, key: str, request: steps.Request[Any], skill: str) -> object:
        """A step that an earlier conductor started is joined, not started again."""
        link, books, loan, row = self._link, self._books, self._commission.loan, self._record.row()
        books.draft.dispatched.append(key)
        await books.flush()  # whatever decided this request is in the ledger before anything is paid for it
        job = Job(loan, books.ledger.page, self._brief, row.round, row.stage, key, Asked.of(request), self._waivers)
        name, patience = dispatch.step_name(loan, key), self._brief.settings.temporal.patience
        await link.start(STEP, name, link.queue(skill), await link.pack(job), task_timeout=TASK_TIMEOUT)
        done = await link.unpack(await dispatch.result(link, name, skill, patience, self._warn), Done)
        replica.apply(self._record, done.rows)
        if done.transcript:
            books.draft.transcripts[key] = done.transcript
        return convert(done.result, steps.result_type(request))


async def _lead(link: Link, repo: Repo, commission: Commission, record: Record, books: _Books) -> None:
    await books.flush()  # and so catch up
    try:
        refuse_keys_in(commission.spec.commands)  # this worker's keys are blanked in every job that it sends
        outcome = await supervise(record, _Dispatcher(link, repo, commission, record, books), lambda: None)
    except _ForTheUser:
        outcome = None
    except (CrewError, OSError) as error:
        outcome = Outcome("interrupted", str(error))
        record.log("critical", "engine", str(error))
    answered = list(replica.answers(record))
    await books.flush()
    await dispatch.stop_steps(link, commission.loan, list(books.open_steps))
    books.draft = replace(books.draft, ending=Ending(outcome, answered))
    await books.flush()


async def conduct(link: Link, repo: Repo, commission: Commission, term: int) -> None:
    """Until the run ends or waits. If this is cancelled its steps go on, for the next conductor to collect."""
    with scratch_record(repo, commission.spec, commission.round) as record:
        notes = Memory(repo, record.database).notes
        with transaction(record.database):
            replica.apply(record, commission.rows)
            for note in commission.notes:
                notes.add(note, compare=False)
        books = _Books(Ledger(link, commission.loan), record, term)
        work = (books.follow(), books.keep_writing(), _lead(link, repo, commission, record, books))
        tasks = [asyncio.create_task(one) for one in work]
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        except Closed:
            return  # the user took the run back
        finally:
            await dismiss(tasks)
