"""Starting, following, answering and cancelling a run. Every interface goes through here."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.engines.background import in_background
from proofcrew.git.repo import Repo, find_repo
from proofcrew.model import extras
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import LONGEST_NOTE, USER, Note
from proofcrew.model.runs import CANCELLED, REFS, Answer, Question, Spec, budget_key
from proofcrew.model.text import clip
from proofcrew.process.locks import is_locked, take_lock, try_lock
from proofcrew.store.database import transaction
from proofcrew.store.journal import Journal, existing, no_run
from proofcrew.store.loans import caught_up_mark, loan_of
from proofcrew.store.notes import Notes
from proofcrew.store.record import Record
from proofcrew.store.rows import RunRow
from proofcrew.store.shipping import next_code

POLL = 0.05
_CATCH_UP, _RECALL = 10, 45  # seconds to wait for news of a run that is on Temporal, and for it to stop
_OVER = ("verified", "answered", "unchecked")


class Handle(Struct, frozen=True):
    repo: Repo
    record: Record
    lock: int | None = None  # the driver's, if this process holds it already


def find(name: str | None, folder: Path | None = None) -> Handle:
    repo = find_repo(folder)
    if (journal := existing(repo.state)) is None:
        raise no_run(name)
    record = journal.find(name)
    if record.row().status == "running":
        _watch_if_lent(record)
    return Handle(repo, record)


def _watch_if_lent(record: Record) -> None:
    """A run on Temporal goes on with no process here. If it has none, starts one, and lets that catch up."""
    if (loan := loan_of(record)) is None or (lock := take_lock(record.lock)) is None:
        return
    _start_copying(Repo(Path(loan.checkout), record.folder.parents[2]), record, "temporal.watcher", lock)


def _start_copying(repo: Repo, record: Record, module: str, lock: int) -> None:
    """Returns once the run is with Temporal and the journal is up to date, so that this machine may then go off."""
    caught_up_mark(record).unlink(missing_ok=True)
    in_background(repo, f"proofcrew.engines.{module}", record.id, record.folder, lock)
    deadline = time.monotonic() + _CATCH_UP
    while is_locked(record.lock) and not caught_up_mark(record).exists() and time.monotonic() < deadline:
        time.sleep(POLL)


def _has_driver(record: Record) -> bool:
    if is_locked(record.lock):
        return True
    if record.row().status == "running":
        _watch_if_lent(record)
    return is_locked(record.lock)


def _driver(spec: Spec) -> Callable[[Repo, Record, Callable[[], None]], None]:
    if spec.settings.engine == "temporal":
        extras.require("temporal")
        from proofcrew.engines.temporal.lending import drive
    else:
        from proofcrew.engines.local import drive
    return drive


def create(repo: Repo, spec: Spec) -> Handle:
    if spec.settings.engine == "temporal":
        extras.require("temporal")
        from proofcrew.engines.temporal.lending import check

        check(repo, spec)
    journal = Journal(repo.state)
    if (spec.recipe.changes_code or spec.choices) and not spec.shipping.tracking:
        code = next_code(journal.database, spec.settings.pr.tracking_prefix, "PR")
        spec = replace(spec, shipping=replace(spec.shipping, tracking=code))
    lock = try_lock(journal.record(spec.id).lock)  # first, so that nobody ever sees the run without its driver
    repo.git("update-ref", f"{REFS}/{spec.id}/base", spec.base)
    return Handle(repo, journal.create(spec), lock)


def status(record: Record, row: RunRow) -> str:
    if row.status == "running" and not _has_driver(record):
        return "interrupted" if (latest := record.row().status) == "running" else latest
    return row.status


def _can_advance(record: Record) -> bool:
    row = record.row()
    return not row.cancel and row.status not in _OVER


def _claim(handle: Handle) -> int | None:
    """The lock, with the run marked as running; None if it has a driver, or nothing is left to do."""
    lock = take_lock(handle.record.lock) if handle.lock is None else handle.lock
    if lock is None:
        return None
    if _can_advance(handle.record) or loan_of(handle.record):  # one that is lent has to be taken back first
        handle.record.reopen()
        return lock
    if handle.record.row().status in ("running", "waiting", "interrupted"):
        handle.record.close(CANCELLED)  # the cancellation was asked for, and its driver died first
    os.close(lock)
    return None


def follow(record: Record, on_tick: Callable[[], None], timeout: float | None = None) -> None:
    """Until the run has no driver."""
    started = time.monotonic()
    while _has_driver(record) and (timeout is None or time.monotonic() - started < timeout):
        on_tick()
        time.sleep(POLL)


def advance(handle: Handle, on_tick: Callable[[], None]) -> None:
    """Drives the run here until it ends or waits; or follows it, if another process is driving."""
    record = handle.record
    if (lock := _claim(handle)) is None:
        follow(record, on_tick)
        # The other driver may have left just before an answer came; and one that only watches does not publish.
        state = record.row().status
        more = state == "waiting" or (state == "interrupted" and record.has_step("Deliver"))
        if not more or (lock := _claim(handle)) is None:
            return
    from proofcrew.engines.notify import about_run

    try:
        _driver(record.spec())(handle.repo, record, on_tick)
        about_run(handle.repo.root.name, record)
    finally:
        os.close(lock)


def detach(handle: Handle) -> None:
    """Has a process of its own advance the run. The lock passes to it, so the run is never seen interrupted."""
    lock = _claim(handle)
    if lock is None and not _can_advance(handle.record):
        return
    if lock is not None and handle.record.spec().settings.engine == "temporal":
        _start_copying(handle.repo, handle.record, "detached", lock)
    else:
        in_background(handle.repo, "proofcrew.engines.detached", handle.record.id, handle.record.folder, lock)


def cancel(handle: Handle) -> bool:
    """Returns once the run's processes have ended. False if it was over already."""
    record = handle.record
    if not (_can_advance(record) or loan_of(record)) or record.row().status == "failed":
        return False
    record.request_cancel()
    if loan_of(record):
        _watch_if_lent(record)
        follow(record, lambda: None, _RECALL)
        if loan_of(record):
            raise CrewError("the cancellation is noted, but the run is not back from its workers; see `crew logs`")
    while (lock := take_lock(record.lock)) is None:
        time.sleep(POLL)
    try:
        from proofcrew.git.pool import rescue_all

        rescue_all(handle.repo)
        if record.row().status not in _OVER:
            record.close(CANCELLED)
    finally:
        os.close(lock)
    return record.row().status == "cancelled"


