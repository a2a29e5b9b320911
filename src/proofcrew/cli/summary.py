"""The closing summary: what was proved, and what to type next."""

import click

from proofcrew.cli.evidence import in_terminal
from proofcrew.cli.output import duration, money, print_json, styled, table
from proofcrew.engines.report import Report
from proofcrew.model.runs import REFS, Question
from proofcrew.model.shipping import Publication
from proofcrew.model.text import counted, headline

MOST_TASKS = 40
_REPLY = 'crew answer {run} "..."'
_REJECT = 'crew reject {run} --feedback "..."'
_ANSWERS = {
    "checkpoint": {"crew approve {run}": "go on, with any edits you made to the plan", _REJECT: "have it revised"},
    "finding": {"crew approve {run}": "accept exactly this change", _REJECT: "send it back"},
    "review": {"crew approve {run}": "accept the work as it is", "crew reject {run}": "stop"},
    "blocked": {_REPLY: "reply, and go on", "crew approve {run}": "go on as it is", "crew reject {run}": "give up"},
    "interview": {_REPLY: "reply", "crew approve {run}": "go on without replying"},
    "pick": {"crew answer {run} NUMBER": "choose, here or in `crew ui`", "crew approve {run}": "leave it to the crew"},
    "budget": {"crew resume {run} --budget USD": "go on under a new total (or --token-budget N)"},
    "limit": {"crew resume {run}": "try again"},
    "red-base": {"crew approve {run}": "they must pass in the end", "crew reject {run}": "they may stay red"},
}


def cost(report: Report) -> str:
    if report.cost_usd is None:
        return "cost unknown"
    return money(report.cost_usd) + (
        f" and {counted(report.unpriced_calls, 'call')} unpriced" * bool(report.unpriced_calls)
    )


def question_lines(question: Question) -> list[str]:
    lines = [styled(f"{question.task}: {question.text}" if question.task else question.text, "waiting", bold=True)]
    items = [item for item in question.items if item]
    lines += [
        styled(f"{number}. {item}" if question.kind in ("interview", "pick") else item)
        for number, item in enumerate(items, 1)
    ]
    lines += in_terminal(question.evidence) if question.evidence else []
    return lines + ([styled(f"The plan is in {question.plan_file}")] if question.plan_file else [])


def publication_lines(published: Publication) -> list[str]:
    return [styled(str(published), "failed" if published.problem else "", bold=True), *map(styled, published.notes)]


def _next(report: Report) -> dict[str, str]:
    if report.questions:
        return {command: what for question in report.questions for command, what in _ANSWERS[question.kind].items()}
    if report.branch and report.evidence:
        diff = f"git diff {report.evidence.base[:10]} {report.branch}"
        if report.pr:
            goes_on = "try again" if report.pr.problem else "mend what CI and reviewers find"
            has_next = report.pr.problem or report.pr.number
            return {diff: "read the change", **({report.carry_forward.command: goes_on} if has_next else {})}
        return {
            diff: "read the change",
            "crew land {run}": "bring it into your branch",
            "crew pr {run}": "or open a pull request",
        }
    if report.status == "running":
        return {"crew wait {run}": "follow it", "crew cancel {run}": "stop it"}
    if report.status == "answered":
        return {report.carry_forward.command: "carry it out"} if report.plan_file else {}
    resume = "give what failed new attempts" if report.status == "failed" else "go on from where it stopped"
    return {
        **({"crew resume {run}": resume} if report.resumable else {}),
        "crew logs {run}": "see what happened",
        f"git for-each-ref {REFS}/{{run}}": "list every attempt",
    }


def _tasks(report: Report) -> list[str]:
    tasks = report.tasks if len(report.tasks) <= MOST_TASKS else [t for t in report.tasks if t.status != "done"]
    rows = [[t.id, t.status, counted(t.attempts, "attempt"), headline(t.detail or t.goal)] for t in tasks[:MOST_TASKS]]
    hidden = len(report.tasks) - len(rows)
    return table(rows, "  ") + ([f"  and {counted(hidden, 'more task')}"] if hidden else [])


def summary(report: Report, *, with_next: bool = True) -> str:
    facts = [counted(len(report.calls), "agent call"), duration(report.seconds), cost(report)]
    facts += [f"{report.tokens:,} tokens"] if report.tokens else []
    where = f"{report.branch} at {report.commit[:10]}" if report.branch and report.commit else report.run or ""
    heading = [f"{styled(report.status, report.status, bold=True)}  {styled(where)}"]
    heading += [styled(f"  {report.reason}")] if report.reason and not report.questions else []
    heading += [styled(f"  {', '.join(facts)}", dim=True)] if report.run else []
    hints = [[command.replace("{run}", report.run or ""), what] for command, what in _next(report).items()]
    blocks = [
        [styled(report.answer)] if report.answer else [],
        heading,
        _tasks(report),
        *map(question_lines, report.questions),
        in_terminal(report.evidence) if report.evidence and not report.questions else [],
        [styled(f"{remark.source}: {remark.text}") for remark in report.remarks],
        publication_lines(report.pr) if report.pr else [],
        [styled("Next", bold=True), *table(hints, "  ")] if hints and report.run and with_next else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def present(report: Report, as_json: bool, *, with_next: bool = True) -> int:
    """Prints the report, and gives the exit code."""
    if as_json:
        print_json(report.document())
    else:
        click.echo(summary(report, with_next=with_next))
    return report.exit_code
