"""What the stages of one run share. All of it is rebuilt by replay."""

import asyncio
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from proofcrew.flow.context import Context
from proofcrew.flow.slots import Slots
from proofcrew.model.evidence import Baseline, Evidence, Terms
from proofcrew.model.plans import Plan, Task
from proofcrew.model.recipes import Recipe
from proofcrew.model.results import Signals
from proofcrew.model.runs import Remark, Spec, Status
from proofcrew.model.settings import Route
from proofcrew.model.steps import Announce, Level, Remember
from proofcrew.model.untrusted import unquoted

T = TypeVar("T")


class Halt(Exception):
    """The run cannot go on."""

    def __init__(self, reason: str, evidence: Evidence | None = None, status: Status = "failed") -> None:
        super().__init__(reason)
        self.reason, self.evidence = reason, evidence
        self.status: Status = status


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results in order. If one raises, the others are ended first."""
    tasks = [asyncio.create_task(one) for one in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await dismiss(tasks)


async def dismiss(tasks: "Iterable[asyncio.Task[Any]]") -> None:
    running = list(tasks)
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)


@dataclass
class Run:
    ctx: Context
    spec: Spec
    round: int  # goes up each time the user resumes after a failure
    recipe: Recipe
    head: str  # the work so far
    slots: Slots
    plan: Plan | None
    plan_file: str = ""
    signals: Signals | None = None
    baseline: "asyncio.Task[Baseline] | None" = None
    excused: "asyncio.Task[list[str]] | None" = None  # red tests that the user says are not part of the work
    evidence: Evidence | None = None  # of the last final gate that passed
    done: list[Task] = field(default_factory=list[Task])
    names: list[str] = field(default_factory=list[str])  # of every task so far
    approved: list[str] = field(default_factory=list[str])
    summaries: dict[str, str] = field(default_factory=dict[str, str])  # by task, in its author's words
    handoffs: dict[str, str] = field(default_factory=dict[str, str])  # from earlier stages, by title
    criteria: list[str] = field(default_factory=list[str])  # frozen for review
    authors: list[Route] = field(default_factory=list[Route])
    remarks: list[Remark] = field(default_factory=list[Remark])
    answer: str = ""
    clock: float = 0  # when the latest agent call ended
    unpriced: list[Route] = field(default_factory=list[Route])
    limited: dict[Route, float] = field(default_factory=dict[Route, float])  # until when

    async def remember(self, key: str, value: T, kind: type[T]) -> T:
        return msgspec.convert(await self.ctx.step(key, Remember(msgspec.to_builtins(value))), kind)

    async def say(self, key: str, kind: str, text: str, level: Level = "info", task: str = "") -> None:
        await self.ctx.step(key, Announce(kind, text, level, task))

    async def remark(self, key: str, source: str, text: str, level: Level = "warning") -> None:
        """Says it now, and again in the closing report."""
        self.remarks.append(Remark(source, text))
        await self.say(key, "remark", f"{source}: {text}", level)

    async def renewed(self, key: str) -> bool:
        """Whether the user has resumed the run since it first came to this failure."""
        return self.round > await self.remember(key, self.round, int)

    def terms(self, tasks: list[Task], approved: Iterable[str] = (), excused: Iterable[str] = ()) -> Terms:
        """What a change made by `tasks` is judged on."""
        settings = self.spec.settings
        plans = [self.plan] if self.plan else []
        declared = [settings, *plans, *tasks]
        own_checks = {f"task:{task.id}": task.check for task in tasks if task.check}
        return Terms(
            checks={} if self.spec.unchecked else settings.checks | own_checks,
            must_pass=[] if self.spec.unchecked else [test for task in tasks for test in task.must_pass],
            known_failures=[*(test for source in (settings, *plans) for test in source.known_failures), *excused],
            may_change_tests=[test for source in declared for test in source.may_change_tests],
            may_touch=[path for source in declared for path in source.may_touch],
            approved=[*self.approved, *approved],
            brief=unquoted("\n".join([self.spec.request, *(one.body for one in plans), *(t.goal for t in tasks)])),
        )

    async def final_terms(self, tasks: Iterable[Task] = (), approved: Iterable[str] = ()) -> Terms:
        """What the whole run is judged on, once `tasks` have merged too."""
        excused = await asyncio.shield(self.excused) if self.excused else []
        return self.terms([*self.done, *tasks], approved, excused)
