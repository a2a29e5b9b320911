"""`crew run`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from proofcrew.cli.attend import attend, detach_option
from proofcrew.cli.options import as_settings, gate_options, text_or_stdin
from proofcrew.cli.output import at_terminal, json_option, print_json, say, table
from proofcrew.engines import continuity, control
from proofcrew.engines.orders import Order
from proofcrew.engines.report import carry_forward_offer
from proofcrew.engines.start import Prepared, prepare
from proofcrew.git.repo import find_repo
from proofcrew.model.agents import Offer
from proofcrew.model.recipes import Recipe
from proofcrew.model.runs import Spec
from proofcrew.store.database import transaction
from proofcrew.store.ideas import Ideas
from proofcrew.store.journal import Journal


def _consent(offer: Offer) -> bool:
    question = f"{offer.name} is installed too. May it get this project's code, to review and to stand in at a limit?"
    return click.confirm(question, default=False, err=True)


def _players(spec: Spec, recipe: Recipe) -> list[dict[str, Any]]:
    return [
        {"stage": stage.name, "roles": {role: [*map(str, spec.cast[role].routes)] for role in stage.roles}}
        for stage in recipe.stages
    ]


def announce(prepared: Prepared) -> None:
    """What is about to happen, before anything is spent."""
    spec, settings = prepared.spec, prepared.spec.settings
    roles = [role for one in (spec.recipe, *spec.choices.values()) for stage in one.stages for role in stage.roles]
    stages = [stage.name for stage in spec.recipe.stages if stage.kind != "pr" or settings.pr.publish]
    rows = [
        ["run", f"{spec.id}, from {spec.target or 'HEAD'} at {spec.base[:10]}"],
        ["recipe", f"{spec.recipe.name}: {', '.join(stages)}"],
        ["agents", ", ".join(dict.fromkeys(str(route) for role in roles for route in spec.cast[role].routes))],
        *([["publish", "pushes the verified branch and opens a pull request"]] if settings.pr.publish else []),
        *(
            [["engine", f"Temporal; pushes refs/crew/{spec.id}/* to {settings.temporal.remote}"]]
            if settings.engine == "temporal"
            else []
        ),
        *([["set-up", settings.setup]] if settings.setup else []),
        *(
            [["check", "none: --no-check"]]
            if spec.unchecked
            else (["check", line] for line in settings.checks.values())
        ),
    ]
    say("\n".join(map(click.unstyle, table(rows))))
    for notice in prepared.notices:
        say(notice, "warning")


def _rehearse(spec: Spec, as_json: bool) -> None:
    recipes = {one.name: _players(spec, one) for one in (spec.recipe, *spec.choices.values())}
    if as_json:
        stages = recipes.pop(spec.recipe.name)
        commands = {"checks": spec.settings.checks, "setup": spec.settings.setup}
        return print_json({"recipe": spec.recipe.name, "stages": stages, "choices": recipes, **commands})
    for name, stages in recipes.items():
        rows = [
            [stage["stage"], ", ".join(f"{role} ({' or '.join(routes)})" for role, routes in stage["roles"].items())]
            for stage in stages
        ]
        click.echo("\n".join(["", name, *table(rows, "  ")]))


@click.command()
@click.argument("words", metavar="[TASK | -]", nargs=-1)
@click.option("--recipe", metavar="NAME", help="The workflow; `crew recipes` lists them.")
@click.option("--plan", type=Path, metavar="FILE", help="Carry out this plan.")
@click.option("--skip", multiple=True, metavar="STAGE", help="Leave out a stage.")
@click.option("--backend", metavar="NAME", help="The CLI that plays the roles.")
@click.option("--model", metavar="ID", help="One model for every role, with no fallback.")
@click.option("--allow", multiple=True, metavar="NAME", help="Another CLI that may get the code.")
@click.option("--jobs", type=int, metavar="N", help="Agents at once.")
@click.option("--attempts", type=int, metavar="N", help="Attempts per task.")
@click.option("--best-of", type=click.IntRange(1, 16), default=1, metavar="N", help="Race N attempts at each task.")
@click.option("--pick", is_flag=True, help="Wait for you to choose among a brainstorm's or council's options.")
@click.option("--budget", type=float, metavar="USD", help="Wait for you once this much is spent.")
@click.option("--token-budget", type=int, metavar="N", help="Wait for you once this many tokens are used.")
@gate_options
@click.option("--no-check", is_flag=True, help="Run no check; the result is `unchecked`.")
@click.option("--with-changes", is_flag=True, help="Start from your uncommitted changes too.")
@click.option("--after", metavar="RUN", help="Build on that run's branch.")
@click.option("--idea", type=click.IntRange(1, 2**62), metavar="N", help="Take the request from `crew idea`.")
@click.option("--issue", type=click.IntRange(1, 2**31), metavar="N", help="Take the request from that GitHub issue.")
@click.option("--pr/--no-pr", default=None, help="Push the verified branch and open its pull request.")
@click.option("--base", metavar="REV", help="For `review` and `doc`: what to compare with.")
@click.option("--yes", "-y", is_flag=True, help="Pass checkpoints. This never approves a finding of the gate.")
@click.option("--dry-run", is_flag=True, help="Show the stages and models, and stop.")
@click.option("--engine", type=click.Choice(["local", "temporal"]), help="What drives the run.")
@detach_option
@json_option
def run(words: tuple[str, ...], dry_run: bool, detach: bool, as_json: bool, **options: Any) -> int:
    """Take a request to a branch on which the project's checks are proved to pass. `-` reads it from stdin."""
    repo = find_repo()
    attended = at_terminal() and not (detach or as_json or dry_run)
    after, idea, issue = options.pop("after"), options.pop("idea"), options.pop("issue")
    ideas = Ideas(Journal(repo.state).database) if idea else None
    request = "\n\n".join([*([ideas.get(idea).text] if ideas else []), text_or_stdin(" ".join(words))])
    own = {name: options.pop(name) for name in Order.__struct_fields__ if name in options}
    order = Order(request, flags=as_settings(options), attended=attended, **own)
    if issue:
        from proofcrew.engines.shipping.issues import from_issue

        order = from_issue(repo, issue, order)
    prepared = prepare(repo, order, _consent if attended and not order.yes else None)
    if after:
        prepared = replace(prepared, spec=continuity.after(prepared.spec, control.find(after)))
    elif carried := carry_forward_offer(repo):
        say(carried)
    announce(prepared)
    if dry_run:
        _rehearse(prepared.spec, as_json)
        return 0
    handle = control.create(repo, prepared.spec)
    if ideas:
        with transaction(ideas.database):
            ideas.move(idea, "project", f"run {prepared.spec.id}")
    return attend(handle, detach=detach, as_json=as_json)
