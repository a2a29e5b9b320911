"""`crew worker`: polling one task queue for each thing that this machine can do."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import traceback
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from proofcrew.backends import registry
from proofcrew.engines.temporal import dispatch
from proofcrew.engines.temporal.conductor import conduct
from proofcrew.engines.temporal.jobs import Hands
from proofcrew.engines.temporal.link import Link, connect, is_passing
from proofcrew.engines.temporal.scratch import scratch_folder
from proofcrew.engines.temporal.wire import Commission, Job
from proofcrew.engines.temporal.workflows import CONDUCT, TAKE, RunWorkflow, StepWorkflow
from proofcrew.git.pool import rescue_all
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import remove
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import Settings
from proofcrew.model.steps import Consult
from proofcrew.process.locks import try_lock
from proofcrew.process.sandbox import find_sandbox
from proofcrew.process.spawn import warm_up

HEARTBEAT = timedelta(seconds=1)  # a cancellation arrives only in the reply to one
_MOST_RUNS = 1000  # conductors, merges and diffs at once; they mostly wait
_TIDY_EVERY = 600  # seconds


def usable_backends(settings: Settings) -> list[str]:
    installed = (name for name, offer in registry.offers(settings).items() if offer.installed)
    return [name for name in installed if not registry.login_problem(name, settings)]


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(HEARTBEAT.total_seconds() / 4)


class _Activities:
    def __init__(self, link: Link, repo: Repo, hands: Hands, jobs: int, say: Callable[[str], None]) -> None:
        self._link, self._repo, self._hands, self._say = link, repo, hands, say
        self._agents = asyncio.Semaphore(jobs)  # each backend has its own queue, but `jobs` bounds them together

    @contextlib.asynccontextmanager
    async def _attended(self) -> AsyncGenerator[None]:
        """With a heartbeat, and with any failure in words that are fit to leave this machine."""
        info, beating = activity.info(), asyncio.create_task(_beat())
        self._say(f"taking {info.workflow_id}" + (f" (try {info.attempt})" if info.attempt > 1 else ""))
        try:
            yield
        except Exception as error:
            expected = isinstance(error, CrewError | OSError | RPCError)
            self._say(f"{info.workflow_id}: {error if expected else traceback.format_exc()}")
            words = str(error) if expected else f"crew has a bug ({error!r}); please report it with the worker's output"
            told = self._link.redact(f"on {socket.gethostname()}: {words}".encode(errors="replace")).decode()
            raise ApplicationError(told) from None
        finally:
            beating.cancel()

    async def _is_ours(self) -> bool:
        try:
            await self._link.client.get_async_activity_handle(task_token=activity.info().task_token).heartbeat()
        except AsyncActivityCancelledError:
            return True
        except RPCError as error:
            return is_passing(error)
        return True

    @activity.defn(name=CONDUCT)
    async def conduct(self, payload: bytes) -> bytes:
        async with self._attended():
            await conduct(self._link, self._repo, await self._link.unpack(payload, Commission), activity.info().attempt)
        return b""

    @activity.defn(name=TAKE)
    async def take(self, payload: bytes) -> bytes:
        async with self._attended():
            job = await self._link.unpack(payload, Job)
            async with self._agents if job.asked.kind == Consult.__name__ else contextlib.nullcontext():
                if job.asked.kind == Consult.__name__ and not await self._is_ours():
                    raise CrewError("this step reached a worker that stood still, and has since gone to another")
                return await self._link.pack(await self._hands.take(job, self._is_ours))


def _poller(link: Link, skill: str, activities: _Activities, jobs: int, threads: ThreadPoolExecutor) -> Worker:
    return Worker(
        link.client,
        task_queue=link.queue(skill),
        workflows=[RunWorkflow, StepWorkflow],
        activities=[activities.conduct, activities.take],
        max_concurrent_activities=_MOST_RUNS if skill == dispatch.RUNS else jobs,
        max_heartbeat_throttle_interval=HEARTBEAT,
        workflow_task_executor=threads,
        max_cached_workflows=0,  # so that no workflow waits for the one worker that knows it, which may be dead
        disable_eager_activity_execution=True,
        # Each open poll of a worker that freezes swallows a task until that times out.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
    )


async def _keep_tidy(hands: Hands, say: Callable[[str], None]) -> None:
    while True:
        await asyncio.sleep(_TIDY_EVERY)
        try:
            await hands.tidy()
        except CrewError as error:
            say(str(error))


async def _serve(repo: Repo, settings: Settings, say: Callable[[str], None]) -> None:
    link = await connect(repo, settings.temporal)
    os.environ.pop(settings.temporal.api_key_env, None)  # with it, an agent could send any worker any command
    warm_up()
    hands = Hands(link, repo, settings)
    await hands.tidy()  # this also shows now that the remote can be reached
    backends = usable_backends(settings)
    skills = [dispatch.RUNS, dispatch.CHECKS, *map(dispatch.agent_skill, backends)]
    skills += [dispatch.HOOKS] if hands.hooks else []
    activities, stop = _Activities(link, repo, hands, settings.jobs, say), asyncio.Event()
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(2 * settings.jobs + 8))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    async with contextlib.AsyncExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(4))
        for skill in reversed(skills):
            await stack.enter_async_context(_poller(link, skill, activities, settings.jobs, threads))
        stack.callback(asyncio.create_task(_keep_tidy(hands, say)).cancel)
        say(f"serving {link.queues}, {settings.jobs} at once, with {', '.join(backends) or 'checks but no backend'}")
        await stop.wait()
        say("stopping; other workers take up its steps")


def serve(repo: Repo, settings: Settings, say: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM."""
    if (lock := try_lock(repo.state / "worker.lock")) is None:
        raise CrewError("this clone has a worker already; give that one more --jobs, or use another clone")
    try:
        if find_sandbox(settings.sandbox) is None and settings.sandbox == "auto":
            say("no sandbox works here, so agents and checks can write wherever you can; install bubblewrap")
        logging.getLogger("temporalio.activity").setLevel(logging.ERROR)  # `_attended` has said it in a line
        rescue_all(repo)
        remove(scratch_folder(repo))
        scratch_folder(repo).mkdir()
        asyncio.run(_serve(repo, settings, say))
    finally:
        os.close(lock)
