"""`crew setup-lsp`."""

import shlex
from pathlib import Path

import click

from proofcrew.cli.changes import carry_out, change_options, confirm
from proofcrew.cli.output import say, styled, table
from proofcrew.git.repo import find_repo
from proofcrew.hosts import ledger, lsp
from proofcrew.hosts.lsp import Tool


def _show(folder: Path, tools: list[Tool], commands: list[str]) -> None:
    rows = [[tool.name, lsp.state(folder, tool), lsp.locate(tool) or ""] for tool in tools]
    click.echo("\n".join(table(rows)) or f"this project has none of these: {', '.join(lsp.LANGUAGES)}")
    for command in commands:
        click.echo(styled(f"run    {command}"))


def _install(tools: list[Tool]) -> dict[str, str]:
    """The problem of each that failed. One package may bring several servers."""
    problems: dict[str, str] = {}
    for tool in tools:
        say(f"setting up {tool.name}")
        if not lsp.locate(tool) and (problem := lsp.install(tool)):
            problems[tool.name] = problem
            say(f"{tool.name}: {problem}", "error")
        lsp.link(tool)
    return problems


@click.command("setup-lsp")
@click.argument("names", metavar="[NAME]...", nargs=-1, type=click.Choice(list(lsp.TOOLS), case_sensitive=False))
@change_options
def setup_lsp(names: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> int:
    """Install the project's language servers and ast-grep, without root, and register them with Claude Code.

    NAME is python, typescript, json, css, html, yaml, go or ast-grep. Default: what the project's files call for.
    """
    repo = find_repo()
    folder = repo.root / ".claude"
    tools = [lsp.TOOLS[name] for name in dict.fromkeys(names)] or lsp.needed(repo)
    wanted = [tool for tool in tools if lsp.state(folder, tool) != "ready"]
    commands = list(dict.fromkeys(shlex.join(lsp.install_command(tool)) for tool in wanted if not lsp.locate(tool)))
    if not as_json:
        _show(folder, tools, commands)
    problems: dict[str, str] = {}
    if wanted and not dry_run:
        if not yes:
            confirm(f"Set up {', '.join(tool.name for tool in wanted)}?")
        problems = _install(wanted)
    proposal = lsp.propose(folder, [tool for tool in wanted if tool.name not in problems])
    facts = {"tools": [tool.name for tool in tools], "commands": commands, "problems": problems}
    if carry_out(proposal, ledger.apply, facts, dry_run=dry_run, yes=True, as_json=as_json):
        if proposal.changes:
            say("Claude Code loads them in a new conversation, once you trust this folder.")
        if lsp.AST_GREP in wanted and lsp.state(folder, lsp.AST_GREP) == "unregistered":
            say(f"add {lsp.link_folder()} to PATH, so that agents find ast-grep", "warning")
    return int(bool(problems))
