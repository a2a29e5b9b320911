"""Following a pull request, and answering red CI and review comments with a bounded number of runs."""

import os
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.engines import control
from proofcrew.engines.control import Handle
from proofcrew.engines.landing import delivered
from proofcrew.engines.report import Report, report
from proofcrew.engines.shipping.issues import project_forge
from proofcrew.engines.shipping.pulls import newest, publish
from proofcrew.engines.start import refuse_nesting
from proofcrew.git import forge, reviews
from proofcrew.git.reviews import Comment, Job
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Terms
from proofcrew.model.plans import Plan, Task
from proofcrew.model.recipes import Recipe, Stage
from proofcrew.model.runs import Spec
from proofcrew.model.ship_settings import PrSettings
from proofcrew.model.text import clip, counted
from proofcrew.model.untrusted import quoted
from proofcrew.process.keys import redacted
from proofcrew.process.locks import take_lock
from proofcrew.store.shipping import fix_rounds, round_id

MOST_COMMENTS = 12  # in one round
MOST_LOGS = 5
OUTAGES = 5  # looks in a row that may fail


class Watched(Struct, frozen=True):
    report: Report  # of the last run that had a part in it
    ending: str
    exit_code: int


class _News(Struct, frozen=True):
    """Either something to mend, or the reason to stop watching."""

    red: list[Job] = []
    comments: list[Comment] = []
    ending: str = ""
    exit_code: int = 0


def _without_work(jobs: list[Job], waited: float, wishes: PrSettings) -> _News | None:
    if not jobs:
        return _News(ending="no CI reported, and no comment is unanswered") if waited >= wishes.ci_start else None
    if any(job.state == "pending" for job in jobs):
        late = _News(ending="CI has not finished; watch again later", exit_code=3)
        return late if waited >= wishes.ci_timeout else None
    if stopped := [job.name for job in jobs if job.state == "stopped"]:
        return _News(ending=f"CI was cancelled or needs a person: {', '.join(stopped[:5])}", exit_code=3)
    return _News(ending="CI is green, and no comment is unanswered")


def _fix_spec(lead: Spec, latest: Handle, number: int, request: str, comments: list[Comment]) -> Spec:
    """From the frozen spec and not from `prepare`, so that the forge has no say in what judges the fix."""
    _, outcome, commit = delivered(latest)
    terms = outcome.terms or Terms()
    settings = replace(
        lead.settings,
        checks=terms.checks,
        known_failures=terms.known_failures,
        may_change_tests=terms.may_change_tests,
        may_touch=terms.may_touch,
    )
    return replace(
        lead,
        id=round_id(lead.id, number),
        title=f"Fix round {number}: {lead.title}",
        request=redacted(request),
        recipe=Recipe("pr-fix", [Stage("execute", "execute")], strict=lead.recipe.strict),
        plan=Plan([Task(f"fix-{number}", "Fix what CI and review found")]),
        base=commit,
        settings=settings,
        handoffs={},
        ready={},
        choices={},
        attended=False,
        best_of=1,
        shipping=replace(lead.shipping, lead=lead.id, addresses=[comment.id for comment in comments]),
    )


class _Watcher:
    def __init__(self, lead: Handle, wishes: PrSettings, say: Callable[[str], None]) -> None:
        self._lead, self._spec, self._wishes, self._say = lead, lead.record.spec(), wishes, say
        self._forge = project_forge(lead.repo, self._spec.target, "watch the pull request")

    def _look(self, number: int, commit: str, waited: float, writers: dict[str, bool]) -> _News | None:
        if (standing := forge.get(self._forge, f"pulls/{number}", forge.Pull).standing) != "open":
            return _News(ending=f"the pull request is {standing}")
        answered = {one for record in fix_rounds(self._lead.record) for one in record.spec().shipping.addresses}
        said = reviews.comments(self._forge, number, on_code=True, writers=writers)
        comments = [comment for comment in said if comment.id not in answered][:MOST_COMMENTS]
        jobs = reviews.jobs(self._forge, commit)
        red = [job for job in jobs if job.state == "red"]
        # Rounds are few, so one starts only when CI has had its whole say.
        settled = waited >= self._wishes.ci_timeout or all(job.state != "pending" for job in jobs)
        return _News(red, comments) if settled and (red or comments) else _without_work(jobs, waited, self._wishes)

    def _await_news(self, number: int, commit: str) -> _News:
        started, outages, writers = time.monotonic(), 0, dict[str, bool]()
        while True:
            try:
                if news := self._look(number, commit, time.monotonic() - started, writers):
                    return news
                outages = 0
            except CrewError as error:
                if (outages := outages + 1) == OUTAGES or isinstance(error, forge.Refused):
                    raise
                self._say(str(error))
            time.sleep(self._wishes.poll)

    def _request(self, news: _News) -> str:
        parts = [
            "Mend the change that is in this pull request. It was made for the request at the end.",
            *(
                quoted("a CI job that failed", f"{job.name}\n{job.said}\n{reviews.log_of(self._forge, job)}", 8000)
                for job in news.red[:MOST_LOGS]
            ),
            *(quoted("a review comment", comment.text) for comment in news.comments),
            f"The original request:\n{self._spec.request or self._spec.title}",
        ]
        return "\n\n".join(parts)

    def _open_round(self, latest: Handle, news: _News, number: int) -> Handle:
        about = [*(f"{clip(job.name, 60)} is red" for job in news.red[:3]), counted(len(news.comments), "new comment")]
        self._say(f"fix round {number} of {self._wishes.fix_rounds}: {', '.join(about)}")
        return control.create(latest.repo, _fix_spec(self._spec, latest, number, self._request(news), news.comments))

    def _unfinished_round(self) -> Handle | None:
        last = fix_rounds(self._lead.record)[-1:]
        is_open = last and last[0].row().status in ("running", "interrupted", "waiting")
        return Handle(self._lead.repo, last[0]) if is_open else None

    def watch(self, approved: list[str], drive: Callable[[Handle], None]) -> Watched:
        pending = self._unfinished_round()
        while True:  # bounded by the count of rounds, which is in the journal
            if pending:
                drive(pending)
                if not (state := report(pending.record)).commit:
                    return Watched(state, f"the fix round is {state.status}, so nothing was pushed", state.exit_code)
            latest = newest(self._lead)
            published = publish(latest, self._wishes, approved)
            if published.problem or published.number is None:
                return Watched(report(latest.record), "there is nothing to watch", 1)
            self._say(f"watching {published.url} at {published.commit[:10]}")
            news = self._await_news(published.number, published.commit)
            if news.ending:
                return Watched(report(latest.record), news.ending, news.exit_code)
            if (spent := len(fix_rounds(self._lead.record))) >= self._wishes.fix_rounds:
                left = "CI is red" if news.red else "comments are unanswered"
                ending = f"{left} after {counted(spent, 'fix round')}; take over, or raise `fix_rounds` under [pr]"
                return Watched(report(latest.record), ending, 1)
            pending = self._open_round(latest, news, spent + 1)


def watch(
    lead: Handle, wishes: PrSettings, approved: list[str], say: Callable[[str], None], drive: Callable[[Handle], None]
) -> Watched:
    """Until CI is green with no comment unanswered, or a person is needed. `drive` takes a run as far as it goes."""
    refuse_nesting()
    if (lock := take_lock(lead.record.folder / "watch.lock")) is None:
        raise CrewError(f"another process is watching {lead.record.id}; leave it to that one, or stop it first")
    try:
        return _Watcher(lead, wishes, say).watch(approved, drive)
    finally:
        os.close(lock)
