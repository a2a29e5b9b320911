"""Lending a run to the workers, and getting it back."""

import asyncio
import itertools
import os
import signal
from collections.abc import Callable, Iterable

from msgspec.structs import replace
from temporalio.service import RPCError

from proofcrew.engines import local
from proofcrew.engines.temporal import dispatch
from proofcrew.engines.temporal.ledger import Ledger, new_batch
from proofcrew.engines.temporal.link import Link, Unreachable, connect
from proofcrew.engines.temporal.mirror import LOST, Mirror
from proofcrew.engines.temporal.screening import leak, waivers
from proofcrew.engines.temporal.wire import Commission, Ending
from proofcrew.engines.temporal.workflows import RUN, TASK_TIMEOUT
from proofcrew.git import exchange
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import in_thread
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import Note
from proofcrew.model.runs import CANCELLED, REFS, Outcome, Spec
from proofcrew.model.settings import Settings
from proofcrew.model.temporal_settings import TemporalSettings
from proofcrew.store import replica
from proofcrew.store.database import rows, transaction
from proofcrew.store.loans import Loan, caught_up_mark, end_loan, loan_of, save_loan
from proofcrew.store.record import Record

MOST_UNPUBLISHED = 2000  # commits that are scanned for one push
MOST_NOTES = 2000
_WATCHER_TRIES = 5
LEFT_TO_PUBLISH = Outcome("interrupted", "verified, and left for this machine to publish; run `crew resume`")


class _OutOfTouch(Exception):
    """A watcher leaves, rather than keep the run from a command whose environment may hold the key that it lacks."""


def _screen(repo: Repo, spec: Spec, commits: list[str]) -> None:
    remote = spec.settings.temporal.remote
    if len(new := exchange.unpublished(repo, remote, commits)) > MOST_UNPUBLISHED:
        raise CrewError(f"over {MOST_UNPUBLISHED:,} commits of this run are not on {remote}; push your branch first")
    for commit in new:
        if problem := leak(repo, commit, waivers(spec)):
            raise CrewError(
                f"nothing was pushed to {remote}: in {commit[:10]}, {problem};"
                " take it out of the history, or if it is none, name the file in `may_touch`"
            )


def check(repo: Repo, spec: Spec) -> None:
    """Refuses, before there is a run, what would keep it from reaching the workers."""
    asyncio.run(connect(repo, spec.settings.temporal))
    _screen(repo, spec, [spec.base])


def _commission(record: Record, loan: Loan) -> Commission:
    """Without what only this machine needs, which is also where a credential could be."""
    spec, usual = record.spec(), Settings()
    temporal = TemporalSettings(patience=spec.settings.temporal.patience)
    settings = replace(spec.settings, backends={}, docs_server=None, notify=usual.notify, temporal=temporal)
    latest = record.database.execute("SELECT * FROM notes WHERE file = '' ORDER BY id DESC LIMIT ?", (MOST_NOTES,))
    notes, plan_file = rows(latest, Note)[::-1], str(record.plan_file)
    return Commission(
        loan.id, replace(spec, settings=settings), record.row().round, replica.snapshot(record), notes, plan_file
    )


def _is_clean(repo: Repo, spec: Spec, commit: str) -> bool:
    try:
        _screen(repo, spec, [commit])
    except CrewError:
        return False
    return True


def _push_refs(repo: Repo, spec: Spec) -> None:
    refs = exchange.local_refs(repo, f"{REFS}/{spec.id}")
    try:
        _screen(repo, spec, list(refs.values()))
    except CrewError:  # a worker that shares this clone held an attempt back, and no step builds on that one
        refs = {ref: commit for ref, commit in refs.items() if commit == spec.base or _is_clean(repo, spec, commit)}
    refs |= {f"{REFS}/{spec.id}/ready-{ready.commit[:12]}": ready.commit for ready in spec.ready.values()}
    _screen(repo, spec, [spec.base, *(ready.commit for ready in spec.ready.values())])
    exchange.push(repo, spec.settings.temporal.remote, refs)


