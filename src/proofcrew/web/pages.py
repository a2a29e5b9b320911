"""The pages: which panels each has, and what they are drawn from."""

import functools

from markupsafe import Markup

from proofcrew.cli.commands.status import recent_runs
from proofcrew.engines.loops.control import overview
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.store import ideas, stats
from proofcrew.store.journal import Journal
from proofcrew.web.diffs import Span, changed_files
from proofcrew.web.render import Page, Panel, fragment, panel
from proofcrew.web.views import RunView

MOST_RUNS = 100
_RUN_PANELS = {
    "top": ("head", "stages", "questions", "answer", "options"),
    "main": ("graph", "timeline"),
    "side": ("activity",),
    "rest": ("evidence", "catches", "remarks", "plan", "diff", "cost"),
}


@functools.lru_cache(maxsize=4)
def _diff(repo: Repo, span: Span) -> Markup:
    """Commits never change, so a live page pays for this once."""
    try:
        return fragment("run/diff", span=span, files=changed_files(repo, span), error="")
    except CrewError as error:  # such as after the run's refs were cleaned up
        return fragment("run/diff", span=span, files=[], error=str(error))


def run_page(repo: Repo, view: RunView, *, live: bool) -> Page:
    def one(name: str) -> Panel:
        if name == "diff":
            return lambda: _diff(repo, view.span) if view.span else Markup()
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


def stats_page(journal: Journal | None) -> Page:
    figures = stats.stats(journal.database) if journal else stats.Stats()
    return Page("Statistics", "stats", {"top": {"stats": panel("project/stats", stats=figures)}})
