"""Turning what the user asked for into a frozen spec, refusing every mistake that can be known before spending."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import fields, replace

from proofcrew.backends import registry
from proofcrew.config.files import validate
from proofcrew.config.plans import read_plan
from proofcrew.config.recipes import load_recipe, without
from proofcrew.config.roles import load_roles, require_role
from proofcrew.config.routing import Router
from proofcrew.config.settings import project_settings, without_keys
from proofcrew.engines import consent
from proofcrew.engines.project import fork_point, with_detected
from proofcrew.git.commits import commit_uncommitted
from proofcrew.git.hooks import find_hooks
from proofcrew.git.remotes import find_remotes
from proofcrew.git.repo import Repo
from proofcrew.model.agents import Offer
from proofcrew.model.commit_style import style_of
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.plans import Plan
from proofcrew.model.recipes import KINDS, Recipe, Stage
from proofcrew.model.results import Signals
from proofcrew.model.roles import Role
from proofcrew.model.runs import NO_CHECK, Casting, Spec
from proofcrew.model.settings import Settings
from proofcrew.model.shipping import Shipping
from proofcrew.model.text import counted, headline
from proofcrew.process.keys import redacted
from proofcrew.process.sandbox import find_sandbox

LONGEST_REQUEST = 200_000  # characters
_OF_A_CHANGE = ("review", "document")  # stages that need no request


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


class Prepared(Struct, frozen=True):
    spec: Spec
    notices: list[str]  # for the user to read before anything is spent


def refuse_nesting() -> None:
    if os.environ.get("CREW_RUN"):
        raise CrewError("crew will not start from inside one of its own workers; do the task yourself")


def staffed(plan: Plan, roles: Mapping[str, Role]) -> Plan:
    """With each task's role under its proper name."""
    tasks = [replace(task, role=require_role(roles, task.role).name) for task in plan.tasks]
    if reader := next((task for task in tasks if not roles[task.role].writes), None):
        raise CrewError(f"task {reader.id!r} has the role {reader.role!r}, which cannot write; give it one that can")
    return replace(plan, tasks=tasks)


def _publishing(recipe: Recipe) -> Recipe:
    """With the stage that --pr needs, which a recipe of the user's own may lack."""
    lacks = recipe.changes_code and not recipe.has("pr")
    return replace(recipe, stages=[*recipe.stages, Stage("pr", "pr")]) if lacks else recipe


def _recipes(root: Path, order: Order, default: str, roles: Mapping[str, Role]) -> tuple[Recipe, dict[str, Recipe]]:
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


def _check_input(order: Order, recipe: Recipe) -> None:
    if len(order.request) > LONGEST_REQUEST:
        raise CrewError(f"the request is over {LONGEST_REQUEST:,} characters; commit the detail as a file and name it")
    if order.pr and not (recipe.changes_code or recipe.has("route")):
        raise CrewError(f"the recipe {recipe.name} changes no code, so there is nothing to publish; leave out --pr")
    if recipe.needs_plan and not order.plan:
        raise CrewError(f"the recipe {recipe.name} needs a plan; pass --plan FILE, or make one with --recipe plan")
    if not (
        order.request or order.plan or all(stage.kind in (*_OF_A_CHANGE, "shell", "pr") for stage in recipe.stages)
    ):
        raise CrewError(
            'there is nothing to do; say what you want, as in `crew run "add retries"`, or pass --plan FILE'
        )


def _needs_check(order: Order, recipe: Recipe) -> bool:
    is_question = order.request.endswith(("?", "\uff1f"))  # if it is not one after all, the route stage refuses
    return not order.no_check and (recipe.changes_code or (recipe.has("route") and not is_question))


def _cast(
    repo: Repo, settings: Settings, roles: Mapping[str, Role], needed: list[str], ask: Callable[[Offer], bool] | None
) -> tuple[dict[str, Casting], dict[str, str]]:
    offers = registry.offers(settings)
    router = Router(consent.with_consent(settings, repo), offers)
    if ask and "verifier" in needed and router.default and not (settings.categories or settings.model):
        others = [offer for offer in router.unasked() if offer.vendor != offers[router.default].vendor]
        for offer in (offer for offer in others if offer.name not in consent.answers(repo)):
            consent.save_answer(repo, offer.name, ask(offer))
        router = Router(consent.with_consent(replace(settings, backend=router.default), repo), offers)
    cast = router.cast(roles)
    if nobody := next((role for role in needed if not cast[role].routes), None):
        raise router.nobody(nobody)
    for backends in dict.fromkeys(tuple(route.backend for route in cast[role].routes) for role in needed):
        if all(problems := [registry.login_problem(backend, settings) for backend in backends]):
            raise CrewError(str(problems[0]))
    return cast, {name: offer.vendor for name, offer in offers.items()}


