"""One task, from its first attempt until it has merged or is given up."""

from typing import Literal

import msgspec
from msgspec import Struct

from proofcrew.flow import lessons
from proofcrew.flow.briefs import commit_message, task_pack
from proofcrew.flow.calls import UNUSABLE, call
from proofcrew.flow.contest import Entry, pick
from proofcrew.flow.merging import MergeQueue, Submission
from proofcrew.flow.packs import bullets, describe_findings
from proofcrew.flow.state import Run, together
from proofcrew.model.agents import Call
from proofcrew.model.evidence import Claim, Evidence
from proofcrew.model.findings import gist
from proofcrew.model.plans import Task
from proofcrew.model.results import Work
from proofcrew.model.runs import Answer, Question
from proofcrew.model.settings import Route
from proofcrew.model.steps import Announce, Attempt, Consult, Judge, Level, Merged, TaskStatus
from proofcrew.model.text import headline

ESCALATE_AFTER = 2  # failed attempts
_UNDO = (
    "Undo this and solve the task without it. If it really is part of the task, leave the files as they are and say"
    " why; a person will then decide."
)


class Manner(Struct, frozen=True):
    """How a stage wants its tasks handled."""

    advice: str = ""
    # `optional`: work that does not pass is dropped with no question, and changing nothing is fine.
    # `disputable`: "blocked" or failure is the stage's to deal with.
    stakes: Literal["required", "disputable", "optional"] = "required"
    attempts: int = 0  # default: the setting
    best_of: int = 1
    may_idle: bool = False  # changing nothing is fine
    feedback: str = ""  # for the first attempt


class Ending(Struct, frozen=True):
    merged: bool
    reason: str = ""
    evidence: Evidence | None = None
    idle: bool = False  # it found nothing to change, and that is fine


class _Setback(Struct, frozen=True):
    reason: str  # one line, for people
    feedback: str = ""  # for the next attempt
    then: Literal["retry", "stop", "idle", "granted"] = "retry"  # `granted`: a person asked for another attempt
    kind: str = "attempt"  # what `crew stats` counts it as


def _not_committed(merged: Merged, message: str, preface: str) -> _Setback:
    if merged.refusal:
        job = f"The project's commit hooks refused it, with the subject `{headline(message, 100)}`:\n{merged.refusal}"
        reason = f"a commit hook refused it: {headline(' '.join(merged.refusal[-300:].split()), 300)}"
        return _Setback(reason, preface + job, kind="hook")
    job = f"Resolve these conflicts, keeping what both sides meant:\n{bullets(merged.conflicts)}"
    return _Setback(f"conflicts in {', '.join(merged.conflicts[:3])}", preface + job, kind="conflict")


