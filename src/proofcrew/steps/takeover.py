"""Letting a person stand in for a task's agent. They hold a lock for as long as they want the task."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from proofcrew import atomic
from proofcrew.model.agents import Call, Reply
from proofcrew.process.locks import is_locked
from proofcrew.process.spawn import Site, uninterrupted
from proofcrew.store.record import Record

POLL = 0.25


class Seat(Struct, frozen=True):
    """Where the person takes over."""

    path: str
    backend: str
    conversation: str  # of the agent that was stopped, if one was
    env: dict[str, str]  # what makes tools use the worktree's code


def lock_file(record: Record, task: str) -> Path:
    return record.folder / "takeover" / f"{task}.lock"


def seat_file(record: Record, task: str) -> Path:
    return record.folder / "takeover" / f"{task}.json"


async def unless_taken_over(
    record: Record, call: Call, site: Site, agent: Callable[[Callable[[str], None]], Awaitable[Reply]]
) -> Reply:
    """The agent's reply; or, if a person takes the task, `done` once they let go of it."""
    lock, conversations = lock_file(record, call.task), [""]

    def wanted() -> bool:
        return call.role.writes and is_locked(lock)

    if not wanted():
        working = asyncio.ensure_future(agent(conversations.append))
        try:
            while not wanted():
                if (await asyncio.wait([working], timeout=POLL))[0]:
                    return working.result()
        finally:
            working.cancel()
            await uninterrupted(asyncio.wait([working]))
    env = {
        name: site.env[name] for name in ("PATH", "PYTHONPATH", "CREW_CHECKOUT", "CREW_WORKTREE") if name in site.env
    }
    seat = seat_file(record, call.task)
    atomic.replace(seat, msgspec.json.encode(Seat(str(site.path), call.route.backend, conversations[-1], env)))
    record.log("info", "takeover", "taken over by you", task=call.task)
    try:
        while wanted():
            await asyncio.sleep(POLL)
    finally:
        seat.unlink(missing_ok=True)
    return Reply(data={"status": "done", "summary": "Finished by hand."})
