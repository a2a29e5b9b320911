"""Properties of the task graph and the merge queue, over random graphs, timings, faults and kills.

The world is simulated: a commit is the set of tasks whose work it holds.
"""

import asyncio
import random

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.flow.recipe import run_recipe
from proofcrew.model import steps
from proofcrew.model.agents import Reply
from proofcrew.model.evidence import Baseline, CheckResult, Evidence, Finding
from proofcrew.model.plans import Plan, Task
from proofcrew.model.recipes import Recipe, Stage
from proofcrew.model.roles import Role
from proofcrew.model.runs import Casting, Spec
from proofcrew.model.settings import Route, Settings


def work(commit):
    return set(commit.split()) - {"base"}


def commit_of(names):
    return " ".join(["base", *sorted(names)])


class World:
    def __init__(self, plan, jobs, enemies, rivals, seed):
        self.plan, self.jobs, self.enemies, self.rivals = plan, jobs, enemies, rivals
        self.chance = random.Random(seed)
        self.journal, self.agents, self.fuse, self.passed = {}, 0, None, set()

    async def step(self, key, request):
        if key not in self.journal:
            result = await self.perform(request)
            assert key not in self.journal, "two steps share a key"
            self.journal[key] = msgspec.json.encode(result)
            if self.fuse and not self.chance.randrange(12):
                self.fuse.set()
        return msgspec.json.decode(self.journal[key], type=steps.result_type(request))

    async def take_time(self):
        for _ in range(self.chance.randrange(30)):
            await asyncio.sleep(0)

    async def perform(self, request):
        if isinstance(request, steps.Consult):
            return await self.consult(request)
        if isinstance(request, steps.Judge | steps.Merge | steps.Pause):
            await self.take_time()
        match request:
            case steps.Remember():
                return request.value
            case steps.Judge():
                return self.judge(request.claim)
            case steps.Merge():
                ours, theirs = work(request.onto) - work(request.commit), work(request.commit) - work(request.onto)
                merged = commit_of(work(request.onto) | theirs)
                return steps.Merged(merged, merged, ["file"] if ours & self.rivals and theirs & self.rivals else [])
            case steps.Survey():
                return Baseline()
            case steps.Diff():
                return steps.Change(sorted(work(request.commit)), "")

    async def consult(self, request):
        task = next(task for task in self.plan.tasks if task.id == request.call.task)
        assert set(task.needs) <= work(request.commit)
        self.agents += 1
        try:
            assert self.agents <= self.jobs
            await self.take_time()
        finally:
            self.agents -= 1
        commit = commit_of(work(request.commit) | {task.id})
        return steps.Attempt(Reply(data={"status": "done"}), 0, commit, f"{commit}/{request.call.attempt}", True)

    def judge(self, claim):
        red = self.enemies and self.enemies <= work(claim.commit)
        if not red and claim.final:
            self.passed.add(claim.commit)
        findings = [Finding("check", "fail", "test", "red")] if red else []
        checks = [CheckResult("test", "test", not red, 0, 1)]
        return Evidence(claim.base, claim.commit, claim.commit, "failed" if red else "passed", checks, [], findings)

    async def run(self, kills):
        settings = Settings(jobs=self.jobs, attempts=len(self.rivals) + 2, checks={"test": "test"})
        roles, cast = {"executor": Role("executor", "", writes=True)}, {"executor": Casting([Route("fake")])}
        recipe = Recipe("quick", [Stage("execute", "execute")])
        spec = Spec("run", "", "", recipe, "base", None, settings, roles, cast, {}, plan=self.plan)
        for _ in range(kills):
            self.fuse = asyncio.Event()
            racing = [asyncio.create_task(run_recipe(self, spec, 1)), asyncio.create_task(self.fuse.wait())]
            await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
            if racing[0].done():
                racing[0].result()
            for task in racing:
                task.cancel()
            await asyncio.wait(racing)
        self.fuse = None
        outcome = await asyncio.wait_for(run_recipe(self, spec, 1), 60)
        recorded = len(self.journal)
        assert await asyncio.wait_for(run_recipe(self, spec, 1), 60) == outcome
        assert not [key for key in list(self.journal)[recorded:] if "gather" not in key and key != "base"]
        return outcome


@st.composite
def worlds(draw):
    names = [f"t{number}" for number in range(draw(st.integers(1, 9)))]
    tasks = [
        Task(name, "goal", needs=draw(st.lists(st.sampled_from(names[:position]), max_size=2)) if position else [])
        for position, name in enumerate(names)
    ]
    some = st.sets(st.sampled_from(names), max_size=3)
    return World(Plan(tasks), draw(st.integers(1, 5)), draw(st.just(set()) | some), draw(some), draw(st.integers()))


@given(worlds(), st.integers(0, 8))
def test_whatever_the_order_and_the_kills_only_proved_work_is_delivered(world, kills):
    outcome = asyncio.run(world.run(kills))
    if world.enemies:
        assert (outcome.status, outcome.commit) == ("failed", None)
    else:
        assert outcome.status == "verified"
        assert outcome.commit in world.passed
        assert work(outcome.commit) == {task.id for task in world.plan.tasks}
