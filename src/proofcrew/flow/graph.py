"""The task graph: a task starts the moment those it needs have merged, longest path first."""

import asyncio
import itertools

from msgspec.structs import replace

from proofcrew.flow.merging import MergeQueue
from proofcrew.flow.slots import path_lengths
from proofcrew.flow.state import Halt, Run, dismiss
from proofcrew.flow.tasks import Ending, Manner, Worker
from proofcrew.model.plans import Plan, Task
from proofcrew.model.steps import Announce, Enlist


async def _work_through(run: Run, key: str, plan: Plan, manner: Manner) -> dict[str, Ending]:
    queue = MergeQueue(run, key, len(plan.tasks))
    lengths = path_lengths(plan)
    unmet = {task.id: len(dict.fromkeys(task.needs)) for task in plan.tasks}
    dependants: dict[str, list[Task]] = {task.id: [] for task in plan.tasks}
    for task in plan.tasks:
        for need in dict.fromkeys(task.needs):
            dependants[need].append(task)
    endings: dict[str, Ending] = {}
    finished: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
    started = [asyncio.create_task(queue.serve())]
    started[0].add_done_callback(finished.put_nowait)

    def start(task: Task) -> None:
        started.append(asyncio.create_task(work(task)))
        started[-1].add_done_callback(finished.put_nowait)

    async def work(task: Task) -> None:
        endings[task.id] = await Worker(run, key, task, queue, lengths[task.id], manner).work()
        queue.leave(task.id)
        for dependant in dependants[task.id] if endings[task.id].merged else ():
            unmet[dependant.id] -= 1
            if not unmet[dependant.id]:
                start(dependant)

    try:
        for task in plan.tasks:
            if not task.needs:
                start(task)
        while len(endings) < len(started) - 1:
            (await finished.get()).result()  # passes on what any of them, or the queue, raised
    finally:
        await dismiss(started)
    return endings


async def execute(run: Run, key: str, plan: Plan, manner: Manner) -> Ending:
    """Works through the plan. Unless `manner` lowers the stakes, a task that fails halts the run."""
    run.names += [task.id for task in plan.tasks]
    await run.ctx.step(f"{key}/tasks", Enlist(plan.tasks))
    endings = await _work_through(run, key, plan, manner)
    failed = [task.id for task in plan.tasks if task.id in endings and not endings[task.id].merged]
    if not failed:
        return Ending(merged=True)
    for task in plan.tasks:
        if task.id not in endings:
            news = Announce("task", "a task that it needs did not finish", task=task.id, status="skipped")
            await run.ctx.step(f"{key}/{task.id}/skipped", news)
    first = endings[failed[0]]
    if manner.stakes == "required" and not first.idle:
        others = f" (also failed: {', '.join(failed[1:6])})" if failed[1:] else ""
        whose = f"task {failed[0]}: " if plan.tasks[1:] else ""
        raise Halt(f"{whose}{first.reason}{others}", first.evidence)
    return first


async def execute_one(run: Run, key: str, task: Task, manner: Manner) -> Ending:
    """A task that a stage adds. It gets a number if its name is taken."""
    names = (f"{task.id}-{number}" if number > 1 else task.id for number in itertools.count(1))
    return await execute(run, key, Plan([replace(task, id=next(n for n in names if n not in run.names))]), manner)
