"""What agents answer, where the engine acts on it. A `ValueError` in `__post_init__` is sent back to be mended."""

from typing import Literal

from msgspec import Struct

from proofcrew.model.notes import Jotting
from proofcrew.model.plans import Plan


class Work(Struct, frozen=True):
    """From a role that writes. A writer that ends in plain text has said `done`, with that text as its summary."""

    status: Literal["done", "blocked"]
    summary: str = ""
    subject: str = ""  # for the commit
    notes: list[Jotting] = []  # for later runs


class Draft(Struct, frozen=True):
    """From the planner."""

    status: Literal["done", "blocked"] = "done"
    summary: str = ""
    plan: Plan | None = None

    def __post_init__(self) -> None:
        if self.status == "done" and self.plan is None:
            raise ValueError("`plan` is required unless the status is `blocked`")
        if plan := self.plan:  # nobody may see this plan before it runs, so it cannot waive the gate wholesale
            waivers = [name for part in (plan, *plan.tasks) for name in (*part.may_change_tests, *part.may_touch)]
            for name in (*waivers, *plan.known_failures):
                if "*" in name or "?" in name or name.endswith("/") or not name.strip("./ "):
                    raise ValueError(f"{name!r} waives too much; name each test or file exactly")


class Objection(Struct, frozen=True):
    priority: Literal["P0", "P1", "P2", "P3"]
    problem: str
    remedy: str = ""


class PlanReview(Struct, frozen=True):
    verdict: Literal["approved", "needs_revision", "blocked"]
    premortem: str
    findings: list[Objection] = []


class Signals(Struct, frozen=True):
    """From the router."""

    recipe: Literal["quick", "trivial", "emergency", "fix", "doc", "research"]
    reason: str
    explore: bool = False
    librarian: bool = False
    oracle: bool = False
    interface: bool = False
    security: bool = False


class Enquiry(Struct, frozen=True):
    """From the interviewer. No questions means that the request is clear."""

    questions: list[str]
    brief: str = ""


class Option(Struct, frozen=True):
    title: str
    summary: str
    pros: list[str] = []
    cons: list[str] = []
    diagram: list[str] = []  # links, each as `from -> to` or `from -> to: label`
    mockup: str = ""  # static HTML with inline CSS, for an option that is about an interface


class Ideas(Struct, frozen=True):
    options: list[Option]


class Decision(Struct, frozen=True):
    decision: str
    reasons: str = ""
    settled: bool = True
    options: list[Option] = []  # those that were weighed, the chosen one first


class Specification(Struct, frozen=True):
    text: str
    criteria: list[str] = []


class Reproduction(Struct, frozen=True):
    path: str
    content: str
    command: str


class Defect(Struct, frozen=True):
    problem: str
    criterion: int | None = None  # the number of the acceptance criterion that is not met
    reproduction: Reproduction | None = None


class Review(Struct, frozen=True):
    findings: list[Defect]
    summary: str = ""


class Ruling(Struct, frozen=True):
    upheld: bool
    reason: str


class Pick(Struct, frozen=True):
    choice: int
    reason: str = ""


class Lessons(Struct, frozen=True):
    lessons: list[Jotting]


class Lead(Struct, frozen=True):
    """Something that needs work."""

    title: str
    key: str = ""  # the same each time that this problem is seen; default: the title
    detail: str = ""


class Scouting(Struct, frozen=True):
    """From one iteration of a loop."""

    status: Literal["done", "blocked"]
    summary: str = ""
    findings: list[Lead] = []


_KINDS = (Work, Draft, PlanReview, Signals, Enquiry, Ideas, Decision, Specification, Review, Ruling, Pick, Lessons)
RESULTS: dict[str, type[Struct]] = {kind.__name__: kind for kind in (*_KINDS, Scouting)}
