"""Showing, pausing, resuming and cancelling loops. Hooks and `crew status` import this, so it loads no engine."""

import os
import sqlite3
import time
from pathlib import Path

from msgspec import Struct

from proofcrew.engines.background import in_background
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.process.locks import is_locked, take_lock
from proofcrew.store.journal import Journal, existing
from proofcrew.store.loops import OPEN, Iteration, Loop, Loops


class LoopReport(Struct, frozen=True):
    name: str
    status: str  # active, paused, finished, failed or cancelled
    reason: str
    alive: bool  # whether a process keeps its time; an active loop without one waits for `crew loop tick`
    task: str
    recipe: str
    interval: float
    iterations: int
    max_iterations: int
    failures: int
    due: float | None
    runs: list[str]
    history: list[Iteration]


def folder(repo: Repo, loop: Loop) -> Path:
    return repo.state / "loops" / str(loop.id)


def lock_of(repo: Repo, loop: Loop) -> Path:
    """Held by the one process that runs the loop, so iterations never overlap."""
    return folder(repo, loop) / "loop.lock"


def describe(repo: Repo, loops: Loops, loop: Loop) -> LoopReport:
    return LoopReport(
        name=loop.name,
        status=loop.state,
        reason=loop.reason,
        alive=loop.state in OPEN and is_locked(lock_of(repo, loop)),
        task=loop.job.task,
        recipe=loop.job.recipe,
        interval=loop.job.interval,
        iterations=loop.iterations,
        max_iterations=loop.job.max_iterations,
        failures=loop.failures,
        due=loop.due if loop.state == "active" else None,
        runs=[seen.run for seen in loops.seen() if seen.loop == loop.id and seen.run],
        history=loops.history(loop),
    )


def overview(repo: Repo, journal: Journal | None = None) -> list[LoopReport]:
    """The latest loop of each name. With no journal it creates none."""
    if (journal := journal or existing(repo.state)) is None:
        return []
    loops = Loops(journal.database)
    return [describe(repo, loops, loop) for loop in loops.listed()]


def detach(repo: Repo, loop: Loop) -> bool:
    """False if it has a process already."""
    if (lock := take_lock(lock_of(repo, loop))) is not None:
        in_background(repo, "proofcrew.engines.loops.detached", str(loop.id), folder(repo, loop), lock)
    return lock is not None


def revive(repo: Repo) -> list[str]:
    """Gives a process to each active loop that has lost its own, as in a reboot, and names those. Returns at once."""
    if os.environ.get("CREW_RUN") or (journal := existing(repo.state)) is None:
        return []
    return [loop.name for loop in Loops(journal.database).listed() if loop.state == "active" and detach(repo, loop)]


def pause(loops: Loops, loop: Loop) -> Loop:
    """An iteration that is under way is finished first."""
    if (loop := loops.move(loop, "paused")).state != "paused":
        raise CrewError(f"the loop {loop.name!r} is {loop.state}, so there is nothing to pause; start a new one")
    return loop


def resume(repo: Repo, loops: Loops, loop: Loop) -> Loop:
    try:
        loop = loops.move(loop, "active", among=(*OPEN, "failed"))
    except sqlite3.IntegrityError:
        raise CrewError(f"a newer loop is named {loop.name!r}; see `crew loop list`") from None
    if loop.state != "active":
        raise CrewError(f"the loop {loop.name!r} is {loop.state}, and cannot go on; start a new one")
    detach(repo, loop)
    return loop


def cancel(repo: Repo, loops: Loops, loop: Loop) -> Loop:
    """Returns once its agents have ended."""
    loop = loops.move(loop, "cancelled", "cancelled by the user", among=(*OPEN, "failed"))
    while is_locked(lock_of(repo, loop)):
        time.sleep(0.05)
    return loop
