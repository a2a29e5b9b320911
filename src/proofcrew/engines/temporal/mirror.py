"""The user's side of a loan: copying the ledger into the journal, sending answers, and taking the run back."""

import asyncio
import contextlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace
from temporalio.client import WorkflowExecutionStatus

from proofcrew.engines.local import TICK
from proofcrew.engines.temporal import dispatch
from proofcrew.engines.temporal.ledger import RECALL, Closed, Ledger, new_batch
from proofcrew.engines.temporal.link import Link, if_there
from proofcrew.engines.temporal.wire import Batch, Ending
from proofcrew.flow.state import dismiss
from proofcrew.git import exchange
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import in_thread
from proofcrew.model import steps
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Outcome
from proofcrew.steps.effects import Effects
from proofcrew.store import replica
from proofcrew.store.database import transaction
from proofcrew.store.loans import Loan, save_loan
from proofcrew.store.record import Record

_MAKE_COMMITS = ("Consult", "Merge", "Shell", "Reproduce")
LOST = Outcome("interrupted", "Temporal no longer has this run; run `crew resume`")


def _commits(batch: Batch) -> list[str]:
    made = (row.values for row in batch.rows if row.table == "steps" and row.values["kind"] in _MAKE_COMMITS)
    return [commit for step in made if (commit := msgspec.json.decode(str(step["result"])).get("commit"))]


class Mirror:
    def __init__(self, link: Link, repo: Repo, record: Record, loan: Loan) -> None:
        self._link, self._repo, self._record, self._loan = link, repo, record, loan
        self._ledger, self._spec = Ledger(link, loan.id), record.spec()
        self._effects = Effects(repo, replace(self._spec.settings, sandbox="off"), record)  # errands run no command
        self._open_steps: set[str] = set()
        self.ending: Ending | None = None

    async def _copy(self, batch: Batch) -> None:
        record, errands = self._record, [asked.request() for asked in batch.errands]
        # Whoever reads a row, as the dashboard does, expects the commit that it names to be here.
        if (commits := _commits(batch)) and await in_thread(exchange.present, self._repo, commits) != commits:
            with contextlib.suppress(CrewError):  # the fetch that counts, at the end, reports it
                await self._fetch()
        for errand in errands:
            if isinstance(errand, steps.Deliver):
                await self._fetch()
                await self._effects.perform("errand", replace(errand, branch=self._spec.branch))
            elif isinstance(errand, steps.SavePlan):
                await self._effects.perform("errand", errand)
        for key, text in batch.transcripts.items():
            (path := record.transcript(key)).parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        loan = replace(self._loan, copied=self._loan.copied + 1)
        with transaction(record.database):
            replica.apply(record, batch.rows)
            for errand in errands:
                if isinstance(errand, steps.Keep | steps.FileIdeas):
                    self._effects.enter(errand)
            save_loan(record, loan)
        self._loan = loan

    async def _fetch(self) -> None:
        await in_thread(exchange.fetch, self._repo, self._spec.settings.temporal.remote, self._record.id)

    async def _catch_up(self, *, follow: bool = False) -> None:
        read = 0
        async for batch in self._ledger.read(follow=follow):
            read += 1
            dispatch.track_open_steps(self._open_steps, batch)
            if read > self._loan.copied:
                await self._copy(batch)
            if batch.ending:
                self.ending = batch.ending
                return

    async def _keep_answering(self) -> None:
        sent: set[str] = set()
        while True:
            if new := {key: row for key, row in replica.answers(self._record).items() if key not in sent}:
                await self._ledger.add(new_batch(rows=list(new.values())))
                sent.update(new)
            await asyncio.sleep(TICK)

    async def _watch_conductor(self) -> None:
        def warn(text: str) -> None:
            self._record.log("warning", "engine", text)

        name, patience = dispatch.run_name(self._loan.id), self._spec.settings.temporal.patience
        await dispatch.result(self._link, name, dispatch.RUNS, patience, warn)
        await asyncio.Future()  # its ending is on the way

    async def _follow(self, on_tick: Callable[[], Outcome | None]) -> Outcome:
        """Until the ledger ends, or there is a reason to take the run back, which it gives."""
        work = (self._catch_up(follow=True), self._keep_answering(), self._watch_conductor())
        tasks = [asyncio.create_task(one) for one in work]
        try:
            while not (done := (await asyncio.wait(tasks, timeout=TICK, return_when=asyncio.FIRST_COMPLETED))[0]):
                if stop := on_tick():
                    return stop
            if error := next(filter(None, (task.exception() for task in done)), None):
                if not isinstance(error, CrewError) or tasks[0] in done:
                    raise error
                return Outcome("interrupted", str(error))
            return LOST
        finally:
            await dismiss(tasks)

    async def _recall(self, outcome: Outcome) -> Ending:
        """Needs no conductor, which may be dead. If the run has ended first, that ending stands."""
        with contextlib.suppress(Closed):
            await self._ledger.add(new_batch(term=RECALL, ending=Ending(outcome)))
        await self._catch_up()
        self.ending = self.ending or Ending(outcome)
        return self.ending

    async def join(self) -> None:
        """Catches up. A run may be lost: its start was cut short, or the server has forgotten it."""
        about = await if_there(self._link.client.get_workflow_handle(dispatch.run_name(self._loan.id)).describe)
        await self._catch_up()
        if self.ending is None and (about is None or about.status != WorkflowExecutionStatus.RUNNING):
            await self._recall(LOST)

    async def see_out(self, on_tick: Callable[[], Outcome | None]) -> Ending:
        """Follows the run to its ending, and leaves nothing of it running or on the remote."""
        reason = LOST if self.ending else await self._follow(on_tick)
        ending = self.ending or await self._recall(reason)
        await dispatch.stop_steps(self._link, self._loan.id, self._open_steps)
        await if_there(self._link.client.get_workflow_handle(dispatch.run_name(self._loan.id)).terminate)
        await self._fetch()
        try:
            await in_thread(exchange.withdraw, self._repo, self._spec.settings.temporal.remote, self._record.id)
        except CrewError as error:  # that takes nothing from the result
            self._record.log("warning", "engine", f"the run's refs are still on the remote: {error}")
        await self._ledger.close()
        return ending
