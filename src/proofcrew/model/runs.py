"""A run: what is frozen at its start, what it may ask a person, and how it ends."""

from typing import Literal

from msgspec import Struct

from proofcrew.model.evidence import Evidence, Terms
from proofcrew.model.plans import Plan
from proofcrew.model.recipes import Recipe
from proofcrew.model.results import Option
from proofcrew.model.roles import Role
from proofcrew.model.settings import Route, Settings
from proofcrew.model.shipping import Shipping

Status = Literal["verified", "answered", "unchecked", "failed", "waiting", "cancelled", "running", "interrupted"]
REFS = "refs/crew"  # under which every attempt of every run stays reachable
OWN_PLAN = "The user's own plan. Turn it into tasks, keeping its steps, order and criteria"  # a hand-off's title
NO_CHANGE = "there is no change to review; name what to compare with, as in `--base main`"
NO_CHECK = (
    "found no check that could prove the work; pass --check CMD, add [checks] to .crew/config.toml, or pass --no-check"
)


class Casting(Struct, frozen=True):
    routes: list[Route]  # in order of fallback; empty if the settings leave nobody to play the role
    stronger: list[Route] = []  # after two failed attempts


class Ready(Struct, frozen=True):
    """Work that exists already, and stands for a task's first attempt."""

    start: str
    commit: str
    tree: str
    approved: list[str]


class Spec(Struct, frozen=True):
    """Everything that a run depends on. Nothing in it changes once the run has started."""

    id: str
    title: str
    request: str  # the user's own words; empty when a plan stands for them
    recipe: Recipe
    base: str
    target: str | None  # the branch that the run started from
    settings: Settings
    roles: dict[str, Role]
    cast: dict[str, Casting]
    vendors: dict[str, str]  # by backend
    head: str = ""  # the user's HEAD; `base` is one commit on from it if uncommitted changes were included
    origin: str = ""  # where the work that has not landed begins: `base`, unless this run builds on another
    handoffs: dict[str, str] = {}
    ready: dict[str, Ready] = {}  # by task
    plan: Plan | None = None
    choices: dict[str, Recipe] = {}  # what a route stage picks from
    review_base: str = ""  # a review stage looks at the change from here to `base`
    subjects: list[str] = []  # the latest commit subjects, as examples of the project's style
    yes: bool = False
    attended: bool = False  # started by a person at a terminal
    unchecked: bool = False
    best_of: int = 1
    pick: bool = False  # the user chooses among the options of a brainstorm or a council
    shipping: Shipping = Shipping()

    @property
    def commands(self) -> list[str]:
        """Every shell command that is known at the start."""
        stages = [stage.command for recipe in (self.recipe, *self.choices.values()) for stage in recipe.stages]
        own = [task.check for task in self.plan.tasks] if self.plan else []
        return [*self.settings.checks.values(), self.settings.setup or "", *stages, *own]

    @property
    def branch(self) -> str:
        return f"crew/{self.id}"


QuestionKind = Literal["checkpoint", "finding", "blocked", "budget", "limit", "interview", "red-base", "review", "pick"]


class Question(Struct, frozen=True, omit_defaults=True):
    kind: QuestionKind
    text: str  # one line
    task: str = ""
    items: list[str] = []
    plan_file: str = ""
    evidence: Evidence | None = None
    options: list[Option] = []  # to pick from; the answer's text starts with the number of one

    @property
    def takes_reply(self) -> bool:
        """Elsewhere words alone would pass a checkpoint that has no plan, excuse red tests, or end the run."""
        someone_reads = {"checkpoint": self.plan_file, "finding": self.task}
        return self.kind in ("interview", "pick", "blocked") or bool(someone_reads.get(self.kind))


class Answer(Struct, frozen=True, omit_defaults=True):
    approved: bool
    text: str = ""
    plan: Plan | None = None  # at a checkpoint: the plan as the person left it
    budget: float | None = None
    token_budget: int | None = None


class Remark(Struct, frozen=True):
    """Something from a review that the person should read, and that did not stop the run."""

    source: str
    text: str


class Outcome(Struct, frozen=True, omit_defaults=True):
    status: Status
    reason: str | None = None
    branch: str | None = None
    commit: str | None = None
    evidence: Evidence | None = None
    terms: Terms | None = None  # on which `commit` was judged; landing judges a merge on the same
    answer: str = ""  # from a recipe that changes no code
    plan_file: str = ""
    remarks: list[Remark] = []


def budget_key(raises: int) -> str:
    """The key of the question that is asked after the budget has been raised this many times."""
    return f"budget/{raises}"


CANCELLED = Outcome("cancelled", "cancelled by the user")
CTRL_C = Outcome("cancelled", "stopped with Ctrl-C")  # the one cancellation that `resume` goes on from
