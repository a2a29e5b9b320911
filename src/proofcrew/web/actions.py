"""What the page's buttons do. Each goes through the same functions as its command."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from proofcrew.engines import control
from proofcrew.engines.control import Handle
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Question

Verb = Literal["approve", "reply", "reject"]


class Prompt(Struct, frozen=True):
    """How the page puts one kind of question. The first button is the main one."""

    heading: str
    buttons: dict[Verb, str]
    field: str = ""  # the label of its text field, if it has one


_PROMPTS = {
    "checkpoint": Prompt(
        "Checkpoint",
        {"approve": "Approve", "reply": "Request changes", "reject": "Reject and stop"},
        "Feedback, if you want changes",
    ),
    "finding": Prompt(
        "The gate needs your decision",
        {"approve": "Accept this change", "reply": "Send it back", "reject": "Reject and stop"},
        "What to do instead, if you send it back",
    ),
    "blocked": Prompt(
        "An agent is blocked", {"reply": "Reply", "approve": "Go on as it is", "reject": "Give up"}, "Your reply"
    ),
    "interview": Prompt("A few questions", {"reply": "Reply", "approve": "Go on without replying"}, "Your answers"),
    "pick": Prompt(
        "The crew has weighed several ways",
        {"reply": "Do it my way", "approve": "Leave it to the crew"},
        "A comment to go with your choice, or a way of your own",
    ),
    "review": Prompt("A review is unresolved", {"approve": "Accept the work as it is", "reject": "Stop"}),
    "budget": Prompt("The budget is spent", {"approve": "Allow as much again", "reject": "Stop"}),
    "limit": Prompt("A usage limit", {"approve": "Try again", "reject": "Stop"}),
    "red-base": Prompt("Already red", {"approve": "They must pass in the end", "reject": "They may stay red"}),
}
_PLAIN = Prompt("The run needs your decision", {"approve": "Accept", "reject": "Reject and stop"})


def prompt_for(question: Question) -> Prompt:
    if question.kind == "finding" and not question.task:  # there is no agent to send it back to
        return _PLAIN
    return _PROMPTS.get(question.kind, _PLAIN)


class Respond(Struct, frozen=True, tag="answer", tag_field="action", forbid_unknown_fields=True):
    key: str  # of the question that the page showed
    verb: Verb = "approve"
    text: str = ""
    option: int | None = None
    seen: str = ""  # the `plan_digest` that the page showed


class Resume(Struct, frozen=True, tag="resume", tag_field="action", forbid_unknown_fields=True):
    budget: Annotated[float, Meta(gt=0, le=1e9)] | None = None


class Cancel(Struct, frozen=True, tag="cancel", tag_field="action", forbid_unknown_fields=True):
    pass


Action = Respond | Resume | Cancel


def plan_digest(question: Question) -> str:
    file = Path(question.plan_file)
    return hashlib.sha256(file.read_bytes()).hexdigest() if question.plan_file and file.is_file() else ""


def _respond(handle: Handle, action: Respond) -> None:
    if (question := control.open_questions(handle.record).get(action.key)) is None:
        raise CrewError("that question is no longer open; look at what the run is waiting for now")
    if action.seen and action.seen != plan_digest(question):
        raise CrewError("the plan has been edited since this page showed it; reload, and look at it again")
    text = "" if action.verb == "reject" else action.text.strip()  # with feedback it would be a reply
    if action.verb == "reply" and not text:
        raise CrewError("there is nothing to send; write your reply in the field first")
    if action.option is not None:
        if not 1 <= action.option <= len(question.options):
            raise CrewError(f"there is no option {action.option}; choose one of the cards")
        text = f"{action.option} {text}"
    control.answer(handle.record, action.key, question, action.verb == "approve", text)


def perform(handle: Handle, action: Action) -> None:
    match action:
        case Cancel():
            control.cancel(handle)
            return
        case Resume():
            control.renew(handle.record, action.budget, None)
        case Respond():
            _respond(handle, action)
    control.detach(handle)
