"""`crew init`, `refresh` and `uninstall`."""

from typing import Any, get_args

import click

from proofcrew.cli.changes import carry_out, change_options
from proofcrew.cli.options import F
from proofcrew.cli.output import say
from proofcrew.git.repo import project_root
from proofcrew.hosts.claude import install
from proofcrew.hosts.claude.scope import USER, Scope
from proofcrew.model.errors import CrewError
from proofcrew.model.host_settings import Coexistence, Maturity, Output, StatusLine
from proofcrew.model.text import counted

_CHOICES = {
    "mode": (Coexistence, "How to work beside oh-my-claudecode."),
    "output": (Output, "Whether CLAUDE.md imports the prompt or holds it."),
    "maturity": (Maturity, "How much your CLAUDE.md already says; the higher, the shorter our prompt."),
    "status_line": (StatusLine, "Shown only if you have none of your own."),
}
user_option = click.option("--user", is_flag=True, help="For all your projects, rather than this one.")


def _choice_options(command: F) -> F:
    for name, (kind, about) in reversed(_CHOICES.items()):
        choice = click.Choice(get_args(kind), case_sensitive=False)
        command = click.option(f"--{name.replace('_', '-')}", type=choice, help=about)(command)
    return command


def _install(scope: Scope, options: dict[str, Any], *, config: bool = False) -> bool:
    flags = {name: value for name in _CHOICES if (value := options.pop(name, None))}
    found = install.propose(scope, flags, config=config)
    notices = [*found.agent_problems, *found.notices]
    for notice in notices:
        say(notice, "warning")
    say(f"{counted(found.agents, 'agent')} of your own; maturity {found.maturity}; mode {found.settings.mode}")
    facts = {"agents": found.agents, "maturity": found.maturity, "mode": found.settings.mode, "omc": found.beside_omc}
    facts |= {"notices": notices, "plugin": str(install.PLUGIN)}
    return carry_out(found.proposal, install.apply, facts, **options)


def update(options: dict[str, Any]) -> None:
    """The project's install, or else the user's."""
    scope = install.scope_at(project_root(), user=options.pop("user"))
    if (installed := next(filter(install.is_installed, (scope, USER)), None)) is None:
        raise CrewError(f"crew is not installed in {scope.folder}; run `crew init{scope.flag}`")
    _install(installed, options)


@click.command()
@user_option
@click.option("--config", is_flag=True, help="Also write a settings file, with every key explained.")
@_choice_options
@change_options
def init(user: bool, config: bool, **options: Any) -> None:
    """Install crew's commands, hooks, prompt and status line in Claude Code. Your own settings are kept."""
    if _install(install.scope_at(project_root(), user=user), options, config=config):
        say("In a new Claude Code conversation, try `/crew:plan what to build` or `ralph: make the tests pass`.")


@click.command()
@user_option
@_choice_options
@change_options
def refresh(**options: Any) -> None:
    """Bring the install up to date, after your agents or settings change or crew is upgraded."""
    update(options)


@click.command()
@user_option
@change_options
def uninstall(user: bool, **options: Any) -> None:
    """Take crew out of Claude Code. Every byte is restored, and what you added since is kept."""
    scope = install.scope_at(project_root(), user=user)
    proposal = install.propose_removal(scope)
    if not proposal.changes and scope.root and USER.ledger_file.exists():
        say("crew is installed for all your projects; `crew uninstall --user` takes that out")
    carry_out(proposal, install.apply, {}, **options)
