"""The `crew` command: finding a subcommand without loading the others, and turning errors into exit codes."""

import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

import click

from proofcrew import __version__
from proofcrew.model.errors import CrewError, unknown

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# By section: each command's module in `commands`, and the line that `crew --help` shows without loading it.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Start here": {
        "run": ("run", "Take a request to a verified branch."),
        "status": ("status", "List the runs in this repository."),
        "land": ("land", "Bring a verified run into your branch."),
        "check": ("check", "Put the current branch through the gate, with no model."),
        "demo": ("demo", "Watch a whole run on a sample project."),
    },
    "Steer a run": {
        "show": ("follow", "Say where a run stands, and what was proved."),
        "logs": ("follow", "Print what happened in a run."),
        "wait": ("follow", "Follow a run until it ends or needs you."),
        "ui": ("ui", "Watch and steer runs in your browser."),
        "report": ("report", "Write a run as one HTML or Markdown file."),
        "approve": ("steer", "Accept a plan or a finding, and go on."),
        "reject": ("steer", "Turn it down, with feedback or for good."),
        "answer": ("steer", "Reply to an agent's questions, and go on."),
        "resume": ("steer", "Go on with an interrupted or failed run."),
        "attach": ("attach", "Take over a task in its own CLI, then hand it back."),
        "watch": ("attach", "Follow each live agent, in tmux panes if you like."),
        "cancel": ("steer", "Stop a run for good; its work is kept."),
    },
    "The crew": {
        "ask": ("ask", "Put one question or job to one role."),
        "roles": ("roles", "List the roles and who would play them."),
        "recipes": ("recipes", "List the recipes and their stages."),
        "guide": ("guide", "List or print the short references that roles can load."),
        "chain": ("chain", "Save a list of roles as a recipe."),
    },
    "Ship and repeat": {
        "pr": ("pr", "Push a verified run and open its pull request."),
        "merge": ("merge", "Combine several runs through the gate."),
        "loop": ("loop", "Repeat a job on a timer, within a daily cap."),
        "release": ("release", "Bump the version, check, build, tag and publish."),
        "worker": ("worker", "Take steps of Temporal runs on this machine."),
        "tracking": ("tracking", "Give out the next tracking code."),
    },
    "Memory": {
        "notes": ("notes", "Keep what the crew should know about this project."),
        "recall": ("recall", "Search notes, decisions, plans and hand-offs."),
        "stats": ("stats", "Show where time and money go."),
        "idea": ("idea", "Follow ideas from spark to project."),
    },
    "Set up and look after": {
        "init": ("init", "Install crew's commands in Claude Code, or another host."),
        "refresh": ("init", "Update them after agents or settings change."),
        "uninstall": ("init", "Take them out again, to the byte."),
        "switch": ("omc", "Choose how to work beside oh-my-claudecode."),
        "omc": ("omc", "Disable or enable oh-my-claudecode."),
        "import": ("moving", "Bring in another tool's agents, models and notes."),
        "setup-lsp": ("lsp", "Install and register the project's language servers."),
        "doctor": ("doctor", "Find what is wrong with this set-up."),
        "mcp": ("mcp", "Serve crew's tools over MCP, on stdio."),
        "hook": ("hook", "The command that Claude Code's hooks call."),
        "worktree": ("housekeeping", "List or remove pooled worktrees."),
        "gc": ("housekeeping", "Report and free the disk that crew uses."),
        "feedback": ("feedback", "Send a report to crew's maintainers."),
        "version": ("version", "Print crew's version."),
        "completion": ("version", "Print the script for shell completion."),
    },
}
_MODULES = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            raise unknown("command", cmd_name, _MODULES)
        gc.disable()  # what is imported stays to the end, so looking through it now or at exit is wasted time
        module = import_module(f"proofcrew.cli.commands.{_MODULES[cmd_name]}")
        gc.freeze()
        gc.enable()
        return next(one for one in vars(module).values() if isinstance(one, click.Command) and one.name == cmd_name)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        lines = {name: line for section in COMMANDS.values() for name, (_, line) in section.items()}
        named = [CompletionItem(name, help=line) for name, line in lines.items() if name.startswith(incomplete)]
        return named + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), line) for name, (_, line) in section.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="crew")
def crew() -> None:
    """Turns coding CLIs into a team whose "done" is proved on one exact commit."""


def _fail(message: str, code: int) -> NoReturn:
    from proofcrew.model.text import printable

    click.echo(f"crew: {printable(message)}", err=True)
    sys.exit(code)


def _crash(error: Exception) -> NoReturn:
    import sqlite3
    import tempfile
    import traceback

    if type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError):
        from proofcrew.store.journal import unusable

        _fail(unusable(error), 2)
    with tempfile.NamedTemporaryFile("w", prefix="crew-crash-", suffix=".log", delete=False) as log:
        traceback.print_exception(error, file=log)
    _fail(f"crew has a bug ({error!r}); no work is lost. Please report it with {log.name}", 70)


def main() -> None:
    try:
        arguments = [
            os.fsencode(one).decode(errors="replace") if not os.path.exists(one) else one for one in sys.argv[1:]
        ]
        sys.exit(crew.main(arguments, prog_name="crew", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except CrewError as error:
        _fail(str(error), 2)
    except BrokenPipeError:
        os._exit(141)
    except OSError as error:
        _fail(f"{error}; put that right and try again", 2)
    except Exception as error:
        _crash(error)
