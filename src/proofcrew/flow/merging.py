"""The merge queue. It alone moves the run's head, and only to a commit that has passed the gate."""

import asyncio
import itertools

from msgspec import Struct

from proofcrew.flow.state import Run, dismiss
from proofcrew.model.evidence import Claim, Evidence
from proofcrew.model.plans import Task
from proofcrew.model.steps import Judge, Merge, Merged, Pause


class Submission(Struct, frozen=True):
    task: Task
    start: str
    commit: str
    message: str
    approved: list[str]
    check_seconds: float


class Bounce(Struct, frozen=True):
    """Work handed back: it conflicts with `onto`, a commit hook refuses it, or the gate fails the two together."""

    onto: str
    merged: Merged
    evidence: Evidence | None = None


class _Batch(Struct, frozen=True):
    tasks: list[str]
    mending: bool  # an agent is out resolving a conflict


class MergeQueue:
    def __init__(self, run: Run, key: str, count: int) -> None:
        self._run, self._key = run, key
        self._unmerged = count
        self._waiting: dict[str, tuple[Submission, asyncio.Future[Bounce | None]]] = {}
        self._stirred = asyncio.Event()
        self._checking: list[str] = []
        # Conflicts go back one at a time. Resolved side by side, all but one would conflict again.
        self._mender = ""
        self._held: list[str] = []

    def expect(self, task: str) -> None:
        """The task is in its own checks, so it may be worth waiting for."""
        self._checking.append(task)

    def stop_expecting(self, task: str) -> None:
        self._checking.remove(task)
        self._stirred.set()

    def leave(self, task: str) -> None:
        if self._mender == task:
            self._mender = ""
            self._stirred.set()

    async def submit(self, submission: Submission) -> Bounce | None:
        """None once it has merged."""
        verdict: asyncio.Future[Bounce | None] = asyncio.get_running_loop().create_future()
        self._waiting[submission.task.id] = submission, verdict
        self._stirred.set()
        return await verdict

    async def serve(self) -> None:
        for number in itertools.count(1):
            key = f"{self._key}/merge+{number}"
            while not self._ready():
                await self._stir()
            await self._gather(key)
            ready = sorted(self._ready(), key=lambda task: task != self._mender)
            batch = await self._run.remember(key, _Batch(ready, self._mender not in ("", *ready)), _Batch)
            while any(task not in self._waiting for task in batch.tasks):  # on replay they come in any order
                await self._stir()
            await self._settle(key, await self._chain(key, batch))

    def _ready(self) -> list[str]:
        free = not self._mender
        return [task for task in self._waiting if free or task not in self._held]

    async def _stir(self) -> None:
        self._stirred.clear()
        await self._stirred.wait()

    async def _gather(self, key: str) -> None:
        """Waits up to half a check for tasks that are nearly there: each that misses a batch costs a whole check."""
        first, *others = (self._waiting[task][0] for task in self._ready())
        if not self._checking or (first.start == self._run.head and not others):  # that tree is checked already
            return
        pause = asyncio.create_task(self._run.ctx.step(f"{key}/gather", Pause(first.check_seconds / 2)))
        pause.add_done_callback(lambda _: self._stirred.set())
        try:
            while self._checking and not pause.done():
                await self._stir()
        finally:
            await dismiss([pause])

    def _answer(self, task: str, bounce: Bounce | None) -> None:
        self._waiting.pop(task)[1].set_result(bounce)

    async def _chain(self, key: str, batch: _Batch) -> list[tuple[Submission, Merged]]:
        """Stacks the batch on the head. What clashes only with others of the batch stays in the queue."""
        chain: list[tuple[Submission, Merged]] = []
        mending = batch.mending
        self._held = [task for task in self._held if task not in batch.tasks]
        for task in batch.tasks:
            self.leave(task)
            submission = self._waiting[task][0]
            onto = chain[-1][1].commit if chain else self._run.head
            merged = await self._run.ctx.step(f"{key}/{task}/onto", Merge(onto, submission.commit, submission.message))
            if merged.refusal:
                if not chain:  # otherwise it is tried again, on a head that has passed the gate
                    self._answer(task, Bounce(onto, merged))
            elif not merged.conflicts:
                chain.append((submission, merged))
            elif mending:
                self._held.append(task)
            elif not chain:
                self._mender, mending = task, True
                self._answer(task, Bounce(onto, merged))
        return chain

    async def _judge(self, key: str, chain: list[tuple[Submission, Merged]]) -> Evidence:
        run, commit = self._run, chain[-1][1].commit
        tasks = [submission.task for submission, _ in chain]
        approved = [mark for submission, _ in chain for mark in submission.approved]
        if len(chain) < self._unmerged:
            claim = Claim(run.head, commit, run.terms(tasks, approved), final=False, strict=run.recipe.strict)
        else:
            terms = await run.final_terms(tasks, approved)
            claim = Claim(run.spec.base, commit, terms, fail_first=run.recipe.fail_first, strict=run.recipe.strict)
        return await run.ctx.step(f"{key}/gate+{len(chain)}", Judge(claim))

    async def _settle(self, key: str, chain: list[tuple[Submission, Merged]]) -> None:
        """Checks the whole chain, and on failure bisects for its first bad link. Those after it queue again."""
        run = self._run
        seen: dict[int, Evidence] = {}
        good, bad, length = 0, len(chain) + 1, len(chain)
        while length > good:
            seen[length] = await self._judge(key, chain[:length])
            good, bad = (length, bad) if seen[length].verdict == "passed" else (good, length)
            length = (good + bad) // 2
        for submission, merged in chain[:good]:
            run.head = merged.commit
            run.done.append(submission.task)
            run.approved += submission.approved
            self._answer(submission.task.id, None)
        self._unmerged -= good
        if not self._unmerged and good:
            run.evidence = seen[good]
        if bad <= len(chain):
            submission, merged = chain[good]
            self._answer(submission.task.id, Bounce(run.head, merged, seen[bad]))
