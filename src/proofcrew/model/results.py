"""What agents answer, where the engine acts on it. A `ValueError` in `__post_init__` is sent back to be mended."""

from typing import Literal

from msgspec import Struct

from proofcrew.model.plans import Plan


class Work(Struct, frozen=True):
    """From a role that writes. A writer that ends in plain text has said `done`, with that text as its summary."""

    status: Literal["done", "blocked"]
    summary: str = ""


class Draft(Struct, frozen=True):
    """From the planner."""

    status: Literal["done", "blocked"] = "done"
    summary: str = ""
    plan: Plan | None = None

    def __post_init__(self) -> None:
        if self.status == "done" and self.plan is None:
            raise ValueError("`plan` is required unless the status is `blocked`")


class Objection(Struct, frozen=True):
    priority: Literal["P0", "P1", "P2", "P3"]
    problem: str
    remedy: str = ""


class PlanReview(Struct, frozen=True):
    verdict: Literal["approved", "needs_revision", "blocked"]
    premortem: str
    findings: list[Objection] = []


RESULTS: dict[str, type[Struct]] = {kind.__name__: kind for kind in (Work, Draft, PlanReview)}
