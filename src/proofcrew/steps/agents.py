"""One agent call in a pooled worktree, and keeping what it wrote."""

import contextlib
import functools
import time
from collections.abc import AsyncGenerator, Callable
from pathlib import Path

from msgspec.structs import replace

from proofcrew.backends.converse import converse
from proofcrew.config.guides import load_guides, matching
from proofcrew.git.commits import commit_tree, keep, with_markers
from proofcrew.git.tampering import checkout_state, differences
from proofcrew.git.workspace import Workspace, Workspaces, in_thread
from proofcrew.model.agents import Call, Fault, Reply
from proofcrew.model.steps import Attempt, Consult
from proofcrew.model.text import headline
from proofcrew.process.keys import redacted
from proofcrew.steps.takeover import unless_taken_over
from proofcrew.store.record import Record

ACTIVITY_LINES = 2000  # kept in the log for one call


class _Reporter:
    def __init__(self, record: Record, key: str, call: Call) -> None:
        self._record, self._key, self._call = record, key, call
        self._lines, self._shown = 0, 0.0

    def __call__(self, kind: str, text: str) -> None:
        who = {"task": self._call.task, "role": self._call.role.name}
        if kind != "activity":
            return self._record.log("warning", "agent", text, **who)
        self._lines += 1
        if self._lines <= ACTIVITY_LINES:
            self._record.log("activity", "activity", headline(text, 200), **who)
        if self._lines <= ACTIVITY_LINES or time.monotonic() - self._shown > 1:
            self._shown = time.monotonic()
            self._record.show_activity(self._key, headline(text, 200))


@contextlib.asynccontextmanager
async def _watching_checkout(workspaces: Workspaces, report: _Reporter) -> AsyncGenerator[None]:
    """With no sandbox nothing stops a write to the user's checkout, so at least say when there was one."""
    before = None if workspaces.sandbox else await in_thread(checkout_state, workspaces.repo)
    yield
    if before is not None and (changed := differences(before, await in_thread(checkout_state, workspaces.repo))):
        report("warning", f"changed in your checkout while this agent ran; was it you? {', '.join(changed[:10])}")


def _with_files(request: Consult, workspace: Workspace) -> Call:
    paths = {workspace.site.scratch / name: text for name, text in request.files.items()}
    for path, text in paths.items():
        path.write_text(text, encoding="utf-8")
    notes = [f"Files named above, to read if you need them: {', '.join(map(str, paths))}"] if paths else []
    if workspace.setup_failure:
        notes.append(f"The project's set-up command fails in this worktree:\n{workspace.setup_failure}")
    return replace(request.call, prompt="\n\n".join([request.call.prompt, *notes]))


def with_guides(call: Call, task: str, root: Path, scratch: Path, report: Callable[[str, str], None]) -> Call:
    """Names the guides that suit the call. They are copied to `scratch`, which every backend lets its agent read."""
    shelf = load_guides(root)
    for problem in shelf.problems:
        report("warning", problem)
    offers: list[str] = []
    for guide in matching(shelf.guides, call.role, task):
        (path := scratch / f"guide-{guide.name}.md").write_text(guide.text, encoding="utf-8")
        offers.append(f"- {path}: {guide.header.description}")
    if not offers:
        return call
    return replace(
        call, prompt="\n".join([call.prompt, "", "Short guides, to read if they bear on your job:", *offers])
    )


def _save_transcript(record: Record, key: str, call: Call, reply: Reply) -> None:
    path = record.transcript(key)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f"# {call.role.name} ({call.route})\n\n{call.prompt}\n\n# Reply\n\n{reply.text}\n"
    path.write_text(redacted(text), encoding="utf-8", errors="replace")


def _collect(workspace: Workspace, request: Consult, reply: Reply, ref: str) -> Attempt:
    repo, tree = workspace.worktree.repo, workspace.written()
    if tree == repo.tree(request.commit):
        return Attempt(reply, time.time(), request.commit, tree)
    call = request.call
    commit = commit_tree(repo, tree, [request.commit], f"Attempt {call.attempt} at {call.task}")
    keep(repo, ref, commit)
    return Attempt(reply, time.time(), commit, tree, True, with_markers(repo, commit, request.conflicts))


async def consult(workspaces: Workspaces, record: Record, key: str, ref: str, request: Consult) -> Attempt:
    writes = request.call.role.writes
    report = _Reporter(record, key, request.call)
    async with workspaces.open(
        request.commit,
        "agent",
        tree=request.tree,
        ref=ref if writes else "",
        history=request.history,
        read_only=not writes,
    ) as workspace:
        if workspace.setup_failure and request.needs_setup:
            record.log("error", "setup", workspace.setup_failure, task=request.call.task)
            return Attempt(Reply(), time.time(), setup_failure=workspace.setup_failure)
        call = _with_files(request, workspace)
        call = with_guides(call, request.recall, workspaces.repo.root, workspace.site.scratch, report)
        record.start_call(key, call, workspaces.settings.timeouts.agent)
        site = workspace.site
        if site.sandbox and not request.history:  # the user's repository holds every attempt, and its message
            site = replace(site, sandbox=site.sandbox.with_access("hide", [workspaces.repo.common]))
        async with _watching_checkout(workspaces, report):
            agent = functools.partial(converse, call, workspaces.settings, site, report)
            reply = await unless_taken_over(record, call, site, agent)
        if gone := not site.path.is_dir():
            reply = replace(reply, data=None, fault=Fault("crash", "its worktree was deleted while it worked"))
        record.end_call(key, reply)
        _save_transcript(record, key, call, reply)
        if gone:
            return Attempt(reply, time.time(), tree=request.tree, changed=bool(request.tree))
        if writes:
            return await in_thread(_collect, workspace, request, reply, ref)
        if await in_thread(lambda: workspace.worktree.snapshot() != workspaces.repo.tree(request.commit)):
            report("warning", "wrote to its worktree though it may only read; that was thrown away")
        return Attempt(reply, time.time())
