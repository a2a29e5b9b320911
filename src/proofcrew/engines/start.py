"""Turning what the user asked for into a frozen spec, refusing every mistake that can be known before spending."""

import os
import re
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.backends import registry
from proofcrew.config.files import validate
from proofcrew.config.roles import load_roles
from proofcrew.config.routing import Router
from proofcrew.config.settings import project_settings, without_keys
from proofcrew.engines import consent
from proofcrew.engines.orders import OF_A_CHANGE, Order, check_input, needs_check, plan_for, recipes_for
from proofcrew.engines.project import fork_point, with_detected
from proofcrew.git.commits import commit_uncommitted
from proofcrew.git.hooks import find_hooks
from proofcrew.git.remotes import find_remotes
from proofcrew.git.repo import Repo
from proofcrew.model.agents import Offer
from proofcrew.model.commit_style import style_of
from proofcrew.model.errors import CrewError
from proofcrew.model.recipes import Recipe
from proofcrew.model.roles import Role
from proofcrew.model.runs import NO_CHANGE, NO_CHECK, Casting, Spec
from proofcrew.model.settings import Settings
from proofcrew.model.shipping import Shipping
from proofcrew.model.text import counted, headline
from proofcrew.process.keys import redacted, refuse_keys_in
from proofcrew.process.sandbox import find_sandbox


class Prepared(Struct, frozen=True):
    spec: Spec
    notices: list[str]  # for the user to read before anything is spent


def refuse_nesting() -> None:
    if os.environ.get("CREW_RUN"):
        raise CrewError("crew will not start from inside one of its own workers; do the task yourself")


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
        return commit_uncommitted(repo, head, deliver=order.with_changes)
    notices.append(f"leaving out {named}; --with-changes includes them")
    return head


def _review_base(repo: Repo, order: Order, recipe: Recipe, base: str) -> str:
    if (first := recipe.stages[0].kind) not in OF_A_CHANGE:
        return base
    start = fork_point(repo, order.base)
    if first == "review" and repo.tree(start) == repo.tree(base):
        raise CrewError(NO_CHANGE)
    return start


def _with_shipping(repo: Repo, settings: Settings, order: Order, subjects: list[str]) -> Settings:
    wishes = settings.pr
    if order.pr and find_remotes(repo, None, wishes.remote) is None:
        raise CrewError("--pr needs a remote; add one with `git remote add origin URL`")
    style = style_of(subjects) if wishes.commit_style == "auto" else wishes.commit_style
    publish = wishes.publish and "pr" not in map(str.lower, order.skip) if order.pr is None else order.pr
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
    recipe, choices = recipes_for(repo.root, order, settings.recipe, roster.roles)
    notices = [problem for problem in roster.problems if "has no front matter" not in problem][:5]
    head = repo.head()
    base = _starting_point(repo, head, order, recipe, notices)
    check_input(order, recipe)
    review_base = _review_base(repo, order, recipe, base)
    plan, recipe, handoffs = plan_for(order, recipe, roster.roles)
    stages = [stage for one in (recipe, *choices.values()) for stage in one.stages]
    needed = [
        *(role for stage in stages for role in stage.roles),
        *(task.role for task in (plan.tasks if plan else ())),
    ]
    cast, vendors = _cast(repo, settings, roster.roles, needed, ask_consent)
    if any(stage.changes_code or stage.kind == "plan" for stage in stages):
        settings = with_detected(settings, repo, base)
    if needs_check(order, recipe) and not (settings.checks or (plan and any(task.check for task in plan.tasks))):
        raise CrewError(NO_CHECK)
    if (recipe.changes_code or choices) and repo.commit("refs/heads/crew"):
        raise CrewError("a branch named `crew` is in the way of `crew/<run>`; rename it with `git branch -m crew NAME`")
    if find_sandbox(settings.sandbox) is None and settings.sandbox == "auto":
        notices.append("no sandbox works here, so agents and checks can write wherever you can; install bubblewrap")
    subjects = [headline(line.encode(errors="replace").decode()) for line in _subjects(repo)]
    settings = _with_shipping(repo, settings, order, subjects)
    described = (
        (plan.body.lstrip("# ") or plan.tasks[0].goal) if plan else next(iter(handoffs.values()), "").lstrip("# ")
    )
    title = headline(redacted(order.title) or order.request or described or recipe.name)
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
        handoffs=handoffs,
        plan=plan,
        choices=choices,
        review_base=review_base,
        subjects=subjects[:5],
        yes=order.yes,
        attended=order.attended,
        unchecked=order.no_check,
        best_of=order.best_of,
        pick=order.pick,
        shipping=Shipping(hooks=find_hooks(repo) if settings.pr.hooks else "", issue=order.issue),
    )
    refuse_keys_in(spec.commands)
    return Prepared(spec, notices)


def _subjects(repo: Repo) -> list[str]:
    return repo.git("log", "-20", "--no-merges", "--no-show-signature", "--format=%s").splitlines()
