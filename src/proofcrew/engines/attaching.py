"""Taking over a task in its own CLI and worktree. Leaving the CLI hands the files back to the gate."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from proofcrew.backends import registry
from proofcrew.config.settings import with_live_keys
from proofcrew.engines import control
from proofcrew.engines.start import refuse_nesting
from proofcrew.git.commits import commit_tree, keep
from proofcrew.git.pool import SEATED
from proofcrew.git.repo import clean_env
from proofcrew.git.worktree import Worktree
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.runs import REFS, Answer
from proofcrew.model.steps import Attempt
from proofcrew.process.locks import is_locked, take_lock
from proofcrew.steps.takeover import Seat, lock_file, seat_file
from proofcrew.store.record import Record

_BEGUN = ("running", "checking", "merging", "waiting", "failed")


def _choose(record: Record, task: str | None) -> str:
    if record.spec().settings.engine != "local":
        raise CrewError("this run's worktrees are on its workers; reply with `crew answer` instead")
    unfinished = [one.id for one in record.tasks() if one.status in _BEGUN and not record.row().cancel]
    if not unfinished:
        raise CrewError(f"run {record.id} has no task under way, waiting or failed; `crew show` says where it stands")
    if task is None and unfinished[1:]:
        raise CrewError(f"name the task, as in `crew attach {record.id} {unfinished[0]}`: {', '.join(unfinished)}")
    if task and task not in unfinished:
        raise unknown("unfinished task", task, unfinished)
    return task or unfinished[0]


def _await_seat(handle: control.Handle, task: str) -> Seat:
    """Gets the run to the task's next agent call, where its driver gives way."""
    record, seat = handle.record, seat_file(handle.record, task)
    for key, question in control.open_questions(record).items():
        if question.task == task:  # a reply, which grants an attempt and approves nothing
            record.give_answer(key, Answer(question.kind == "limit", "I will do this one myself."))
    control.detach(handle)
    while not seat.exists():
        if not is_locked(record.lock):
            raise CrewError(f"the run stopped before task {task!r} needed anyone; `crew show` says where it stands")
        time.sleep(control.POLL)
    return msgspec.json.decode(seat.read_bytes(), type=Seat)


def _earlier_conversation(record: Record, task: str, backend: str) -> str:
    results = (record.result(call.key) for call in record.calls()[::-1] if (call.task, call.backend) == (task, backend))
    conversations = (msgspec.json.decode(result, type=Attempt).reply.conversation for result in results if result)
    return next(filter(None, conversations), "")


def _keep_by_hand(handle: control.Handle, task: str, seat: Seat, lock: int) -> str:
    repo, path, ref = handle.repo, Path(seat.path), f"{REFS}/{handle.record.id}/{task}-by-hand"
    tree = Worktree(repo, path, path.parents[1], lock).snapshot()
    keep(repo, ref, commit_tree(repo, tree, [handle.record.spec().base], f"Work by hand on {task}"))
    return ref


def attach(handle: control.Handle, task: str | None, say: Callable[[str], None], *, shell: bool = False) -> None:
    refuse_nesting()
    record = handle.record
    task = _choose(record, task)
    if (lock := take_lock(lock_file(record, task))) is None:
        raise CrewError(f"task {task!r} is taken over in another terminal; finish there")
    try:
        seat_file(record, task).unlink(missing_ok=True)
        seat = _await_seat(handle, task)
        entry = registry.find(seat.backend, with_live_keys(record.spec().settings, handle.repo.root))
        traits = entry.module.TRAITS
        earlier = _earlier_conversation(record, task, seat.backend) if traits.resumes_anywhere else ""
        conversation = seat.conversation or earlier
        argv = [*entry.command, *((traits.resume, conversation) if conversation else ())]
        argv = argv if traits.resume and not shell else [os.environ.get("SHELL") or "sh"]
        say(f"task {task} is yours, in {seat.path}; leave {os.path.basename(argv[0])} to hand it back to the gate")
        env = clean_env() | entry.own.env | seat.env
        # Ctrl-C is for the CLI, and must not hand the task back.
        seated = take_lock(Path(seat.path).parents[1] / SEATED)
        before = signal.signal(signal.SIGINT, lambda _number, _frame: None)
        subprocess.run(argv, cwd=seat.path, env=env | {"PWD": seat.path}, check=False)
        signal.signal(signal.SIGINT, before)
        if seated is not None:
            if not (seat_file(record, task).exists() and is_locked(record.lock)):
                say(f"the run stopped meanwhile; your files are kept under {_keep_by_hand(handle, task, seat, seated)}")
            os.close(seated)
    finally:
        os.close(lock)
