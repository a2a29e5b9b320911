"""The pages: which panels each has, and what they are drawn from."""

import functools
from datetime import date, timedelta

from markupsafe import Markup

from proofcrew.engines.listing import recent_runs
from proofcrew.engines.loops.control import overview
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.store import ideas, stats
from proofcrew.store.journal import Journal
from proofcrew.web.diffs import Span, changed_files
from proofcrew.web.render import Page, Panel, fragment, panel
from proofcrew.web.views import RunView

MOST_RUNS = 100
DAYS = 30
_RUN_PANELS = {
    "top": ("head", "stages", "questions", "answer", "options"),
    "main": ("graph", "timeline"),
    "side": ("activity",),
    "rest": ("evidence", "catches", "remarks", "plan", "diff", "cost"),
}


@functools.lru_cache(maxsize=4)
def _diff(repo: Repo, span: Span, withheld: bool) -> Markup:
    """Commits never change, so a live page pays for this once."""
    try:
        return fragment("run/diff", span=span, files=changed_files(repo, span), withheld=withheld, error="")
    except CrewError as error:  # such as after the run's refs were cleaned up
        return fragment("run/diff", span=span, files=[], withheld=False, error=str(error))


def run_page(repo: Repo, view: RunView, *, live: bool) -> Page:
    # A report is made to be passed on, so it carries no code in which the gate suspects a credential.
    doubts = view.report.evidence.at("ask") if view.report.evidence else []
    withheld = not live and any(finding.kind == "secret" for finding in doubts)

    def one(name: str) -> Panel:
        if name == "diff":
            return lambda: _diff(repo, view.span, withheld) if view.span else Markup()
        return panel(f"run/{name}", view=view, run=view.report, live=live)

    regions = {region: {name: one(name) for name in names} for region, names in _RUN_PANELS.items()}
    return Page(f"{view.report.status} · {view.report.title}", "run", regions)


def home_page(repo: Repo, journal: Journal | None, token: str) -> Page:
    listed = ideas.Ideas(journal.database).listed() if journal else []
    main = {"runs": panel("project/runs", runs=recent_runs(journal, MOST_RUNS), token=token)}
    side = {
        "loops": panel("project/loops", loops=overview(repo, journal), token=token),
        "ideas": panel("project/ideas", ideas=listed),
    }
    return Page("Runs", "home", {"main": main, "side": side})


def _calendar(days: list[stats.Day]) -> list[stats.Day]:
    """Back from the last day with a run, with the days that had none."""
    if not days:
        return []
    known, last = {day.day: day for day in days}, date.fromisoformat(days[-1].day)
    names = (str(last - timedelta(back)) for back in range(DAYS))
    return [known.get(name, stats.Day(name, 0, 0)) for name in names]


def stats_page(journal: Journal | None) -> Page:
    figures = stats.stats(journal.database) if journal else stats.Stats()
    charts = panel("project/stats", stats=figures, days=_calendar(figures.days))
    return Page("Statistics", "stats", {"top": {"stats": charts}})
