"""The tools that start and steer runs. Each blocks, and opens the journal in the thread that calls it."""

from pathlib import Path

from msgspec.structs import replace

from proofcrew.engines import control
from proofcrew.engines.control import Handle
from proofcrew.engines.listing import recent_runs
from proofcrew.engines.orders import Order
from proofcrew.engines.report import report
from proofcrew.engines.start import prepare, refuse_nesting
from proofcrew.flow.packs import describe_plan
from proofcrew.git.repo import Repo, find_repo
from proofcrew.hosts.mcp import arguments
from proofcrew.hosts.mcp.results import Json, how_to_approve, of_report
from proofcrew.model.errors import CrewError
from proofcrew.model.plans import Plan
from proofcrew.model.recipes import Stage
from proofcrew.model.runs import Spec
from proofcrew.store.journal import existing

_LISTED = 10


def standing(handle: Handle, dialog: bool) -> Json:
    return of_report(report(handle.record), handle.repo.root, dialog=dialog)


def go_on(handle: Handle, dialog: bool) -> Json:
    refuse_nesting()
    control.detach(handle)
    return standing(handle, dialog)


def _sets_terms(plan: Plan) -> bool:
    """Whether it brings a waiver or a check command."""
    by_task = any(task.check or task.may_change_tests or task.may_touch for task in plan.tasks)
    return by_task or bool(plan.known_failures or plan.may_change_tests or plan.may_touch)


def _is_planners_own(repo: Repo, file: Path, plan: Plan) -> bool:
    """Whether it is the outcome of a planning run that was given no plan, and has not been edited since."""
    journal = existing(repo.state)
    if journal is None or file.parent.parent != (repo.state / "runs").resolve():
        return False
    record = journal.find(file.parent.name)
    outcome = record.outcome()
    return outcome is not None and outcome.answer == describe_plan(plan) and record.spec().plan is None


def _behind_checkpoint(spec: Spec) -> Spec:
    """The plan stage calls no model when there is a plan; it saves the copy that the person is shown."""
    rest = [stage for stage in spec.recipe.stages if stage.kind not in ("plan", "checkpoint")]
    stages = [Stage("plan", "plan"), Stage("checkpoint", "checkpoint"), *rest]
    return replace(spec, recipe=replace(spec.recipe, stages=stages))


def start(given: arguments.Run, dialog: bool) -> Json:
    """The caller may have written the plan itself, so one that sets the gate's terms waits for the person."""
    repo = find_repo(given.path)
    file = (given.path / arguments.as_path(given.plan)).resolve() if given.plan else None
    prepared = prepare(repo, Order(given.request, given.recipe or None, file))
    spec = prepared.spec
    if file and spec.plan and _sets_terms(spec.plan) and not _is_planners_own(repo, file, spec.plan):
        spec = _behind_checkpoint(spec)
    started = go_on(control.create(repo, spec), dialog)
    return started | ({"notices": prepared.notices} if prepared.notices else {})


def show(folder: Path, run: str, dialog: bool) -> Json:
    return standing(control.find(run, folder), dialog)


def latest(folder: Path) -> Json:
    return {"runs": recent_runs(existing(find_repo(folder).state), _LISTED)}


def answer(given: arguments.Answer, dialog: bool) -> Json:
    refuse_nesting()
    if not given.text.strip():
        raise CrewError("the answer is empty; give the user's words")
    handle = control.find(given.run, given.path)
    ((key, question),) = control.choose(handle.record, given.task or None, every=False).items()
    if not question.takes_reply:
        advice = "Call `decide`." if dialog else how_to_approve(handle.repo.root, handle.record.id, question)
        raise CrewError(f"this {question.kind} takes a decision and not a reply. {advice}")
    control.answer(handle.record, key, question, approved=False, text=given.text, source="assistant")
    return go_on(handle, dialog)


def resume(given: arguments.Resume, dialog: bool) -> Json:
    handle = control.find(given.run, given.path)
    control.renew(handle.record, budget=None, token_budget=None)
    return go_on(handle, dialog)


def cancel(given: arguments.Cancel, dialog: bool) -> Json:
    if not given.run.strip():
        raise CrewError("say which run to cancel; `status` lists them")
    handle = control.find(given.run, given.path)
    control.cancel(handle)
    return standing(handle, dialog)
