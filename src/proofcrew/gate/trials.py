"""Running trials in clean checkouts, each no more than once."""

import asyncio
import contextlib
import os
import re
from collections import Counter
from collections.abc import AsyncGenerator

from msgspec.structs import replace

from proofcrew.gate import output, results
from proofcrew.gate.changes import Snapshot
from proofcrew.gate.definition import Definition
from proofcrew.gate.observer import Observer
from proofcrew.gate.outcomes import Outcome, Trial
from proofcrew.gate.outline import CODE
from proofcrew.git.workspace import Workspace, Workspaces, in_thread
from proofcrew.model.text import clip, printable
from proofcrew.process.spawn import uninterrupted

_FORMAT = 3  # of stored outcomes
_OUTPUT = 6000
_COLLISION = re.compile(r"address already in use|EADDRINUSE|database is locked", re.IGNORECASE)


class Turns:
    """Lets trials run together, or one at a time."""

    def __init__(self, together: bool) -> None:
        self.together = together
        self.overlaps = 0
        self._running = 0
        self._idle = asyncio.Event()

    @contextlib.asynccontextmanager
    async def take(self) -> AsyncGenerator[None]:
        while self._running and not self.together:
            self._idle.clear()
            await self._idle.wait()
        self.overlaps += bool(self._running)
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1
            self._idle.set()


class Trials:
    def __init__(self, workspaces: Workspaces, scope: str) -> None:
        self.workspaces, self.repo, self.settings = workspaces, workspaces.repo, workspaces.settings
        folder = self.repo.state / "gate"
        self._own, self._bases = folder / "scopes" / results.digest(scope), folder / "bases"
        self._turns = Turns(self.settings.parallel_checks)
        self._running: dict[str, asyncio.Task[Outcome]] = {}
        self._askers = Counter[asyncio.Task[Outcome]]()
        results.prune(self._own.parent)
        results.prune(self._bases)

    def _key(self, trial: Trial) -> str:
        return results.digest(
            _FORMAT, trial, self.settings.setup or "", self.settings.pass_env, self.settings.timeouts.check
        )

    async def run(self, commit: str, trial: Trial) -> Outcome:
        """The outcome of `trial`, with `commit` as HEAD. The run ends early only if all who asked for it give up."""
        key = self._key(trial)
        if stored := results.load(self._own / key):
            return replace(stored, reused=True)
        shared = key in self._running
        if not shared:
            self._running[key] = asyncio.create_task(self._run_and_store(commit, trial, key))
        task = self._running[key]
        self._askers[task] += 1
        try:
            return replace(await asyncio.shield(task), reused=shared)
        finally:
            self._askers[task] -= 1
            if not self._askers[task]:
                del self._askers[task], self._running[key]
                if task.cancel():
                    await uninterrupted(asyncio.wait([task]))

    async def run_base(self, commit: str, trial: Trial, *, fresh: bool = False) -> Outcome:
        """As `run`, but unless it must be `fresh`, a green outcome from another scope will do."""
        key = self._key(trial)
        path = self._bases / results.digest(key, os.environ.get("PATH"))
        ours = key in self._running or (self._own / key).exists()
        if not fresh and not ours and (stored := results.load(path)):
            return replace(stored, reused=True, stale=True)
        outcome = await self.run(commit, trial)
        if not outcome.ok:
            path.unlink(missing_ok=True)
        elif not outcome.reused or not path.exists():
            results.save(path, outcome)
        return outcome

    async def _run_and_store(self, commit: str, trial: Trial, key: str) -> Outcome:
        overlaps = self._turns.overlaps
        outcome = await self.run_afresh(commit, trial)
        if self._turns.overlaps > overlaps and _collided(outcome):
            # Our own runs fought over a port or a database. That says nothing about the tests.
            self._turns.together = False
            outcome = await self.run_afresh(commit, trial)
        if not outcome.setup_failed:  # a registry that was down deserves another try
            results.save(self._own / key, outcome)
        return outcome

    async def run_afresh(self, commit: str, trial: Trial, deadline: float | None = None) -> Outcome:
        async with self._turns.take(), self.workspaces.open(commit, "check", tree=trial.tree) as workspace:
            if workspace.setup_failure:
                return Outcome(1, 0, printable(workspace.setup_failure), setup_failed=True)
            files = Snapshot(self.repo, commit, trial.tree)
            return await _observe(workspace, trial, files, deadline or self.settings.timeouts.check)


def _collided(outcome: Outcome) -> bool:
    said = [outcome.output, *map(outcome.said_of, outcome.failing)]
    return not outcome.ok and any(map(_COLLISION.search, said))


def _scripts(trial: Trial, files: Snapshot) -> list[str]:
    """The files that hold the check's shell commands."""
    return [path for path in Definition(trial.command, files).parts if not CODE.search(path)]


async def _observe(workspace: Workspace, trial: Trial, files: Snapshot, deadline: float) -> Outcome:
    observer = await in_thread(lambda: Observer(workspace, trial, _scripts(trial, files)))
    done = await output.run(observer.command, observer.site, deadline)
    code = done.code if done.ending == "exit" else None
    return await in_thread(observer.complete, Outcome(code, done.seconds, printable(clip(done.stdout, _OUTPUT))), files)
