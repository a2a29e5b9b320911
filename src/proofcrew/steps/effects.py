"""Carrying out each kind of request."""

import asyncio
import time
from typing import Any

from msgspec.structs import replace

from proofcrew.config.plans import render_plan
from proofcrew.gate.judge import Gate
from proofcrew.git.commits import add_file, commit_tree, keep, move_ref
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import Workspaces, in_thread, shell
from proofcrew.model import steps
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import REFS
from proofcrew.model.settings import Settings
from proofcrew.model.text import clip
from proofcrew.process import watch
from proofcrew.steps.agents import consult
from proofcrew.steps.bookkeeping import Entry, enter
from proofcrew.steps.memory import Memory
from proofcrew.steps.merges import merge
from proofcrew.store.record import Record

LONGEST_PATCH = 400_000


async def pause(request: steps.Pause) -> None:
    until = max(request.until, time.time() + request.seconds)
    while (left := until - time.time()) > 0:  # by the wall clock, which goes on while the machine sleeps
        await asyncio.sleep(min(left, 5))


def step_ref(run: str, key: str) -> str:
    """Where the commit that a step makes is kept."""
    return f"{REFS}/{run}/{key.replace('/', '-')}"


def with_notes(memory: Memory, record: Record, request: steps.Consult) -> steps.Consult:
    try:
        notes = request.recall and memory.background(request.recall, record.id)
    except CrewError as error:  # a shared file that cannot be read
        record.log("warning", "notes", str(error))
        return request
    return replace(request, call=replace(request.call, prompt=f"{notes}\n\n{request.call.prompt}".lstrip()))


class Effects:
    def __init__(self, repo: Repo, settings: Settings, record: Record, *, recalls: bool = True) -> None:
        """One that never `recalls` gets prompts that hold their notes already."""
        self._repo, self._record, self._spec, self._recalls = repo, record, record.spec(), recalls
        self._memory = Memory(repo, record.database)
        self._workspaces = Workspaces(repo, settings)
        # A new round checks afresh: the user may have mended the machine in between.
        self._gate = Gate(self._workspaces, f"{record.id}-{record.row().round}")

    def enter(self, request: Entry) -> object:
        return enter(self._record, self._memory, request)

    async def perform(self, key: str, request: steps.Request[Any]) -> object:
        ref = step_ref(self._record.id, key)
        match request:
            case steps.Consult():
                informed = with_notes(self._memory, self._record, request) if self._recalls else request
                return await consult(self._workspaces, self._record, key, ref, informed)
            case steps.Survey():
                return await self._gate.survey(request.commit, request.checks)
            case steps.Judge():
                return await self._gate.judge(request.claim)
            case steps.Merge():
                return await merge(self._workspaces, self._spec, request, ref)
            case steps.Publish():
                from proofcrew.steps.publishing import publish

                return await publish(self._repo, self._gate, self._record, request.outcome, self._spec.settings.pr)
            case steps.Shell():
                return await self._shell(request, ref)
            case steps.Reproduce():
                return await self._reproduce(request, ref)
            case steps.Pause():
                return await pause(request)
            case _:
                return await in_thread(self._on_disk, request, ref)

    def _on_disk(self, request: steps.Request[Any], ref: str) -> object:
        repo = self._repo
        match request:
            case steps.Diff():
                diff = ("diff-tree", "-r", "-M", request.base, request.commit)
                patch = repo.git(*diff, "-p").encode(errors="replace").decode()
                paths = [path.encode(errors="replace").decode() for path in repo.paths(*diff, "--name-only", "-z")]
                return steps.Change(paths, clip(patch, LONGEST_PATCH))
            case steps.SavePlan():
                (path := self._record.plan_file).write_text(render_plan(request.plan), encoding="utf-8")
                return str(path)
            case steps.Deliver():
                return move_ref(repo, f"refs/heads/{request.branch}", request.commit, None)
            case _:
                raise NotImplementedError(type(request).__name__)

    async def _shell(self, request: steps.Shell, ref: str) -> steps.Ran:
        repo, timeouts = self._repo, self._workspaces.settings.timeouts
        async with self._workspaces.open(request.commit, "agent", ref=ref) as workspace:
            done = await watch.run(shell(request.command), workspace.site, deadline=timeouts.check)
            tree = await in_thread(workspace.worktree.snapshot)
        commit = ""
        if tree != repo.tree(request.commit):
            keep(repo, ref, commit := commit_tree(repo, tree, [request.commit], request.command))
        return steps.Ran(done.code if done.ending == "exit" else None, clip(done.stdout, 20_000), commit)

    async def _reproduce(self, request: steps.Reproduce, ref: str) -> steps.Ran:
        path = request.path.removeprefix("./")
        commit = await in_thread(add_file, self._repo, request.commit, path, request.content)
        if commit is None or not request.command.strip() or "\0" in request.command:
            return steps.Ran(None, "not a new file with a command")
        keep(self._repo, ref, commit)
        result, output = await self._gate.run_command(commit, request.command)
        return steps.Ran(result.exit_code, output, commit)
