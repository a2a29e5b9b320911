"""Keeping a loop's time and its bounds."""

import math
import os
import time
from collections.abc import Callable

from proofcrew.config.settings import project_settings
from proofcrew.engines import notify
from proofcrew.engines.loops.control import lock_of
from proofcrew.engines.loops.iteration import Signalled, Turn, over_cap
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.ship_settings import LoopSettings
from proofcrew.model.text import counted, headline
from proofcrew.process.locks import take_lock
from proofcrew.store.journal import Journal
from proofcrew.store.loops import Loop, Loops

NAP = 0.5  # seconds between looks for a pause or a cancellation
RECHECK = 600  # seconds, at most, before a loop at its cap looks again


class _Timer:
    def __init__(self, repo: Repo, number: int, say: Callable[[str], None]) -> None:
        self._repo, self._number, self._say = repo, number, say
        self._journal = Journal(repo.state)
        self._loops = Loops(self._journal.database)

    @property
    def loop(self) -> Loop:
        return self._loops.get(self._number)

    def _alert(self, text: str) -> None:
        self._say(text)
        if problem := notify.send("failed", f"{self._repo.root.name}: the loop {self.loop.name} {text}"):
            self._say(problem)

    def _fail(self, reason: str) -> None:
        if self._loops.move(self.loop, "failed", reason).state == "failed":
            self._alert(f"stopped: {reason}")

    def _within_bounds(self, caps: LoopSettings) -> bool:
        loop = self.loop
        spent = 0 < loop.job.max_iterations <= loop.iterations
        if loop.failures >= caps.max_failures or (spent and loop.failures == loop.iterations):
            last = self._loops.history(loop, 1)[0].summary or "its process was killed"
            self._fail(f"{counted(loop.failures, 'failure')} in a row, the last: {headline(last, 300)}")
        elif spent:
            self._loops.move(loop, "finished", f"after {counted(loop.iterations, 'iteration')}")
        return self.loop.state == "active"

    def _iterate(self) -> None:
        caps, started = project_settings(self._repo.root).loop, time.time()
        turn = Turn(self._repo, self._journal, self.loop, caps, self._say)
        if not over_cap(self._loops, caps):
            turn.finish_interrupted_runs()
        if not self._within_bounds(caps):
            return
        loop, capped = self.loop, over_cap(self._loops, caps)
        self._loops.move(loop, "active", capped, among=("active",))
        if capped:
            self._loops.put_off(loop, time.time() + min(loop.job.interval, RECHECK))
            return self._alert(f"is {capped}") if capped != loop.reason else None
        turn.take()
        # Turns that passed meanwhile are not made up.
        turns = max(math.ceil((time.time() - started) / loop.job.interval), 1)
        self._loops.put_off(loop, started + turns * loop.job.interval)
        self._within_bounds(caps)

    def keep(self, *, once: bool) -> None:
        while (loop := self.loop).state == "active":
            # Cron comes at the same time each minute give or take, and must not miss a turn by a moment.
            if (left := loop.due - time.time()) <= (min(loop.job.interval / 20, 30) if once else 0):
                try:
                    self._iterate()
                except CrewError as error:  # such as settings that can no longer be read
                    self._fail(str(error))
            elif not once:
                time.sleep(min(left, NAP))
            if once:
                return


def run(repo: Repo, number: int, say: Callable[[str], None], *, lock: int | None = None, once: bool = False) -> bool:
    """Until the loop ends or is paused; `once`, only an iteration that is due. False if another process runs it."""
    timer = _Timer(repo, number, say)
    if (lock := take_lock(lock_of(repo, timer.loop)) if lock is None else lock) is None:
        return False
    while lock is not None:
        try:
            timer.keep(once=once)
        except Signalled:
            raise SystemExit(143) from None
        finally:
            os.close(lock)
        # A resume that came just now found the lock held, and started no process.
        lock = take_lock(lock_of(repo, timer.loop)) if timer.loop.state == "active" and not once else None
    return True
