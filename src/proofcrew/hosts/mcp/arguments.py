"""The tools as a model sees them: one record each, whose docstring is its description.

No field waives the gate, passes a checkpoint, publishes, or chooses a backend, a check or the base that supplies the
checks. A field that is not listed here is refused.
"""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from proofcrew.config.files import validate
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.notes import NoteKind

LONGEST_WAIT = 45  # seconds; hosts give up on a tool after 60
RunName = Annotated[str, Meta(description="Default: the latest run.")]
Limit = Annotated[int, Meta(ge=1, le=100)]


def as_path(text: str) -> Path:
    if "\0" in text:
        raise CrewError(f"{text!r} is not a path; give one without a NUL")
    return Path(os.path.expanduser(text))


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    folder: Annotated[str, Meta(description="The project's absolute path.")]

    @property
    def path(self) -> Path:
        """The server's own working folder is the host's, so it stands for no project."""
        path = as_path(self.folder)
        if not path.is_absolute() or not path.is_dir():
            raise CrewError(f"{self.folder!r} is not the absolute path of a folder; give the project's")
        return path.resolve()


class Run(Arguments, frozen=True):
    """Have a crew of coding agents take a request to a branch on which the project's checks are proved to pass.
    It starts from HEAD, leaves the checkout alone and returns at once; then call `wait`."""

    request: Annotated[str, Meta(description="In full: the agents do not see this conversation.")] = ""
    recipe: Annotated[
        str,
        Meta(description="Default: a router picks. Or quick, fix, ultrawork, bugfix, plan, review, research, ..."),
    ] = ""
    plan: Annotated[str, Meta(description="A plan file to carry out, such as a run's `plan_file`.")] = ""


class Status(Arguments, frozen=True):
    """List the project's latest runs, or say where one stands."""

    run: Annotated[str, Meta(description="A run, check or ask.")] = ""


class Wait(Arguments, frozen=True):
    """Wait for a run, check or ask to end or need the user, and give its result. Repeat while it is `running`."""

    run: RunName = ""
    seconds: Annotated[float, Meta(ge=0, description=f"At most {LONGEST_WAIT}.")] = LONGEST_WAIT


class Answer(Arguments, frozen=True):
    """Pass on the user's words to a waiting run: a reply to questions, or feedback on a plan or a finding.
    This never approves anything."""

    text: str
    run: RunName = ""
    task: Annotated[str, Meta(description="If several are waiting.")] = ""


class Decide(Arguments, frozen=True):
    """Put what a run is waiting on to the user, in a dialog that only they can answer."""

    run: RunName = ""
    task: Annotated[str, Meta(description="If several are waiting.")] = ""


class Resume(Arguments, frozen=True):
    """Go on with a run that was interrupted, failed or met a usage limit."""

    run: RunName = ""


class Cancel(Arguments, frozen=True):
    """Stop a run, check or ask for good. A run's work is kept."""

    run: str


class Check(Arguments, frozen=True):
    """Put the current branch, with uncommitted work, through crew's gate: do the checks pass, with no test weakened?
    It uses no model. If it is still `running`, call `wait`."""

    probe: Annotated[bool, Meta(description="Also find changed lines that no test guards.")] = False


class Ask(Arguments, frozen=True):
    """Put one question to a role that only reads. If it is still `running`, call `wait`."""

    role: Annotated[str, Meta(description="oracle, explore, librarian, architect, reviewer, ...")]
    text: str
    conversation: Annotated[str, Meta(description="From an earlier answer, to go on with it.")] = ""


class Notes(Arguments, frozen=True):
    """Add a note for the project's later runs or, with no text, list the latest."""

    text: str = ""
    kind: NoteKind = "learnings"


class Recall(Arguments, frozen=True):
    """Search the project's notes, decisions, plans and hand-offs."""

    query: str
    limit: Limit = 10


TOOLS: dict[str, type[Arguments]] = {kind.__name__.lower(): kind for kind in Arguments.__subclasses__()}
READ_ONLY = (Status, Wait, Recall)


def description(kind: type[Arguments]) -> str:
    return " ".join((kind.__doc__ or "").split())


def input_schema(kind: type[Arguments]) -> dict[str, Any]:
    """Flat, with a type on every field, which is all that some vendors' APIs accept."""
    (schema,) = msgspec.json.schema(kind)["$defs"].values()
    fields = {
        name: {"type": "string"} | {key: value for key, value in field.items() if value != ""}
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": fields, "required": schema["required"], "additionalProperties": False}


def parse(tool: str, given: dict[str, Any]) -> Arguments:
    """Some models send null for a field that they mean to leave out."""
    if tool not in TOOLS:
        raise unknown("tool", tool, TOOLS)
    return validate({name: value for name, value in given.items() if value is not None}, TOOLS[tool], tool)