def _starting_point(repo: Repo, head: str, order: Order, recipe: Recipe, notices: list[str]) -> str:
    if not (changed := repo.uncommitted()):
        return head
    named = f"{counted(len(changed), 'uncommitted change')} ({', '.join(changed[:8])}{', …' if changed[8:] else ''})"
    if order.with_changes or (recipe.has("review") and not recipe.changes_code):
        notices.append(f"including {named}")
        return commit_uncommitted(repo, head)
    notices.append(f"leaving out {named}; --with-changes includes them")
    return head


def _with_shipping(repo: Repo, settings: Settings, order: Order, subjects: list[str]) -> Settings:
    wishes = settings.pr
    if order.pr and find_remotes(repo, None, wishes.remote) is None:
        raise CrewError("--pr needs a remote; add one with `git remote add origin URL`")
    style = style_of(subjects) if wishes.commit_style == "auto" else wishes.commit_style
    publish = wishes.publish if order.pr is None else order.pr
    return replace(settings, pr=replace(wishes, commit_style=style, publish=publish))


def _new_id(title: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower())[:5])[:32].strip("-")
    return f"{words or 'run'}-{os.urandom(3).hex()}"


def prepare(repo: Repo, order: Order, ask_consent: Callable[[Offer], bool] | None = None) -> Prepared:
    refuse_nesting()
    order = replace(order, request=redacted(order.request.strip()))
    settings = (
        validate(order.flags, Settings, "demo") if order.flags_alone else project_settings(repo.root, order.flags)
    )
    roster = load_roles(repo.root)
    recipe, choices = _recipes(repo.root, order, settings.recipe, roster.roles)
    notices = [problem for problem in roster.problems if "has no front matter" not in problem][:5]
    head = repo.head()
    base = _starting_point(repo, head, order, recipe, notices)
    _check_input(order, recipe)
    plan = order.plan and staffed(read_plan(order.plan) if isinstance(order.plan, Path) else order.plan, roster.roles)
    stages = [stage for one in (recipe, *choices.values()) for stage in one.stages]
    needed = [
        *(role for stage in stages for role in stage.roles),
        *(task.role for task in (plan.tasks if plan else ())),
    ]
    cast, vendors = _cast(repo, settings, roster.roles, needed, ask_consent)
    if any(stage.changes_code or stage.kind == "plan" for stage in stages):
        settings = with_detected(settings, repo, base)
    if _needs_check(order, recipe) and not (settings.checks or (plan and any(task.check for task in plan.tasks))):
        raise CrewError(NO_CHECK)
    if find_sandbox(settings.sandbox) is None and settings.sandbox == "auto":
        notices.append("no sandbox works here, so agents and checks can write wherever you can; install bubblewrap")
    subjects = [headline(line.encode(errors="replace").decode()) for line in _subjects(repo)]
    settings = _with_shipping(repo, settings, order, subjects)
    title = headline(
        redacted(order.title) or order.request or (order.plan.stem if isinstance(order.plan, Path) else recipe.name)
    )
    spec = Spec(
        id=_new_id(title),
        title=title,
        request=order.request,
        recipe=recipe,
        base=base,
        target=repo.branch(),
        settings=without_keys(settings),
        roles=roster.roles,
        cast=cast,
        vendors=vendors,
        head=head,
        origin=base,
        plan=plan,
        choices=choices,
        review_base=fork_point(repo, order.base) if recipe.stages[0].kind in _OF_A_CHANGE else base,
        subjects=subjects[:5],
        yes=order.yes,
        attended=order.attended,
        unchecked=order.no_check,
        best_of=order.best_of,
        pick=order.pick,
        shipping=Shipping(hooks=find_hooks(repo) if settings.pr.hooks else "", issue=order.issue),
    )
    return Prepared(spec, notices)


def _subjects(repo: Repo) -> list[str]:
    return repo.git("log", "-20", "--no-merges", "--no-show-signature", "--format=%s").splitlines()
