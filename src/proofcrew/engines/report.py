"""Where a run stands, as one document. Every view of a run is drawn from it."""

import shlex
import time
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from proofcrew.engines.control import open_questions, status
from proofcrew.git.repo import Repo
from proofcrew.model.agents import Usage
from proofcrew.model.evidence import Evidence
from proofcrew.model.runs import CTRL_C, Outcome, Question, Remark
from proofcrew.model.shipping import Publication
from proofcrew.model.text import headline
from proofcrew.store.journal import existing
from proofcrew.store.record import Record
from proofcrew.store.rows import CallRow
from proofcrew.store.shipping import publication

EXIT_CODES = {"failed": 1, "waiting": 3, "interrupted": 3, "cancelled": 130}  # any other status is 0
_UNDER_WAY = ("running", "checking", "merging")


class TaskReport(Struct, frozen=True):
    id: str
    status: str
    attempts: int
    role: str
    goal: str
    needs: list[str]
    detail: str
    seconds: float
    tokens: int
    cost_usd: float | None


class CarryForward(Struct, frozen=True):
    """What a run did, what is left, and one line that goes on from there."""

    done: list[str] = []
    left: list[str] = []
    command: str = ""


class Report(Struct, frozen=True):
    run: str | None
    status: str
    reason: str | None = None
    branch: str | None = None
    commit: str | None = None
    cost_usd: float | None = None  # of the calls whose price is known
    tasks: list[TaskReport] = []
    evidence: Evidence | None = None
    title: str = ""
    recipe: str = ""
    stage: str = ""
    seconds: float = 0
    tokens: int = 0
    unpriced_calls: int = 0
    resumable: bool = False
    questions: list[Question] = []
    remarks: list[Remark] = []
    answer: str = ""
    plan_file: str = ""
    calls: list[CallRow] = []
    carry_forward: CarryForward = CarryForward()
    pr: Publication | None = None

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 0)

    def document(self) -> dict[str, Any]:
        document = msgspec.to_builtins(self)
        return document | {"evidence": document["evidence"] or {}}


def _carry_forward(state: Report) -> CarryForward:
    done = [f"{task.id}: {headline(task.detail, 200)}" for task in state.tasks if task.status == "done"]
    left = [f"{task.id}: {headline(task.goal, 200)}" for task in state.tasks if task.status not in ("done", "dropped")]
    if state.pr:
        command = f"crew pr {state.run}" + (" --watch" if state.pr.number and not state.pr.problem else "")
    elif state.branch:
        command = f"crew land {state.run}"
    elif state.status == "answered":
        command = state.plan_file and f"crew run --plan {shlex.quote(state.plan_file)}"
    else:
        verb = "resume" if state.resumable else {"running": "wait", "waiting": "show"}.get(state.status)
        command = f"crew {verb} {state.run}" if verb else ""
    return CarryForward(done[:20], [*left[:20], *([headline(state.reason, 300)] if state.reason else [])], command)


def _task_status(written: str, state: str, cancelled: bool) -> str:
    if cancelled and written == "waiting":
        return "cancelled"
    return "interrupted" if state != "running" and written in _UNDER_WAY else written


def report(record: Record) -> Report:
    state = status(record, record.row())
    row, calls, usage = record.row(), record.calls(), record.usage()
    outcome = record.outcome() or Outcome("running")
    questions = list(open_questions(record).values())
    now = time.time() if state == "running" else row.updated
    spent: defaultdict[str, Usage] = defaultdict(Usage)
    for call in calls:
        spent[call.task] += call.usage
    tasks = [
        TaskReport(
            task.id,
            _task_status(task.status, state, row.cancel),
            task.attempts,
            task.role,
            task.goal,
            task.needs,
            task.detail,
            round(max((now if task.status in _UNDER_WAY else task.updated or now) - (task.started or now), 0), 2),
            spent[task.id].tokens,
            spent[task.id].cost_usd,
        )
        for task in record.tasks()
    ]
    result = Report(
        run=record.id,
        status=state,
        reason=outcome.reason or ("its driver is gone" if state == "interrupted" else None),
        branch=outcome.branch,
        commit=outcome.commit,
        cost_usd=usage.cost_usd,
        tasks=tasks,
        evidence=outcome.evidence or next((question.evidence for question in questions if question.evidence), None),
        title=row.title,
        recipe=row.recipe,
        stage=row.stage,
        seconds=round(now - row.created, 2),
        tokens=usage.tokens,
        unpriced_calls=sum(call.cost_usd is None and bool(call.ended) and not call.fault for call in calls),
        resumable=not row.cancel and (state in ("failed", "interrupted") or outcome == CTRL_C),
        questions=questions,
        remarks=outcome.remarks,
        answer=outcome.answer,
        plan_file=outcome.plan_file or next((question.plan_file for question in questions), ""),
        calls=calls,
        pr=publication(record),
    )
    return msgspec.structs.replace(result, carry_forward=_carry_forward(result))


def has_landed(repo: Repo, state: Report) -> bool:
    return bool(state.commit) and repo.ask("merge-base", "--is-ancestor", str(state.commit), "HEAD") is not None


def carry_forward_offer(repo: Repo) -> str:
    """The latest run's carry-forward in a line, unless that run is still going, was cancelled or has landed."""
    journal = existing(repo.state)
    if journal is None or not (latest := journal.recent(1)):
        return ""
    state = report(journal.record(latest[0].id))
    carry = state.carry_forward
    if has_landed(repo, state) or state.status == "running" or not carry.command:
        return ""
    left = f" ({headline('; '.join(carry.left), 200)})" if carry.left else ""
    build = f", or build on it with `--after {state.run}`" if state.branch else ""
    return f"the last run, {state.title!r}, is {state.status}{left}; go on with `{carry.command}`{build}"
