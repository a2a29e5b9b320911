"""What the user asked for, and the mistakes in it that need no repository to find."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import fields, replace

from proofcrew.config.files import read_text
from proofcrew.config.plans import is_prose, parse_plan
from proofcrew.config.recipes import load_recipe, without
from proofcrew.config.roles import require_role
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.plans import LONGEST_REQUEST, Plan
from proofcrew.model.recipes import KINDS, Recipe, Stage
from proofcrew.model.results import Signals
from proofcrew.model.roles import Role
from proofcrew.model.runs import OWN_PLAN
from proofcrew.process.keys import redacted, refuse_keys_in

OF_A_CHANGE = ("review", "document")  # stages that need no request
_USE_A_PLAN = ("execute", "plan", "plan-review")
_QUESTION = re.compile(r"(explain|describe|how|why|what|where|which|who|does|is|are)\b|.*[?\uff1f]\Z", re.I | re.S)


class Order(Struct, frozen=True):
    """What the user asked for."""

    request: str = ""
    recipe: str | Recipe | None = None
    plan: Path | Plan | None = None
    flags: Mapping[str, Any] = {}  # the top layer of the settings
    flags_alone: bool = False  # no other layer, so that nothing can route the demo to a paid model
    skip: tuple[str, ...] = ()
    base: str | None = None  # of the change that `review` and `doc` look at
    with_changes: bool = False
    no_check: bool = False
    yes: bool = False
    attended: bool = False
    best_of: int = 1
    pick: bool = False
    pr: bool | None = None  # whether to publish; default: the setting
    issue: int = 0  # that the request quotes
    title: str = ""  # default: the request's first line


def staffed(plan: Plan, roles: Mapping[str, Role]) -> Plan:
    """With each task's role under its proper name, and no key in it."""
    tasks = [replace(task, role=require_role(roles, task.role).name) for task in plan.tasks]
    if reader := next((task for task in tasks if not roles[task.role].writes), None):
        raise CrewError(f"task {reader.id!r} has the role {reader.role!r}, which cannot write; give it one that can")
    refuse_keys_in(task.check for task in tasks)
    return msgspec.json.decode(redacted(msgspec.json.encode(replace(plan, tasks=tasks)).decode()), type=Plan)


def plan_for(order: Order, recipe: Recipe, roles: Mapping[str, Role]) -> tuple[Plan | None, Recipe, dict[str, str]]:
    """The plan, the recipe and the hand-offs to start with. A plan in prose goes to the planner first."""
    if not isinstance(order.plan, Path):
        return order.plan and staffed(order.plan, roles), recipe, {}
    if not is_prose(text := read_text(order.plan)):
        return staffed(parse_plan(text, order.plan), roles), recipe, {}
    if not recipe.has("plan"):
        recipe = replace(recipe, stages=[Stage("plan", "plan"), *recipe.stages])
    return None, recipe, {OWN_PLAN: redacted(text)}


def _publishing(recipe: Recipe) -> Recipe:
    """With the stage that --pr needs, which a recipe of the user's own may lack."""
    lacks = recipe.changes_code and not recipe.has("pr")
    return replace(recipe, stages=[*recipe.stages, Stage("pr", "pr")]) if lacks else recipe


def recipes_for(root: Path, order: Order, default: str, roles: Mapping[str, Role]) -> tuple[Recipe, dict[str, Recipe]]:
    recipe = order.recipe if isinstance(order.recipe, Recipe) else load_recipe(root, order.recipe or default, roles)
    if order.plan and recipe.has("route"):  # a plan leaves nothing to route
        recipe = load_recipe(root, "exec", roles)
    names = get_args(fields(Signals)[0].type) if recipe.has("route") else ()
    choices = {choice: without(load_recipe(root, choice, roles), ["route"]) for choice in names}
    if order.pr:
        recipe, choices = _publishing(recipe), {name: _publishing(choice) for name, choice in choices.items()}
    skip = [name.lower() for name in order.skip]
    known = {*KINDS, *(stage.name for one in (recipe, *choices.values()) for stage in one.stages)}
    for name in skip:
        if name not in known:
            raise unknown("stage", name, known)
    if "route" in skip and choices:
        recipe, choices = choices["fix"], {}
    if not without(recipe := without(recipe, skip), ["pr"]).stages:
        raise CrewError("--skip leaves no stage to run; skip fewer")
    return recipe, {name: without(choice, skip) for name, choice in choices.items()}


def check_input(order: Order, recipe: Recipe) -> None:
    if len(order.request) > LONGEST_REQUEST:
        raise CrewError(f"the request is over {LONGEST_REQUEST:,} characters; commit the detail as a file and name it")
    if order.pr and not (recipe.changes_code or recipe.has("route")):
        raise CrewError(f"the recipe {recipe.name} changes no code, so there is nothing to publish; leave out --pr")
    if order.pr and "pr" in map(str.lower, order.skip):
        raise CrewError("--pr asks for the stage that --skip leaves out; drop one of them")
    if order.base and recipe.stages[0].kind not in OF_A_CHANGE:
        raise CrewError("--base is for the recipes review and doc; to start from another commit, switch to it first")
    if order.pick and not any(map(recipe.has, ("brainstorm", "council"))):
        raise CrewError(f"the recipe {recipe.name} weighs no options; leave out --pick, or use --recipe feature")
    if order.plan and not any(map(recipe.has, _USE_A_PLAN)):
        raise CrewError(f"no stage of the recipe {recipe.name} uses a plan; leave out --plan, or use --recipe exec")
    if order.plan and not order.request and any(stage.writes and not stage.prompt for stage in recipe.stages):
        raise CrewError(f"the recipe {recipe.name} gives the request to a role, so say what you want as well")
    if recipe.needs_plan and not order.plan:
        raise CrewError(f"the recipe {recipe.name} needs a plan; pass --plan FILE, or make one with --recipe plan")
    if not (order.request or order.plan or all(stage.kind in (*OF_A_CHANGE, "shell", "pr") for stage in recipe.stages)):
        raise CrewError(
            'there is nothing to do; say what you want, as in `crew run "add retries"`, or pass --plan FILE'
        )


def needs_check(order: Order, recipe: Recipe) -> bool:
    is_question = _QUESTION.match(order.request)  # if it is not one after all, the route stage refuses
    return not order.no_check and (recipe.changes_code or (recipe.has("route") and not is_question))
