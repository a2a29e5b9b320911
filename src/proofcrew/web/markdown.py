"""A run as Markdown. What agents and users wrote goes in as code, where no link, mention or markup has any effect."""

import textwrap
from collections.abc import Iterable, Sequence

from proofcrew.cli.output import duration, money
from proofcrew.cli.summary import cost
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.findings import gist
from proofcrew.model.markdown import as_markdown, code
from proofcrew.model.text import clip, counted, headline, printable
from proofcrew.web.diffs import changed_files
from proofcrew.web.views import RunView

MOST_ROWS = 200
MOST_ARROWS = 500  # Mermaid draws no more
_COLOURS = {"done": "#1a7f4b", "failed": "#c9372c", "waiting": "#b7791f", "running": "#3b5bdb"}


def _cell(text: str) -> str:
    return code(headline(text, 160)).replace("|", "\\|")


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    if not (lines := [f"| {' | '.join(map(str, row))} |" for row in rows]):
        return []
    more = ["", f"And {len(lines) - MOST_ROWS} more."] if lines[MOST_ROWS:] else []
    return [f"| {' | '.join(titles)} |", "|---" * len(titles) + "|", *lines[:MOST_ROWS], *more]


def _quoted(text: str) -> list[str]:
    return [textwrap.indent(printable(clip(text.strip(), 20_000)), "    ")] if text.strip() else []


def _summary(view: RunView) -> list[str]:
    run = view.report
    where = f" on {code(run.branch)} at `{run.commit}`" if run.branch else ""
    facts = [f"Run `{run.run}`", counted(len(run.calls), "agent call"), duration(run.seconds), cost(run)]
    stages = [code(stage.name) + ("" if stage.status == "done" else f" ({stage.status})") for stage in view.stages]
    outcome = f"**{run.status}**{where}" + (f": {code(run.reason)}" if run.reason else "")
    return [f"# {code(run.title)}", "", outcome, "", " · ".join(facts), "", f"Stages: {' → '.join(stages)}"]


def _mermaid(view: RunView) -> list[str]:
    """A task's id is letters, digits and `-_.`, which a quoted label takes as they are."""
    if len(view.tasks) > MOST_ROWS or len(view.graph.arrows) > MOST_ARROWS:
        return ["The graph is too large for Mermaid; the HTML report has it."]
    nodes = {task.id: f"t{number}" for number, task in enumerate(view.tasks)}
    lines = [f'{nodes[task.id]}["{task.id}: {task.status}"]:::{task.status}' for task in view.tasks]
    for link in (arrow.link for arrow in view.graph.arrows):
        lines.append(f"{nodes[link.source]} {'==>' if view.timeline.follows(link) else '-->'} {nodes[link.target]}")
    lines += [f"classDef {status} stroke:{colour},stroke-width:2px" for status, colour in _COLOURS.items()]
    return ["```mermaid", "flowchart LR", *(f"  {line}" for line in lines), "```"]


def _tasks(view: RunView) -> list[str]:
    if not view.tasks:
        return []
    rows = [(_cell(t.id), t.status, t.attempts, duration(t.seconds), _cell(t.goal)) for t in view.tasks]
    path = ["", f"Critical path: {' → '.join(map(code, view.timeline.critical))}"] if view.timeline.critical else []
    return [*_mermaid(view), "", *_table(("Task", "Status", "Attempts", "Time", "Goal"), rows), *path]


def _options(view: RunView) -> list[str]:
    rows = [
        (
            _cell(stage),
            _cell(card.option.title) + (f" (chosen by {card.chosen_by})" if card.chosen_by else ""),
            *("<br>".join(map(_cell, points)) for points in (card.option.pros, card.option.cons)),
        )
        for stage, cards in view.options.items()
        for card in cards
    ]
    return _table(("Stage", "Option", "For", "Against"), rows)


def _files(repo: Repo, view: RunView) -> list[str]:
    try:
        files = changed_files(repo, view.span) if view.span else []
    except CrewError as error:
        return [f"The commits cannot be read: {code(str(error))}"]
    return _table(("File", "Added", "Removed"), ((_cell(file.path), file.added, file.removed) for file in files))


def _spending(view: RunView) -> list[str]:
    rows = [
        (_cell(s.role), _cell(s.model), s.calls, duration(s.seconds), f"{s.usage.tokens:,}", money(s.usage.cost_usd))
        for s in view.spending
    ]
    return _table(("Role", "Model", "Calls", "Time", "Tokens", "Cost"), rows)


def run_as_markdown(repo: Repo, view: RunView) -> str:
    run = view.report
    sections = {
        "Waiting for a person": [f"- {code(question.text)}" for question in run.questions],
        "Answer": _quoted(run.answer),
        "Options": _options(view),
        "Tasks": _tasks(view),
        "Acceptance criteria": [f"- {code(criterion)}" for criterion in view.plan.criteria] if view.plan else [],
        "Evidence": as_markdown(run.evidence) if run.evidence else [],
        "Turned back by the gate": [f"- {code(catch.task)}: {code(gist(catch.evidence))}" for catch in view.catches],
        "Remarks from review": [f"- {code(remark.source)}: {code(remark.text)}" for remark in run.remarks],
        view.span.caption if view.span else "": _files(repo, view),
        "Cost": _spending(view),
    }
    lines = _summary(view)
    for title, section in sections.items():
        lines += ["", f"## {title}", "", *section] if section else []
    return "\n".join(lines) + "\n"