async def _lend(link: Link, repo: Repo, record: Record, on_tick: Callable[[], None]) -> Loan:
    spec = record.spec()
    news = f"on Temporal: {REFS}/{spec.id}/* is pushed to {spec.settings.temporal.remote} until the run ends or waits"
    record.log("info", "engine", news)
    on_tick()  # so that it is said before it is done
    await in_thread(_push_refs, repo, spec)
    loan = Loan(record.id, f"{record.id}/{os.urandom(3).hex()}", str(repo.root))
    save_loan(record, loan)  # first, so that no kill leaves a run going that this journal does not know of
    await Ledger(link, loan.id).add(new_batch())
    commission = await link.pack(_commission(record, loan))
    await link.start(RUN, dispatch.run_name(loan.id), link.queue(dispatch.RUNS), commission, task_timeout=TASK_TIMEOUT)
    return loan


async def _reconnect(repo: Repo, record: Record, on_tick: Callable[[], None], tries: Iterable[int]) -> Link:
    """A run that is out goes on without this machine, so there is no hurry."""
    for _ in tries:
        try:
            return await connect(repo, record.spec().settings.temporal)
        except Unreachable as error:
            if loan_of(record) is None:
                raise
            warning = f"what is shown may be out of date: {error}"
            if [event.text for event in record.events(record.last_event() - 1)] != [warning]:
                record.log("warning", "engine", warning)
            caught_up_mark(record).touch()
        on_tick()
        await asyncio.sleep(2)
    raise _OutOfTouch


def _heed_ctrl_c() -> list[Outcome]:
    """The first asks the workers to stop. The second leaves at once, as it must if the server is away."""
    loop, signalled = asyncio.get_running_loop(), list[Outcome]()

    def once() -> None:
        signalled.append(local.BY_SIGNAL[signal.SIGINT])
        loop.remove_signal_handler(signal.SIGINT)

    loop.add_signal_handler(signal.SIGINT, once)
    return signalled


def _missed_an_answer(record: Record, ending: Ending) -> bool:
    waits = ending.outcome is not None and ending.outcome.status == "waiting"
    return waits and not replica.answers(record).keys() <= set(ending.answered)


async def _attend(repo: Repo, record: Record, on_tick: Callable[[], None], may_lend: bool) -> Outcome | None:
    link = await _reconnect(repo, record, on_tick, itertools.count() if may_lend else range(_WATCHER_TRIES))
    signalled = _heed_ctrl_c()

    def tick() -> Outcome | None:
        on_tick()
        return CANCELLED if record.row().cancel else next(iter(signalled), None)

    while True:
        earlier = loan_of(record)
        mirror = Mirror(link, repo, record, earlier or await _lend(link, repo, record, on_tick))
        await mirror.join()
        if mirror.ending is None:
            caught_up_mark(record).touch()
        ending = await mirror.see_out(tick)
        again = (earlier and ending.outcome == LOST) or _missed_an_answer(record, ending)
        if not (may_lend and again) or tick():
            return ending.outcome
        end_loan(record)


def drive(repo: Repo, record: Record, on_tick: Callable[[], None], *, only_watch: bool = False) -> None:
    """Like the local engine's. With `only_watch`, for commands that read, it starts nothing."""
    if record.has_step("Deliver") and not loan_of(record):  # only publishing is left
        return local.drive(repo, record, on_tick)
    try:
        outcome = asyncio.run(_attend(repo, record, on_tick, not only_watch))
    except _OutOfTouch:
        return None
    except (CrewError, OSError, RPCError) as error:
        record.log("critical", "engine", str(error))
        return record.close(Outcome("interrupted", str(error)))  # a loan stays open, and `crew resume` joins it
    publish_here = outcome is None and not only_watch
    with transaction(record.database):
        end_loan(record)
        if not publish_here:
            record.close(outcome or LEFT_TO_PUBLISH)
    return local.drive(repo, record, on_tick) if publish_here else None