def open_questions(record: Record) -> dict[str, Question]:
    row = record.row()
    return {} if row.cancel or row.status in (*_OVER, "failed") else record.questions()


def choose(record: Record, task: str | None, every: bool) -> dict[str, Question]:
    """The questions that an answer is meant for. With several open, the user has to say."""
    chosen = {key: question for key, question in open_questions(record).items() if task in (None, question.task)}
    if not chosen:
        about = f" about task {task!r}" if task else ""
        raise CrewError(f"run {record.id} is not waiting for an answer{about}; `crew show` says where it stands")
    if len(chosen) > 1 and not every:
        tasks = ", ".join(question.task or question.kind for question in chosen.values())
        raise CrewError(f"several things are waiting ({tasks}); name one with --task ID, or pass --all")
    return chosen


def answer(record: Record, key: str, question: Question, approved: bool, text: str = "", source: str = USER) -> None:
    """The plan is read from its file now, so that the user's edits are what runs and a mistake costs nothing."""
    plan = None
    if question.kind == "checkpoint" and question.plan_file and (approved or text):
        from proofcrew.config.plans import read_plan
        from proofcrew.engines.orders import staffed

        plan = staffed(read_plan(Path(question.plan_file)), record.spec().roles)
    with transaction(record.database):
        record.give_answer(key, Answer(approved, text.strip(), plan))
        if text.strip() and question.kind not in ("interview", "pick"):  # a correction, which later runs should know
            about = f"{record.row().title}\n{question.text}"
            Notes(record.database).add(Note(clip(text.strip(), LONGEST_NOTE), "learnings", source, about, record.id))


def renew(record: Record, budget: float | None, token_budget: int | None) -> None:
    """What `resume` says by itself: try a usage limit again, and go on under a new budget."""
    for key, question in open_questions(record).items():
        if question.kind == "limit":
            record.give_answer(key, Answer(approved=True))
    if budget is not None or token_budget is not None:
        settings = record.spec().settings
        if not (settings.budget or settings.token_budget):
            raise CrewError("this run started with no budget, so there is none to raise; resume it without one")
        raises = 0
        while record.answer(budget_key(raises)):
            raises += 1
        record.give_answer(budget_key(raises), Answer(True, budget=budget, token_budget=token_budget))