class Worker:
    def __init__(self, run: Run, key: str, task: Task, queue: MergeQueue, priority: int, manner: Manner) -> None:
        self._run, self._stage, self._task, self._queue = run, key, task, queue
        self._priority, self._manner = priority, manner
        self._start = ""  # the commit that the work sits on
        self._tree = ""  # the work so far
        self._judged = ""  # the tree that was last turned down
        self._conflicts: list[str] = []
        self._evidence: Evidence | None = None
        self._approved: list[str] = []
        self._told = False  # about a finding that needs a person
        self._number = self._left = self._failures = self._notices = 0

    @property
    def _key(self) -> str:
        return f"{self._stage}/{self._task.id}/{self._number}"

    async def _become(self, status: TaskStatus, text: str, level: Level = "info", kind: str = "task") -> None:
        self._notices += 1
        news = Announce(kind, text, level, self._task.id, status, self._number, self._task.role)
        await self._run.ctx.step(f"{self._key}/{status}+{self._notices}", news)

    async def work(self) -> Ending:
        allowed = self._left = self._manner.attempts or self._run.spec.settings.attempts
        feedback = self._manner.feedback
        while True:
            self._number, self._left = self._number + 1, self._left - 1
            setback = await self._attempt(feedback)
            if setback is None:
                await lessons.from_success(self._run, self._key, self._task, self._evidence)
                return Ending(merged=True)
            feedback = setback.feedback or feedback
            self._failures += setback.then != "granted"
            if setback.then == "granted":
                self._left, self._judged = self._left + 1, ""
            elif setback.then == "idle":
                await self._become("done", setback.reason)
                return Ending(merged=False, idle=True)
            elif setback.then == "retry" and self._left:
                await self._become("pending", setback.reason, "warning", setback.kind)
            else:
                required = self._manner.stakes == "required"
                status, level = ("failed", "error") if required else ("dropped", "warning")
                await self._become(status, setback.reason, level, setback.kind)
                if not required or not await self._run.renewed(f"{self._key}/spent"):
                    return Ending(False, setback.reason, self._evidence)
                self._left, self._judged = allowed, ""

    async def _write(self, feedback: str, entrant: int) -> tuple[Attempt, Route]:
        run, task = self._run, self._task
        casting = run.spec.cast[task.role]
        stronger = casting.stronger if self._failures >= ESCALATE_AFTER else []
        routes = list(dict.fromkeys([*stronger, *casting.routes]))
        turn = entrant % max(len(routes), 1)
        async with run.slots.hold(self._priority):
            self._start = self._start or await run.remember(f"{self._key}/start", run.head, str)
            if not entrant:
                await self._become("running", f"attempt {self._number}" + (", on a stronger model" if stronger else ""))
            told = task_pack(run, task, feedback, self._manner.advice)
            request = Consult(
                Call(run.spec.roles[task.role], Route(), told.prompt, "Work", run.spec.id, task.id, self._number),
                self._start,
                self._tree,
                files=told.files,
                conflicts=self._conflicts,
                needs_setup=self._start == run.spec.base and not self._tree,
                recall=f"{task.goal}\n{run.spec.request}",
            )
            return await call(run, f"{self._key}/agent+{entrant + 1}", request, routes[turn:] + routes[:turn])

    async def _judge(self, key: str, commit: str) -> Evidence:
        terms = self._run.terms([self._task], self._approved)
        claim = Claim(self._start, commit, terms, final=False, strict=self._run.recipe.strict)
        return await self._run.ctx.step(key, Judge(claim))

    async def _race(self, feedback: str) -> tuple[Attempt, Route]:
        async def enter(entrant: int) -> Entry:
            attempt, route = await self._write(feedback, entrant)
            finished = attempt.changed and (attempt.reply.data or {}).get("status") == "done"
            evidence = await self._judge(f"{self._key}/heat+{entrant + 1}", attempt.commit) if finished else None
            return Entry(attempt, route, evidence)

        entries = await together(map(enter, range(self._manner.best_of)))
        winner = await pick(self._run, self._key, self._task, self._start, entries)
        return winner.attempt, winner.route

    async def _attempt(self, feedback: str) -> _Setback | None:
        if self._number == 1 and (ready := self._run.spec.ready.get(self._task.id)):
            self._start, self._tree, self._approved = ready.start, ready.tree, list(ready.approved)
            self._run.summaries[self._task.id] = headline(self._task.goal)
            return await self._prove(ready.commit, commit_message(self._run, self._task, Work("done")))
        races = self._manner.best_of > 1 and self._number == 1
        attempt, route = await (self._race(feedback) if races else self._write(feedback, 0))
        if attempt.setup_failure:
            command = self._run.spec.settings.setup
            return _Setback(
                f"`{command}` failed before any change; see `crew logs`; if `setup` is wrong, start a new run",
                then="stop",
            )
        self._tree = attempt.tree if attempt.changed else ""
        if fault := attempt.reply.fault:
            again = f"It ended early: {fault.message}\n\n{feedback if self._number == 1 else ''}"
            return _Setback(fault.message, again, "stop" if fault.kind in UNUSABLE else "retry", fault.kind)
        work = msgspec.convert(attempt.reply.data, Work)
        self._run.summaries[self._task.id] = work.summary or headline(self._task.goal)
        await lessons.from_work(self._run, self._key, self._task, work)
        if work.status == "blocked":
            return await self._blocked(work.summary or "no reason was given")
        if not attempt.changed and (self._manner.may_idle or self._manner.stakes == "optional"):
            return _Setback("nothing needed changing", then="idle")
        if setback := self._unfit(attempt):
            return setback
        self._run.authors.append(route)
        return await self._prove(attempt.commit, commit_message(self._run, self._task, work))

    def _unfit(self, attempt: Attempt) -> _Setback | None:
        """Why this attempt is not worth checking."""
        repeated, self._judged = attempt.tree == self._judged, attempt.tree
        self._conflicts = attempt.unresolved
        then = "stop" if repeated else "retry"
        if not attempt.changed:
            return _Setback(
                "nothing was changed", "It changed no file. Do the task, or answer `blocked`.", then, "idle"
            )
        if attempt.unresolved:
            return _Setback("conflicts are unresolved", f"Markers remain in:\n{bullets(attempt.unresolved)}", then)
        if repeated and self._evidence and self._evidence.verdict == "failed":
            return _Setback(f"stalemate, the same files twice running: {gist(self._evidence)}", "", "stop", "stalemate")
        return None

    async def _ask(self, question: Question) -> Answer:
        await self._become("waiting", "needs you")
        return await self._run.ctx.wait_for_person(f"{self._key}/{question.kind}+{self._notices}", question)

    async def _blocked(self, why: str) -> _Setback:
        reason = f"blocked: {headline(why, 500)}"
        if self._manner.stakes != "required":
            return _Setback(f"blocked: {why}", then="stop")
        answer = await self._ask(Question("blocked", reason, self._task.id, [why] if why not in reason else []))
        if not answer.approved and not answer.text:
            return _Setback(reason, then="stop")
        reply = answer.text or "The obstacle is gone. Try again."
        return _Setback(reason, f"It answered `blocked`: {why}\n\nThe user replies: {reply}", "granted")

    async def _prove(self, commit: str, message: str) -> _Setback | None:
        """Through the task's own gate and the merge queue, and through both again after each approval."""
        while True:
            await self._become("checking", "running the checks")
            self._queue.expect(self._task.id)
            try:
                evidence = await self._judge(f"{self._key}/gate+{self._notices}", commit)
            finally:
                self._queue.stop_expecting(self._task.id)
            together_with = ""
            if evidence.verdict == "passed":
                await self._become(
                    "merging", "checks passed" if all(c.ok for c in evidence.checks) else "no regression"
                )
                seconds = max((check.seconds for check in evidence.checks), default=0)
                submission = Submission(self._task, self._start, commit, message, list(self._approved), seconds)
                if (bounce := await self._queue.submit(submission)) is None:
                    await self._become("done", headline(self._run.summaries[self._task.id]))
                    return None
                if bounce.onto != self._start:
                    together_with = "It passed alone. Other tasks' work has now been merged into your worktree.\n\n"
                self._start, commit = bounce.onto, bounce.merged.commit
                self._tree = self._judged = bounce.merged.tree
                self._conflicts = bounce.merged.conflicts
                if bounce.evidence is None:
                    self._evidence = None
                    return _not_committed(bounce.merged, message, together_with)
                evidence = bounce.evidence
            if setback := await self._answer_for(evidence, together_with + describe_findings(evidence)):
                return setback

    async def _answer_for(self, evidence: Evidence, feedback: str) -> _Setback | None:
        """None if a person accepts the findings."""
        reason, asks = gist(evidence), evidence.at("ask")
        kind = f"gate:{(evidence.at('fail') or asks)[0].kind}"
        if self._evidence is None:  # the first mistake is the instructive one
            await lessons.from_setback(self._run, self._key, self._task, evidence)
        self._evidence = evidence
        if evidence.verdict == "failed":
            return _Setback(reason, feedback, kind=kind)
        if self._left and not self._told and not all(finding.blameless for finding in asks):
            self._told = True
            return _Setback(reason, f"{feedback}\n\n{_UNDO}", kind=kind)
        if self._manner.stakes == "optional":
            return _Setback(reason, "", "stop", kind)
        answer = await self._ask(Question("finding", reason, self._task.id, evidence=evidence))
        if answer.approved:
            self._approved += [finding.fingerprint for finding in asks]
            return None
        if not answer.text:
            return _Setback(f"rejected: {reason}", f"{feedback}\n\nThe user rejected this.", "stop")
        return _Setback(reason, f"{feedback}\n\nThe user rejected this, saying: {answer.text}", "granted")
