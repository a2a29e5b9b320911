"""Everything that is shown about one run. The page, the HTML report and the Markdown report are all drawn from it."""

import functools
import itertools
from collections import defaultdict

from msgspec import Struct

from proofcrew.config.files import read_text
from proofcrew.config.plans import parse_plan
from proofcrew.engines import control
from proofcrew.engines.report import Report, TaskReport, report
from proofcrew.model.agents import Usage
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Evidence
from proofcrew.model.plans import Plan
from proofcrew.model.runs import Question, Spec
from proofcrew.store import history
from proofcrew.store.record import Record
from proofcrew.store.rows import CallRow, Event
from proofcrew.web.diffs import Span
from proofcrew.web.layout import Drawing, Grid, Link, draw
from proofcrew.web.options import Card, weighed
from proofcrew.web.timeline import GATE, Timeline, lane_of, timeline

MOST_EVENTS = 150
MOST_CATCHES = 20
PLAN_FILE = "plan.md"
_TASK_GRID = Grid(along=164, across=50, gap_along=44, gap_across=14)
_ENDED_WELL = ("verified", "answered", "unchecked")
_parsed_plan = functools.lru_cache(maxsize=8)(parse_plan)  # YAML is slow, and a live page asks again and again


class StageView(Struct, frozen=True):
    name: str
    status: str
    seconds: float | None


class Catch(Struct, frozen=True):
    """Work that the gate did not let through."""

    task: str
    evidence: Evidence


class Spending(Struct, frozen=True):
    role: str
    model: str
    calls: int
    seconds: float
    usage: Usage


class RunView(Struct, frozen=True):
    report: Report
    request: str
    created: float
    budget: float  # in dollars, as the run started; 0 is none
    stages: list[StageView]
    questions: dict[str, Question]
    tasks: list[TaskReport]
    graph: Drawing
    timeline: Timeline
    working: list[CallRow]
    events: list[Event]
    plan: Plan | None
    plan_error: str
    options: dict[str, list[Card]]
    catches: list[Catch]
    earlier_catches: int
    span: Span | None
    spending: list[Spending]


def _stages(record: Record, spec: Spec, state: Report, now: float) -> list[StageView]:
    stages = list(spec.recipe.stages)
    if spec.choices and (chosen := spec.choices.get(history.routed_to(record) or "")):
        after = 1 + [stage.kind for stage in spec.recipe.stages].index("route")
        stages[after:after] = chosen.stages
    planned = [stage.name for stage in stages if stage.kind != "pr"]
    if spec.settings.pr.publish and len(planned) < len(stages):  # it comes last, and only when asked for
        planned.append("pr")
    begun = history.stages(record)
    views = [StageView(one.text, "done", later.at - one.at) for one, later in itertools.pairwise(begun)]
    if begun:
        status = "done" if state.status in _ENDED_WELL else state.status
        views.append(StageView(begun[-1].text, status, max(now - begun[-1].at, 0)))
    return views + [StageView(name, "pending", None) for name in planned[len(begun) :]]


def _plan(record: Record, spec: Spec) -> tuple[Plan | None, str]:
    """As its file has it now, since that is what an approval would run; or else what is wrong with the file."""
    if not (path := record.folder / PLAN_FILE).exists():
        return spec.plan, ""
    try:
        return _parsed_plan(read_text(path), PLAN_FILE), ""
    except CrewError as error:
        return None, str(error)


def _tasks(state: Report, plan: Plan | None) -> list[TaskReport]:
    """Until work on a plan starts, the journal has none of its tasks."""
    if state.tasks or plan is None:
        return state.tasks
    return [TaskReport(task.id, "pending", 0, task.role, task.goal, task.needs, "", 0, 0, None) for task in plan.tasks]


def _graph(tasks: list[TaskReport]) -> Drawing:
    links = [Link(need, task.id) for task in tasks for need in dict.fromkeys(task.needs)]
    return draw([task.id for task in tasks], links, _TASK_GRID)


def _catches(record: Record, refused: list[history.Check], state: Report) -> list[Catch]:
    ids = {task.id for task in state.tasks}
    shown = [state.evidence, *(question.evidence for question in state.questions)]
    catches = [Catch(lane_of(check, ids), history.evidence(record, check)) for check in refused]
    return [catch for catch in catches if catch.evidence not in shown]


def _span(spec: Spec, state: Report, checks: list[history.Check]) -> Span | None:
    if state.commit:
        return Span(spec.base, state.commit, "The change")
    if state.evidence:
        caption = "The change that is waiting for you" if state.questions else "The change that did not pass"
        return Span(state.evidence.base, state.evidence.commit, caption)
    ids = {task.id for task in state.tasks}
    merged = [check.commit for check in checks if check.verdict == "passed" and lane_of(check, ids) == GATE]
    return Span(spec.base, merged[-1], "The change so far") if merged and merged[-1] else None


def _spending(calls: list[CallRow], now: float) -> list[Spending]:
    groups: defaultdict[tuple[str, str], list[CallRow]] = defaultdict(list)
    for call in calls:
        groups[call.role, "/".join(filter(None, (call.backend, call.model)))].append(call)
    return [
        Spending(
            role,
            model,
            len(group),
            sum(max((call.ended or now) - call.started, 0) for call in group),
            sum((call.usage for call in group), Usage()),
        )
        for (role, model), group in groups.items()
    ]


def run_view(record: Record) -> RunView:
    state, spec, checks, created = report(record), record.spec(), history.checks(record), record.row().created
    now = created + state.seconds
    questions = control.open_questions(record)
    plan, plan_error = _plan(record, spec)
    tasks = _tasks(state, plan)
    refused = [check for check in checks if check.verdict in ("failed", "ask")]
    return RunView(
        report=state,
        request=spec.request,
        created=created,
        budget=spec.settings.budget,
        stages=_stages(record, spec, state, now),
        questions=questions,
        tasks=tasks,
        graph=_graph(tasks),
        timeline=timeline(record.tasks(), state.calls, checks, now),
        working=[call for call in state.calls if not call.ended and state.status == "running"],
        events=history.latest_events(record, MOST_EVENTS),
        plan=plan,
        plan_error=plan_error,
        options=weighed(record, list(questions)),
        catches=_catches(record, refused[-MOST_CATCHES:], state),
        earlier_catches=len(refused[:-MOST_CATCHES]),
        span=_span(spec, state, checks),
        spending=_spending(state.calls, now),
    )
