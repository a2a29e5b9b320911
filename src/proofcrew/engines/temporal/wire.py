"""What travels through Temporal. Machines of different releases read it, so only add fields with defaults."""

from typing import Any

import msgspec
from msgspec import Struct

from proofcrew.model import steps
from proofcrew.model.evidence import Terms
from proofcrew.model.notes import Note
from proofcrew.model.runs import Outcome, Spec
from proofcrew.store.replica import Row


class Asked(Struct, frozen=True):
    """A step's request, with the name of its type."""

    kind: str
    fields: dict[str, Any]

    @staticmethod
    def of(request: steps.Request[Any]) -> "Asked":
        return Asked(type(request).__name__, msgspec.to_builtins(request))

    def request(self) -> steps.Request[Any]:
        return msgspec.convert(self.fields, getattr(steps, self.kind))


class Commission(Struct, frozen=True):
    """A run as it stood when it was lent."""

    loan: str
    spec: Spec
    round: int
    rows: list[Row]
    notes: list[Note]
    plan_file: str  # on the user's machine


class Job(Struct, frozen=True):
    """One step, for one worker."""

    loan: str
    page: int  # that the ledger had reached
    spec: Spec
    round: int
    stage: str
    key: str
    asked: Asked
    waivers: Terms  # what the user declared about files that look like credentials


class Done(Struct, frozen=True):
    result: Any
    rows: list[Row] = []  # what the step wrote to its journal and has not yet put in the ledger
    transcript: str = ""


class Ending(Struct, frozen=True):
    outcome: Outcome | None  # None if the next step is one that only the user's machine may take
    answered: list[str] = []  # the keys of the answers that the conductor had by then


class Batch(Struct, frozen=True, omit_defaults=True):
    """One entry of the ledger."""

    id: str
    term: int = 0  # of the conductor that wrote it; 0 if another did
    rows: list[Row] = []
    errands: list[Asked] = []  # steps that the user's machine does as well, for its own notes, plan file and branch
    transcripts: dict[str, str] = {}
    dispatched: list[str] = []  # the keys of steps that are about to start
    ending: Ending | None = None
