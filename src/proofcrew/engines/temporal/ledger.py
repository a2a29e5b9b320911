"""A loan's ledger: batches in one order, which any machine can add to and follow, with no worker up.

A page is the history of a workflow that only receives signals. Pages keep that within Temporal's limits.
"""

import asyncio
import itertools
import os
from collections.abc import AsyncGenerator
from typing import Any

from temporalio.api.history.v1 import HistoryEvent
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from proofcrew.engines.temporal.link import ONCE, SHELF, SHELF_LIFE, Link, if_there, is_passing, patiently
from proofcrew.engines.temporal.wire import Batch
from proofcrew.model.errors import CrewError

PAGE_EVENTS = 2000  # Temporal allows 10,000 signals and 50 MB
PAGE_BYTES = 8 << 20
RECALL = 1 << 30  # the term in which the user takes a run back, after which no conductor counts
_PAGE, _BATCH, _TURN = "crew.ledger", "batch", "turn"


class Closed(CrewError):
    """The loan is over."""


def new_batch(**contents: Any) -> Batch:
    return Batch(os.urandom(12).hex(), **contents)


class Ledger:
    def __init__(self, link: Link, loan: str, page: int = 0) -> None:
        self._link, self._loan = link, loan
        self.page = page  # the latest that is known

    def _name(self, page: int) -> str:
        return f"crew/{self._loan}/ledger/{page}"

    async def _signal(self, page: int, signal: str, payload: bytes = b"") -> None:
        start, name = self._link.client.start_workflow, self._name(page)
        options: dict[str, Any] = {"start_signal": signal, "start_signal_args": [payload], **ONCE}
        try:
            await patiently(lambda: start(_PAGE, id=name, task_queue=SHELF, execution_timeout=SHELF_LIFE, **options))
        except WorkflowAlreadyStartedError:
            raise Closed("the run has gone back to its user; `crew show` there says where it stands") from None

    async def _has_room(self, page: int) -> bool:
        about = (await patiently(self._link.client.get_workflow_handle(self._name(page)).describe)).raw_info
        return about.history_length < PAGE_EVENTS and about.history_size_bytes < PAGE_BYTES

    async def add(self, batch: Batch) -> None:
        """If the page still has room afterwards, nobody had turned it before. Otherwise the batch is added again."""
        payload = await self._link.pack(batch)
        while True:
            await self._signal(page := self.page, _BATCH, payload)
            if await self._has_room(page):
                return
            await self._link.start(_PAGE, self._name(page + 1), SHELF, b"", execution_timeout=SHELF_LIFE)
            await self._signal(page, _TURN)
            self.page = max(self.page, page + 1)

    async def _events(self, page: int, follow: bool) -> AsyncGenerator[HistoryEvent]:
        handle, last = self._link.client.get_workflow_handle(self._name(page)), 0
        while True:
            try:
                async for event in handle.fetch_history_events(wait_new_event=follow):
                    if event.event_id > last:
                        last = event.event_id
                        yield event
                return
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    return
                if not is_passing(error):
                    raise
            await asyncio.sleep(1)

    async def _payloads(self, follow: bool) -> AsyncGenerator[bytes]:
        for page in itertools.count():
            self.page = max(self.page, page)
            async for event in self._events(page, follow):
                signal = event.workflow_execution_signaled_event_attributes
                if signal.signal_name == _TURN:
                    break
                if signal.signal_name == _BATCH:
                    yield signal.input.payloads[0].data
            else:
                return

    async def read(self, *, follow: bool) -> AsyncGenerator[Batch]:
        """From the start: each batch once, and none from a conductor whose successor has written one."""
        seen: set[str] = set()
        term = 0
        async for payload in self._payloads(follow):
            batch = await self._link.unpack(payload, Batch)
            if batch.id not in seen and not 0 < batch.term < term:
                seen.add(batch.id)
                term = max(term, batch.term)
                yield batch

    async def close(self) -> None:
        """Temporal then deletes it, after the namespace's retention."""
        for page in range(self.page + 1):
            await if_there(self._link.client.get_workflow_handle(self._name(page)).terminate)
