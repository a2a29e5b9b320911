"""Waiting for a workflow while making sure that some worker serves it, and stopping steps."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError
from temporalio.exceptions import TimeoutError as TimedOut
from temporalio.service import RPCError

from proofcrew.engines.temporal.link import SHELF, Link, if_there, patiently
from proofcrew.engines.temporal.wire import Batch
from proofcrew.engines.temporal.workflows import ROLL_CALL, STEP
from proofcrew.model.errors import CrewError

# What a worker can do. Each is a task queue, and so is `agent/NAME` for each backend that it has.
RUNS, CHECKS, HOOKS = "runs", "checks", "hooks"
_ROLL_CALL_EVERY = 15  # seconds
_STOP_WITHIN = 12  # seconds for a worker to end its processes and push their unfinished work


def agent_skill(backend: str) -> str:
    return f"agent/{backend}"


def run_name(loan: str) -> str:
    return f"crew/{loan}"


def step_name(loan: str, key: str) -> str:
    return f"crew/{loan}/step/{key}"


def track_open_steps(keys: set[str], batch: Batch) -> None:
    keys.update(batch.dispatched)
    keys.difference_update(row.values["key"] for row in batch.rows if row.table == "steps")


def _wanted(skill: str) -> str:
    if skill.startswith(agent_skill("")):
        return f"the backend {skill.partition('/')[2]!r}"
    return "commit hooks, as your clone has" if skill == HOOKS else "this repository"


async def _is_served(handle: WorkflowHandle[Any, Any]) -> bool:
    """Only a worker of the workflow's queue can answer a query, and a busy one still does."""
    try:
        return await handle.query(ROLL_CALL, rpc_timeout=timedelta(seconds=3))
    except RPCError:
        asked = time.monotonic()
        about = await if_there(handle.describe)
        server_was_away = time.monotonic() - asked > 1
        return server_was_away or about is None or about.status != WorkflowExecutionStatus.RUNNING


def _cause(error: BaseException) -> str:
    while error.__cause__ and not isinstance(error, ApplicationError | TimedOut):
        error = error.__cause__
    if isinstance(error, ApplicationError):
        return error.message
    what = "its workers kept dying" if isinstance(error, TimedOut) else "it was stopped in Temporal"
    return f"a part of the run was given up, as {what}; run `crew resume`"


async def result(link: Link, name: str, skill: str, patience: float, warn: Callable[[str], None]) -> bytes:
    handle = link.client.get_workflow_handle(name, result_type=bytes)
    awaited = asyncio.ensure_future(if_there(handle.result))
    absence = f"no worker with {_wanted(skill)} is polling {link.queue(skill)}; start `crew worker` in such a clone"
    served, misses, pause = time.monotonic(), 0, 1.0
    try:
        while not (await asyncio.wait([awaited], timeout=pause))[0]:
            call = asyncio.ensure_future(_is_served(handle))
            try:
                await asyncio.wait([awaited, call], return_when=asyncio.FIRST_COMPLETED)
            finally:
                call.cancel()
            if awaited.done() or call.result():
                served, misses, pause = time.monotonic(), 0, _ROLL_CALL_EVERY
                continue
            if not misses:
                served = time.monotonic()
            misses, pause = misses + 1, 0.1
            if misses == 2:  # one may have gone to a worker that is frozen
                warn(absence)
            if misses >= 2 and time.monotonic() - served > patience:
                raise CrewError(f"{absence}, then run `crew resume`")
        if (payload := awaited.result()) is None:
            raise CrewError("Temporal no longer has this run; run `crew resume`")
        return payload
    except WorkflowFailureError as error:
        raise CrewError(_cause(error)) from None
    finally:
        awaited.cancel()


async def _stop(link: Link, name: str) -> None:
    handle = link.client.get_workflow_handle(name)
    await link.start(STEP, name, SHELF, b"")  # if it has not started, now it never can
    await if_there(handle.cancel)
    pending = (await patiently(handle.describe)).raw_description.pending_activities
    if any(one.state != PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED for one in pending):
        with contextlib.suppress(TimeoutError, WorkflowFailureError):
            await asyncio.wait_for(patiently(handle.result), _STOP_WITHIN)
    await if_there(handle.terminate)


async def stop_steps(link: Link, loan: str, keys: Iterable[str]) -> None:
    """Returns once their processes have ended, or their workers have had time enough."""
    await asyncio.gather(*(_stop(link, step_name(loan, key)) for key in keys))
