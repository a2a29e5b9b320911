"""Taking one step on a worker: fetch its commits, run the same `Effects` as the local engine, scan, and push."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from proofcrew.engines.temporal.ledger import Closed, Ledger, new_batch
from proofcrew.engines.temporal.link import Link
from proofcrew.engines.temporal.scratch import scratch_record
from proofcrew.engines.temporal.screening import leak
from proofcrew.engines.temporal.wire import Done, Job
from proofcrew.git import exchange
from proofcrew.git.commits import drop_refs
from proofcrew.git.hooks import find_hooks
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import in_thread
from proofcrew.model import steps
from proofcrew.model.agents import Fault, Reply
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Spec
from proofcrew.model.settings import Settings
from proofcrew.process.spawn import uninterrupted
from proofcrew.steps.effects import Effects, step_ref
from proofcrew.store import replica
from proofcrew.store.record import Record

NEWS_RATE = 20  # batches a second from all the agents of a run, since a ledger takes them one at a time
_PUSH_PAUSES = (1, 4, 15)  # seconds between tries; giving up means paying for the step again
_STRICTNESS = ("off", "auto", "require")


def on_this_machine(spec: Spec, own: Settings, hooks: str) -> Spec:
    """What judges the work is the run's. Programs, keys, and what they may reach, are the worker's."""
    settings = replace(
        spec.settings,
        backends=own.backends,
        docs_server=own.docs_server,
        writable=own.writable,
        pass_env=[name for name in spec.settings.pass_env if name in own.pass_env],
        sandbox=max(spec.settings.sandbox, own.sandbox, key=_STRICTNESS.index),
    )
    return replace(spec, settings=settings, shipping=replace(spec.shipping, hooks=spec.shipping.hooks and hooks))


def _inputs(request: steps.Request[Any]) -> list[str]:
    """The commits and trees that a request names."""
    source = request.claim if isinstance(request, steps.Judge) else request
    return list({getattr(source, field, "") for field in ("base", "onto", "commit", "tree")} - {""})


def _held_back(request: steps.Request[Any], result: object, problem: str) -> object:
    """The result of a step whose commit must stay on this machine."""
    why = f"{problem}, so it was not pushed; take it out, or if it is none, name the file in `may_touch`"
    if isinstance(request, steps.Consult) and isinstance(result, steps.Attempt):
        reply = Reply(usage=result.reply.usage, fault=Fault("invalid", why))
        return steps.Attempt(reply, time.time(), tree=request.tree, changed=bool(request.tree))
    if isinstance(request, steps.Merge) and isinstance(result, steps.Merged):
        return steps.Merged(request.onto, "", refusal=why)
    return steps.Ran(None, why)


def _is_final(row: replica.Row) -> bool:
    """A call's cost travels with its result, which Temporal takes only from the worker that still has the step."""
    return row.table == "calls" and row.values["ended"] is not None


class Hands:
    def __init__(self, link: Link, repo: Repo, settings: Settings) -> None:
        self._link, self._repo, self._settings = link, repo, settings
        self._remote, self.hooks = settings.temporal.remote, find_hooks(repo)
        self._fetching = asyncio.Lock()  # two fetches would fight over refs, and one could see half of the other's

    async def tidy(self) -> None:
        async with self._fetching:
            await in_thread(exchange.forget_returned, self._repo, self._remote)

    async def _obtain(self, run: str, objects: list[str]) -> None:
        async with self._fetching:
            if len(await in_thread(exchange.present, self._repo, objects)) < len(objects):
                await in_thread(exchange.fetch, self._repo, self._remote, run, exchange.BORROWED)

    async def _hand_in(self, job: Job, ref: str, commit: str) -> str:
        """Pushes under a name that no other try of the step can have, or says why not."""
        if problem := await in_thread(leak, self._repo, commit, job.waivers):
            return problem
        for pause in (*_PUSH_PAUSES, None):
            try:
                await in_thread(exchange.push, self._repo, self._remote, {f"{ref}-{commit[:12]}": commit})
                break
            except CrewError:
                if pause is None:
                    raise
                await asyncio.sleep(pause)
        await in_thread(drop_refs, self._repo, ref)
        return ""

    async def _save_unfinished(self, job: Job, ref: str, is_ours: Callable[[], Awaitable[bool]]) -> None:
        unfinished = await in_thread(exchange.local_refs, self._repo, f"{ref}-interrupted*")
        if unfinished and await is_ours():
            for name, commit in unfinished.items():
                await self._hand_in(job, name, commit)

    async def _report(self, job: Job, record: Record, final: list[replica.Row], over: asyncio.Event) -> None:
        """Passes on what the step logs while it goes on."""
        ledger = Ledger(self._link, job.loan, job.page)
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(max(1, job.spec.settings.jobs / NEWS_RATE)):
                    await over.wait()
                    return
            rows = replica.take_changes(record)
            final += filter(_is_final, rows)
            if news := [row for row in rows if not _is_final(row)]:
                with contextlib.suppress(Closed):  # the step is about to be cancelled
                    await ledger.add(new_batch(rows=news))

    async def _perform(self, job: Job, request: steps.Request[Any]) -> Done:
        spec = on_this_machine(job.spec, self._settings, self.hooks)
        with scratch_record(self._repo, spec, job.round, job.stage) as record:
            replica.track_changes(record)
            final, over = list[replica.Row](), asyncio.Event()
            reporting = asyncio.create_task(self._report(job, record, final, over))
            try:
                result = await Effects(self._repo, spec.settings, record, recalls=False).perform(job.key, request)
                over.set()
                await reporting
            finally:
                reporting.cancel()
            path = record.transcript(job.key)
            transcript = path.read_text(encoding="utf-8") if path.exists() else ""
            return Done(result, [*final, *replica.take_changes(record)], transcript)

    async def take(self, job: Job, is_ours: Callable[[], Awaitable[bool]]) -> Done:
        """`is_ours` asks Temporal, since a worker that was frozen does not know that it has been replaced."""
        request, ref = job.asked.request(), step_ref(job.spec.id, job.key)
        await self._obtain(job.spec.id, inputs := _inputs(request))
        try:
            done = await self._perform(job, request)
        except asyncio.CancelledError:
            await uninterrupted(self._save_unfinished(job, ref, is_ours))
            raise
        made = done.result.commit if isinstance(done.result, steps.Attempt | steps.Merged | steps.Ran) else ""
        if made in ("", *inputs):
            return done
        if not await is_ours():
            raise CrewError(f"another worker has the step now; the work done here is kept under {ref}")
        if problem := await self._hand_in(job, ref, made):
            return replace(done, result=_held_back(request, done.result, problem))
        return done
