"""`crew init`, `refresh` and `uninstall`."""

from typing import Any, get_args

import click

from proofcrew.cli.changes import carry_out, change_options
from proofcrew.cli.options import F
from proofcrew.cli.output import say
from proofcrew.git.repo import project_root
from proofcrew.hosts.claude import install
from proofcrew.hosts.claude.scope import USER, Scope
from proofcrew.model import extras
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

host_option = click.option(
    "--host",
    type=click.Choice(["claude", "codex", "gemini", "opencode", "openclaw"], case_sensitive=False),
    default="claude",
    help="Default: Claude Code. In the others, crew is installed for all your projects.",
)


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


def _install_elsewhere(host: str, force: bool, options: dict[str, Any]) -> None:
    from proofcrew.hosts import clis
    from proofcrew.hosts.openclaw import install as openclaw

    if given := [name for name in ("config", *_CHOICES) if options.pop(name)]:
        raise CrewError(f"--{given[0].replace('_', '-')} is only for Claude Code; leave it out")
    extras.require("mcp")
    found = openclaw.propose(force=force) if host == "openclaw" else clis.propose(host)
    for notice in found.notices:
        say(notice, "warning")
    if carry_out(found.proposal, found.apply, {"host": host, "notices": found.notices}, **options):
        say(found.first_step)


def _uninstall_elsewhere(host: str, options: dict[str, Any]) -> None:
    from proofcrew.hosts import clis, ledger
    from proofcrew.hosts.openclaw import install as openclaw

    proposal = openclaw.propose_removal() if host == "openclaw" else clis.propose_removal(host)
    carry_out(proposal, ledger.apply, {"host": host}, **options)


def update(options: dict[str, Any]) -> None:
    """The project's install, or else the user's."""
    scope = install.scope_at(project_root(), user=options.pop("user"))
    if (installed := next(filter(install.is_installed, (scope, USER)), None)) is None:
        raise CrewError(f"crew is not installed in {scope.folder}; run `crew init{scope.flag}`")
    _install(installed, options)


@click.command()
@host_option
@click.option("--force", is_flag=True, help="OpenClaw: replace agents and skills of the same name as crew's.")
@user_option
@click.option("--config", is_flag=True, help="Also write a settings file, with every key explained.")
@_choice_options
@change_options
def init(host: str, force: bool, user: bool, config: bool, **options: Any) -> None:
    """Install crew in Claude Code, or in another host. Your own settings are kept."""
    if force and host != "openclaw":
        raise CrewError("--force is only for --host openclaw; leave it out")
    if host != "claude":
        _install_elsewhere(host, force, options | {"config": config})
    elif _install(install.scope_at(project_root(), user=user), options, config=config):
        say("In a new Claude Code conversation, try `/crew:plan what to build` or `ralph: make the tests pass`.")


@click.command()
@user_option
@_choice_options
@change_options
def refresh(**options: Any) -> None:
    """Bring the install up to date, after your agents or settings change or crew is upgraded."""
    update(options)


@click.command()
@host_option
@user_option
@change_options
def uninstall(host: str, user: bool, **options: Any) -> None:
    """Take crew out of Claude Code, or another host. Every byte is restored, and what you added since is kept."""
    if host != "claude":
        return _uninstall_elsewhere(host, options)
    scope = install.scope_at(project_root(), user=user)
    proposal = install.propose_removal(scope)
    if not proposal.changes and scope.root and USER.ledger_file.exists():
        say("crew is installed for all your projects; `crew uninstall --user` takes that out")
    carry_out(proposal, install.apply, {}, **options)
    return None
