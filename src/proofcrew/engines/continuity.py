"""Going on from earlier runs: building on one, or merging several."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from proofcrew.engines import control
from proofcrew.engines.landing import delivered
from proofcrew.engines.orders import Order
from proofcrew.engines.report import report
from proofcrew.engines.start import Prepared, prepare
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Terms
from proofcrew.model.plans import Plan, Task
from proofcrew.model.runs import Ready, Spec


def after(spec: Spec, earlier: control.Handle) -> Spec:
    """`spec`, starting from the earlier run's branch. Landing it brings both."""
    before, _, commit = delivered(earlier)
    if spec.base != spec.head:
        raise CrewError("--after starts from that run's branch, so it cannot take --with-changes; leave one out")
    done = "\n".join(f"- {line}" for line in report(earlier.record).carry_forward.done)
    handoffs = {**spec.handoffs, "The earlier run that this builds on": f"{before.request}\n\n{done}".strip()}
    return replace(spec, base=commit, origin=before.origin, head=before.head, target=before.target, handoffs=handoffs)


def prepare_merge(repo: Repo, names: list[str], flags: Mapping[str, Any]) -> Prepared:
    """A run whose tasks are other runs' finished work. An agent is called only for what conflicts or fails."""
    found = {spec.id: (spec, outcome, commit) for spec, outcome, commit in (delivered(control.find(n)) for n in names)}
    if len(found) < 2:
        raise CrewError("name at least two runs to merge; `crew land` takes one")
    tasks: list[Task] = []
    ready: dict[str, Ready] = {}
    checks: dict[str, str] = {}
    excused: list[str] = []
    for spec, outcome, commit in found.values():
        terms = outcome.terms or Terms()
        own = " && ".join(f"( {line}\n)" for name, line in terms.checks.items() if name.startswith("task:"))
        goal = spec.request or spec.title
        tasks.append(Task(spec.id, goal, "executor", [], own, terms.must_pass, terms.may_change_tests, terms.may_touch))
        ready[spec.id] = Ready(spec.origin, commit, repo.tree(commit), terms.approved)
        for name, line in terms.checks.items():
            if not name.startswith("task:") and line not in checks.values():
                checks[f"{name}-{len(checks) + 1}" if name in checks else name] = line
        excused += terms.known_failures
    checks = flags.get("checks") or checks
    unchecked = not (checks or any(task.check for task in tasks))
    plan = Plan(tasks, known_failures=excused)
    order = Order(f"Merge {', '.join(found)}", "quick", plan, {**flags, "checks": checks}, no_check=unchecked)
    prepared = prepare(repo, order)
    return replace(prepared, spec=replace(prepared.spec, ready=ready))
