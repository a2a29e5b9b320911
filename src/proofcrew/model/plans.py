"""A plan: a graph of tasks, with what the gate should know beforehand."""

import re
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

MAX_TASKS = 2000
LONGEST_REQUEST = 200_000  # characters, of a request or a goal
_ID = re.compile(r"\w+([.-]\w+)*")


class Task(Struct, frozen=True, omit_defaults=True):
    id: str
    goal: str
    role: str = "executor"
    needs: list[str] = []
    check: str = ""  # a shell command, in addition to the project's checks
    must_pass: list[str] = []  # tests that are red today, and this task's to fix
    may_change_tests: list[str] = []
    may_touch: list[str] = []  # protected paths
    size: int = 1  # relative effort, for finding the longest path


class Plan(Struct, frozen=True, omit_defaults=True):
    tasks: list[Task]
    criteria: list[str] = []  # acceptance criteria
    known_failures: list[str] = []
    may_change_tests: list[str] = []
    may_touch: list[str] = []
    body: str = ""  # context and risks, as Markdown

    def __post_init__(self) -> None:
        if not 0 < len(self.tasks) <= MAX_TASKS:
            raise ValueError(f"a plan has 1 to {MAX_TASKS} tasks, not {len(self.tasks)}; add tasks or split the plan")
        seen: set[str] = set()
        for task in self.tasks:
            if not _ID.fullmatch(task.id) or len(task.id) > 60:
                raise ValueError(f"task id {task.id!r} is not usable; use up to 60 letters, digits, '-', '_' or '.'")
            if task.id.casefold() in seen:
                raise ValueError(f"two tasks have the id {task.id!r}; rename one")
            if not task.goal.strip():
                raise ValueError(f"task {task.id!r} has an empty goal; say what it should do")
            if len(task.goal) > LONGEST_REQUEST:
                raise ValueError(f"the goal of {task.id!r} is over {LONGEST_REQUEST:,} characters; shorten it")
            seen.add(task.id.casefold())
        ids = {task.id for task in self.tasks}
        for task in self.tasks:
            if missing := [need for need in task.needs if need not in ids]:
                raise ValueError(f"task {task.id!r} needs {missing[0]!r}, which is not in the plan; add or correct it")
        self.order()

    def order(self) -> list[str]:
        """Task ids, each after those it needs."""
        try:
            return list(TopologicalSorter({task.id: task.needs for task in self.tasks}).static_order())
        except CycleError as error:
            raise ValueError(f"the tasks form a cycle ({' -> '.join(error.args[1])}); remove one `needs`") from None
