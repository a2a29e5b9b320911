"""Putting a run's question to the person through the client, which shows it to them and not to the model."""

import hashlib
from pathlib import Path

from mcp import types
from msgspec import Struct

from proofcrew.config.files import read_text
from proofcrew.engines import control
from proofcrew.engines.control import Handle
from proofcrew.hosts.mcp import arguments, runs
from proofcrew.hosts.mcp.results import Json, evidence_text, how_to_approve
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Question
from proofcrew.model.text import printable

_LONGEST_MESSAGE = 60_000  # characters


class Dialog(Struct, frozen=True):
    name: str  # of exactly what is shown, so that a reply fits nothing else
    form: types.ElicitRequestFormParams
    otherwise: str  # what to tell the model if no decision comes


def _message(handle: Handle, question: Question) -> str:
    """Nothing is cut, and the plan is read from its file, since that is what an approval would run."""
    about = f"crew run {handle.record.id} in {handle.repo.root}" + (f", task {question.task}" if question.task else "")
    plan = read_text(Path(question.plan_file)) if question.plan_file else ""
    parts = [f"{about}: {question.text}", *question.items, plan, evidence_text(question.evidence)]
    return printable("\n\n".join(filter(None, parts)))


def _schema(question: Question) -> Json:
    """With no default, so that a client which accepts forms by itself approves nothing."""
    decision = {"type": "string", "title": "Decision", "enum": ["later", "approve", "reject"]}
    feedback = {"type": "string", "title": "Feedback", "description": "With `reject`: what to do instead of stopping."}
    fields = {"decision": decision} | ({"feedback": feedback} if question.takes_reply else {})
    return {"type": "object", "properties": fields, "required": ["decision"]}


def _open(given: arguments.Decide) -> tuple[Handle, str, Question, Dialog]:
    handle = control.find(given.run, given.path)
    ((key, question),) = control.choose(handle.record, given.task or None, every=False).items()
    message = _message(handle, question)
    otherwise = how_to_approve(handle.repo.root, handle.record.id, question)
    if len(message) > _LONGEST_MESSAGE:
        raise CrewError(f"this is too long for a dialog. {otherwise}")
    name = hashlib.sha256(f"{key}\n{message}".encode()).hexdigest()
    form = types.ElicitRequestFormParams(message=message, requested_schema=_schema(question))
    return handle, key, question, Dialog(name, form, otherwise)


def dialog_for(given: arguments.Decide) -> Dialog | None:
    """None if nothing is waiting, as when the person decided between two calls."""
    return _open(given)[-1] if control.open_questions(control.find(given.run, given.path).record) else None


def undecided(dialog: Dialog, why: str) -> Json:
    return {"status": "waiting", "reason": why, "next": dialog.otherwise}


def settle(given: arguments.Decide, shown: str, reply: types.ElicitResult) -> Json:
    """Closing or declining the dialog decides nothing: some clients do that with nobody there."""
    handle, key, question, dialog = _open(given)
    if dialog.name != shown:
        raise CrewError("what the user was shown has changed since, so nothing was decided; call `decide` again")
    filled = (reply.content or {}) if reply.action == "accept" else {}
    if (decision := filled.get("decision")) not in ("approve", "reject"):
        return undecided(dialog, "the user has not decided")
    feedback = str(filled.get("feedback") or "") if question.takes_reply else ""
    control.answer(handle.record, key, question, decision == "approve", feedback)
    return runs.go_on(handle, dialog=True)
