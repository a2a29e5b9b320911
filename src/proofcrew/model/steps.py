"""What run logic may ask of an engine, and what it gets back. Results are stored, so only add fields with defaults."""

from typing import Any, Generic, Literal, TypeVar, get_args

from msgspec import Struct

from proofcrew.model.agents import Call, Reply, Usage
from proofcrew.model.evidence import Baseline, Claim, Evidence
from proofcrew.model.notes import Note
from proofcrew.model.plans import Plan, Task
from proofcrew.model.runs import Outcome
from proofcrew.model.shipping import Publication

R = TypeVar("R")
Level = Literal["activity", "info", "warning", "error", "critical"]
TaskStatus = Literal["pending", "running", "checking", "merging", "waiting", "done", "failed", "skipped", "dropped"]


class Request(Struct, Generic[R], frozen=True):
    """A step whose result is an R."""


def result_type(request: Request[R]) -> type[R]:
    return get_args(vars(type(request))["__orig_bases__"][0])[0]


class Remember(Request[Any], frozen=True):
    """Gives back `value`, or on replay the value that it first had. This is how a race is recorded."""

    value: Any


class Pause(Request[None], frozen=True):
    seconds: float = 0
    until: float = 0  # Unix time


class Tally(Request[Usage], frozen=True):
    """What the run has spent so far."""


class Announce(Request[None], frozen=True):
    """Tells whoever is watching. With a `status`, it is also that task's new state."""

    kind: str
    text: str
    level: Level = "info"
    task: str = ""
    status: TaskStatus | None = None
    attempts: int = 0
    role: str = ""


class Enlist(Request[None], frozen=True):
    """Shows these tasks as pending."""

    tasks: list[Task]


class Keep(Request[None], frozen=True):
    notes: list[Note]


class FileIdeas(Request[None], frozen=True):
    ideas: list[str]


class Figures(Request[dict[str, str]], frozen=True):
    """How this run and recent ones went, as sections of a prompt."""


class Attempt(Struct, frozen=True):
    reply: Reply
    ended_at: float
    commit: str = ""  # of a writer: its files, on top of the commit that it was given
    tree: str = ""
    changed: bool = False
    unresolved: list[str] = []  # paths that still hold conflict markers
    setup_failure: str = ""


class Consult(Request[Attempt], frozen=True):
    """One agent call, in a worktree at `commit`."""

    call: Call
    commit: str
    tree: str = ""  # earlier work to go on from
    history: bool = True  # False gives an exported tree, with no repository
    files: dict[str, str] = {}  # long hand-offs, which the agent may read
    conflicts: list[str] = []
    needs_setup: bool = False  # if set-up fails, do not call the agent
    recall: str = ""  # give the agent the notes that bear on this


class Survey(Request[Baseline], frozen=True):
    commit: str
    checks: dict[str, str]


class Judge(Request[Evidence], frozen=True):
    claim: Claim


class Merged(Struct, frozen=True):
    commit: str  # `onto` itself if there was nothing to add; with conflicts, its files hold the markers
    tree: str
    conflicts: list[str] = []
    refusal: str = ""  # what the user's commit hooks said; `commit` then holds the work, but must not be delivered


class Merge(Request[Merged], frozen=True):
    """Puts the changes of `commit` on `onto`, as one commit that is fit to deliver."""

    onto: str
    commit: str
    message: str


class Change(Struct, frozen=True):
    paths: list[str]
    patch: str


class Diff(Request[Change], frozen=True):
    base: str
    commit: str


class SavePlan(Request[str], frozen=True):
    """Writes the plan where the user can edit it, and gives the path."""

    plan: Plan


class Ran(Struct, frozen=True):
    exit_code: int | None
    output: str
    commit: str = ""  # what it ran on or produced; empty if that is no change


class Shell(Request[Ran], frozen=True):
    """Runs a recipe's own command, and keeps what it changes."""

    commit: str
    command: str


class Reproduce(Request[Ran], frozen=True):
    """Adds one new file to `commit`, and runs `command` on the result in a clean checkout."""

    commit: str
    path: str
    content: str
    command: str


class Deliver(Request[None], frozen=True):
    branch: str
    commit: str


class Publish(Request[Publication], frozen=True):
    """Pushes the outcome's commit, and opens or updates its pull request."""

    outcome: Outcome
