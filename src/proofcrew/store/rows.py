"""What the journal gives back."""

from msgspec import Struct

from proofcrew.model.agents import Usage
from proofcrew.model.steps import Level


class RunRow(Struct, frozen=True):
    id: str
    title: str
    recipe: str
    created: float
    updated: float
    status: str  # as last written; whether a `running` run has a driver is for its lock to say
    stage: str
    round: int  # goes up when a failed run is resumed
    cancel: bool


class TaskRow(Struct, frozen=True):
    id: str
    goal: str
    role: str
    needs: list[str]
    status: str
    attempts: int
    detail: str
    started: float | None
    updated: float | None


class CallRow(Struct, frozen=True):
    key: str
    task: str
    role: str
    attempt: int
    backend: str
    model: str
    started: float
    ended: float | None
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost_usd: float | None
    fault: str | None
    activity: str

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.cached_tokens, self.output_tokens, self.cost_usd)


class Event(Struct, frozen=True):
    number: int
    at: float
    level: Level
    kind: str
    stage: str
    task: str
    role: str
    text: str
