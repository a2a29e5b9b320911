"""The contract between the engine and every backend."""

from typing import Any, Literal

from msgspec import Struct

from proofcrew.model.roles import Role
from proofcrew.model.settings import Route


class Usage(Struct, frozen=True):
    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0  # reasoning included
    cost_usd: float | None = None  # None is unknown, which is not the same as free

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        known = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            sum(known) if known else None,
        )


FaultKind = Literal[
    "missing",  # the program cannot be started
    "login",
    "model",  # the CLI or its vendor does not know the model
    "rate_limit",
    "quota",
    "overload",
    "context",  # the prompt is too long
    "stall",  # silent past the idle deadline
    "deadline",
    "invalid",  # no valid result, even after being asked to mend it
    "crash",  # any other failure
]


class Fault(Struct, frozen=True):
    """Why a call gave no answer, classed from the CLI's own events."""

    kind: FaultKind
    message: str  # one line; for `missing`, `login` and `model` it ends with the remedy
    resets_at: float | None = None  # Unix time, when a limit says when it lifts


class Call(Struct, frozen=True):
    """One request to one agent."""

    role: Role
    route: Route
    prompt: str
    result: str = ""  # a name in `results.RESULTS`; empty for free text
    run: str = ""
    task: str = ""
    attempt: int = 1
    conversation: str = ""  # continue this one
    attachments: list[str] = []  # absolute paths of images, PDFs or text files


class Reply(Struct, frozen=True):
    text: str = ""
    data: dict[str, Any] | None = None  # the validated result, when one was asked for and there is no fault
    conversation: str = ""
    usage: Usage = Usage()
    fault: Fault | None = None


class Offer(Struct, frozen=True):
    """What routing needs to know about a backend."""

    name: str
    kind: str
    vendor: str
    installed: bool
    defaults: dict[str, Route]  # by category
