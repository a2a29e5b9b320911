"""Who gets an agent next. This decides only when a step starts, never what it is, so it needs no journal."""

import asyncio
import contextlib
import heapq
import itertools
from collections.abc import AsyncGenerator

from proofcrew.model.plans import Plan


def path_lengths(plan: Plan) -> dict[str, int]:
    """For each task, the longest chain of work from its start to the end of the plan."""
    tasks = {task.id: task for task in plan.tasks}
    lengths = dict.fromkeys(tasks, 0)
    for name in reversed(plan.order()):
        lengths[name] += max(tasks[name].size, 1)
        for need in tasks[name].needs:
            lengths[need] = max(lengths[need], lengths[name])
    return lengths


class Slots:
    """A semaphore that serves the highest priority first."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._arrivals = itertools.count()
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []

    def _grant(self) -> None:
        while self._free and self._waiting:
            if not (turn := heapq.heappop(self._waiting)[2]).cancelled():
                self._free -= 1
                turn.set_result(None)

    @contextlib.asynccontextmanager
    async def hold(self, priority: int = 0) -> AsyncGenerator[None]:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[None] = loop.create_future()
        heapq.heappush(self._waiting, (-priority, next(self._arrivals), turn))
        loop.call_soon(self._grant)  # not at once, so that those who arrive together are ranked together
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._free += 1
                loop.call_soon(self._grant)
