"""One iteration: a scout's call, and a run for each thing that it is the first to find."""

import os
import re
import signal
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from proofcrew.engines import control, notify
from proofcrew.engines.control import Handle
from proofcrew.engines.local import BY_SIGNAL, drive
from proofcrew.engines.loops.control import folder
from proofcrew.engines.loops.jobs import fixing_order, scouting_order
from proofcrew.engines.report import report
from proofcrew.engines.start import prepare
from proofcrew.git.commits import drop_refs
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import remove
from proofcrew.model.errors import CrewError
from proofcrew.model.results import Lead, Scouting
from proofcrew.model.runs import REFS
from proofcrew.model.ship_settings import LoopSettings
from proofcrew.model.text import clip, counted, headline
from proofcrew.model.untrusted import quoted
from proofcrew.process.keys import redacted
from proofcrew.process.locks import try_lock
from proofcrew.store.journal import Journal
from proofcrew.store.loops import Loop, Loops
from proofcrew.store.record import Record

MOST_NEW = 5  # findings acted on in one iteration; the rest come up again in the next
_PASSING = re.compile(  # what differs between two sightings of one problem: dates, times, ids and addresses
    r"\d{4}-\d\d-\d\d(t|\b)|\d\d?:\d\d:\d\d([.,]\d+)?z?|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b0x[0-9a-f]{6,}|\b[0-9a-f]{16,}\b"
)


class Signalled(BaseException):
    """The process was told to end while a run had the signal handlers."""


def fingerprint(text: str) -> str:
    return " ".join(re.findall(r"\w+", _PASSING.sub(" ", text[:500].casefold())))


def over_cap(loops: Loops, caps: LoopSettings) -> str:
    spent = loops.spent()
    if spent.calls >= caps.daily_calls:
        return f"at the daily cap of {counted(caps.daily_calls, 'call')}; it waits, or raise `daily_calls` under [loop]"
    if spent.cost_usd >= caps.daily_budget:
        return f"at the daily cap of ${caps.daily_budget:g}; it waits, or raise `daily_budget` under [loop]"
    return ""


def _pass_on_signal(record: Record) -> None:
    if (outcome := record.outcome()) == BY_SIGNAL[signal.SIGINT]:
        raise KeyboardInterrupt
    if outcome in BY_SIGNAL.values():
        raise Signalled


class Turn:
    def __init__(self, repo: Repo, journal: Journal, loop: Loop, caps: LoopSettings, say: Callable[[str], None]):
        self._repo, self._journal, self._loops = repo, journal, Loops(journal.database)
        self._loop, self._caps, self._say = loop, caps, say

    def _cancelled(self) -> bool:
        return self._loops.get(self._loop.id).state == "cancelled"

    def _heeding(self, record: Record) -> Callable[[], None]:
        return lambda: record.request_cancel() if self._cancelled() else None

    def _scout(self) -> Scouting:
        """A run like any other, in a journal of its own that holds only the latest."""
        repo, home = self._repo, folder(self._repo, self._loop) / "latest"
        known = "\n".join(f"{seen.key}: {seen.title}" for seen in self._loops.seen()[-40:])
        handoffs = {
            "Where things are": f"You are in a clean copy of the project. Files that git does not track, such as logs,"
            f" are in the user's checkout, {repo.root}, which you can read with shell commands.",
            "Reported already; if you see one again, give the same key": known and quoted("a list", known, 5000),
        }
        spec = replace(
            prepare(repo, scouting_order(self._loop.job)).spec, id=f"loop.{self._loop.id}", handoffs=handoffs
        )
        remove(home)
        record = Journal(home).create(spec)
        try:
            drive(repo, record, self._heeding(record))
            self._loops.charge(self._loop, record.usage().cost_usd)
            _pass_on_signal(record)
            outcome = record.outcome()
        finally:
            record.database.close()
            drop_refs(repo, f"{REFS}/{spec.id}")
        if outcome is None or outcome.status != "answered":
            raise CrewError((outcome and outcome.reason) or "the scout gave no answer")
        return msgspec.json.decode(redacted(outcome.answer), type=Scouting)

    def _is_new(self, lead: Lead) -> bool:
        marks = {fingerprint(lead.key), fingerprint(lead.title)} - {""}
        dealt_with = (seen for seen in self._loops.seen() if seen.run or not self._loop.job.recipe)
        return bool(marks) and not any(marks & {seen.key, fingerprint(seen.title)} for seen in dealt_with)

    def _claim(self, lead: Lead) -> Handle | None:
        """Notes the finding before its run exists, so that no kill can lead to a second one."""
        key, title, job = fingerprint(lead.key) or fingerprint(lead.title), headline(lead.title, 200), self._loop.job
        if not job.recipe:
            self._loops.see(key, title, self._loop, "")
            return None
        finding = quoted("what it found", f"{lead.title}\n\n{lead.detail}")
        request = f"Fix what the loop found\n\nIts task was: {job.task}\n\n{finding}"
        spec = prepare(self._repo, fixing_order(job, request, title)).spec
        left = round(self._caps.daily_budget - self._loops.spent().cost_usd, 6)
        spec = replace(spec, settings=replace(spec.settings, budget=min(spec.settings.budget or left, left)))
        self._loops.see(key, title, self._loop, spec.id)
        return control.create(self._repo, spec)

    def _advance(self, handle: Handle) -> None:
        control.advance(handle, self._heeding(handle.record))
        _pass_on_signal(handle.record)
        state = report(handle.record)
        self._say("; ".join(filter(None, [f"run {state.run} is {state.status}", state.carry_forward.command])))

    def _act_on(self, lead: Lead) -> bool:
        """False if it is known, or has to be left for later."""
        while (lock := try_lock(self._repo.state / "loops" / "leads.lock")) is None:  # another loop may see it too
            time.sleep(0.05)
        try:
            held_back = self._cancelled() or (self._loop.job.recipe and over_cap(self._loops, self._caps))
            if held_back or not self._is_new(lead):
                return False
            handle = self._claim(lead)
        finally:
            os.close(lock)
        self._say(f"found: {headline(lead.title, 200)}")
        if handle:
            self._advance(handle)
        elif problem := notify.send("waiting", f"{self._repo.root.name}: a loop found {headline(lead.title, 200)}"):
            self._say(problem)
        return True

    def finish_interrupted_runs(self) -> None:
        for seen in self._loops.seen():
            record = self._journal.record(seen.run)
            if seen.loop == self._loop.id and seen.run and control.status(record, record.row()) == "interrupted":
                self._advance(Handle(self._repo, record))

    def take(self) -> None:
        loop = self._loop = self._loops.begin(self._loop)
        status, summary = "stopped", ""
        try:
            found, new = self._scout(), 0
            for lead in found.findings[:100]:
                new += new < MOST_NEW and self._act_on(lead)
            status, summary = "found" if new else "quiet", clip(found.summary.strip(), 2000)
            summary += f" ({counted(len(found.findings), 'finding')}, {new} new)" if found.findings else ""
        except CrewError as error:
            status, summary = "stopped" if self._cancelled() else "failed", str(error)
        finally:
            self._loops.end(loop, status, summary)
        self._say(f"iteration {loop.iterations}: {status}: {headline(summary, 300)}".rstrip(": "))
