"""What a tool returns: a report cut to what a model needs, and what may be done next."""

import shlex
from pathlib import Path
from typing import Any

from proofcrew.engines.report import Report
from proofcrew.model.evidence import Evidence
from proofcrew.model.markdown import as_markdown
from proofcrew.model.notes import Note
from proofcrew.model.runs import Question
from proofcrew.model.text import clip, headline

Json = dict[str, Any]
STILL_RUNNING = "Call `wait`."
_LONGEST_TEXT = 12_000  # characters; hosts cut or refuse a result of some 25,000 tokens
_MOST_TASKS = 40


def in_terminal(root: Path, *words: str) -> str:
    return f"`cd {shlex.quote(str(root))} && crew {shlex.join(words)}`"


def how_to_approve(root: Path, run: str, question: Question) -> str:
    typed = in_terminal(root, "approve", run, *(["--task", question.task] if question.task else []))
    return f"Only the user can approve, by typing {typed} in a terminal. Never run that for them."


def evidence_text(evidence: Evidence | None) -> str:
    return "\n".join(as_markdown(evidence)) if evidence else ""


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _question(question: Question) -> Json:
    detail = clip("\n".join(filter(None, question.items)), _LONGEST_TEXT)
    return _present({"kind": question.kind, "task": question.task, "text": question.text, "detail": detail})


def _next(report: Report, root: Path, *, dialog: bool) -> str:
    if report.run and report.questions:
        first = report.questions[0]
        if first.kind == "limit":
            return "Call `resume` once the limit has lifted."
        reply = (
            "Pass on their reply or feedback with `answer`. "
            if any(one.takes_reply for one in report.questions)
            else ""
        )
        approval = "Call `decide` to let them approve." if dialog else how_to_approve(root, report.run, first)
        return f"Show this to the user. {reply}{approval}"
    if report.status == "running":
        return STILL_RUNNING
    if report.status == "waiting" and not report.run and report.evidence:
        approvals = [f"--approve={finding.fingerprint}" for finding in report.evidence.at("ask")]
        return f"Only the user can accept this, by typing {in_terminal(root, 'check', *approvals)} in a terminal."
    if report.run and report.branch and not report.pr:
        return f"The user can bring it into their branch with {in_terminal(root, 'land', report.run)}."
    return "`resume` goes on with it." if report.resumable else ""


def of_report(report: Report, root: Path, *, dialog: bool) -> Json:
    """`dialog` says whether the client can put a question to the person."""
    unfinished_first = sorted(report.tasks, key=lambda task: task.status == "done")
    tasks = [
        {"id": task.id, "status": task.status, "attempts": task.attempts, "detail": headline(task.detail, 200)}
        for task in unfinished_first[:_MOST_TASKS]
    ]
    return _present(
        {
            **{name: getattr(report, name) for name in ("run", "status", "reason", "branch", "commit", "cost_usd")},
            "stage": report.stage if report.status == "running" else "",
            "tasks": tasks,
            "tasks_left_out": len(report.tasks) - len(tasks) or None,
            "questions": [_question(question) for question in report.questions],
            "answer": clip(report.answer, _LONGEST_TEXT),
            "plan_file": report.plan_file,
            "evidence": clip(evidence_text(report.evidence), _LONGEST_TEXT),
            "remarks": clip("\n".join(f"{remark.source}: {remark.text}" for remark in report.remarks), _LONGEST_TEXT),
            "pr": str(report.pr or ""),
            "next": _next(report, root, dialog=dialog),
        }
    )


def of_notes(notes: list[Note]) -> Json:
    share = 2 * _LONGEST_TEXT // max(len(notes), 1)
    return {"notes": [{"kind": note.kind, "by": note.source, "text": clip(note.text, share)} for note in notes]}
