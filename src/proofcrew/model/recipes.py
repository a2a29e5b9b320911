"""A recipe: the stages of a run, in order."""

from msgspec import Struct

# Each kind of stage, with the roles that it casts; a stage's own `role` replaces the first.
KINDS: dict[str, tuple[str, ...]] = {
    "route": ("router", "explore", "librarian", "oracle"),
    "interview": ("interviewer",),
    "brainstorm": ("consultant", "architect", "oracle"),
    "council": ("lead", "consultant"),
    "architecture": ("architect",),
    "research": ("oracle", "explore", "librarian"),
    "plan": ("planner", "gap-analyst"),
    "plan-review": ("critic",),
    "checkpoint": (),
    "execute": ("executor",),
    "test": ("test-engineer",),
    "verify": ("verifier", "reviewer", "analyst"),
    "review": ("reviewer", "security-reviewer"),
    "simplify": ("simplifier",),
    "document": ("doc-writer",),
    "retrospective": ("analyst",),
    "role": (),
    "shell": (),
    "scout": ("scout",),
    "pr": (),
}
_CHANGING = ("execute", "test", "simplify", "document", "shell")


class Stage(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: str
    role: str = ""
    prompt: str = ""  # added to what the stage's agents are told
    command: str = ""  # of a shell stage
    writes: bool = False  # of a role stage: whether its role does

    @property
    def roles(self) -> tuple[str, ...]:
        return (self.role, *KINDS[self.kind][1:]) if self.role else KINDS[self.kind]

    @property
    def changes_code(self) -> bool:
        return self.writes or self.kind in _CHANGING


class Recipe(Struct, frozen=True, omit_defaults=True):
    name: str
    stages: list[Stage]
    description: str = ""
    aliases: list[str] = []
    fail_first: bool = False  # some test must fail on the base's code and pass on the result
    strict: bool = False  # no expectation may change
    skips: list[str] = []  # what this recipe leaves out, recorded in a commit trailer
    needs_plan: bool = False
    source: str = ""

    @property
    def changes_code(self) -> bool:
        return any(stage.changes_code for stage in self.stages)

    def has(self, kind: str) -> bool:
        return any(stage.kind == kind for stage in self.stages)
