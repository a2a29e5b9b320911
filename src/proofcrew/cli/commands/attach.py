"""`crew attach` and `crew watch`."""

import os
import subprocess

import click

from proofcrew.cli import panes
from proofcrew.cli.output import at_terminal, json_option, run_argument, say
from proofcrew.cli.progress import progress
from proofcrew.cli.summary import present
from proofcrew.engines import attaching, control
from proofcrew.engines.report import report
from proofcrew.model.errors import CrewError
from proofcrew.store.record import Record


def _follow(record: Record, beside: panes.Panes | None = None, *, as_json: bool = False) -> int:
    def look() -> None:
        tick()
        if beside:
            beside()

    try:
        with progress(record) as tick:
            control.follow(record, look)
    finally:
        if beside:
            beside.show([])
    return present(report(record), as_json)


@click.command()
@run_argument
@click.argument("task", required=False)
@click.option("--shell", is_flag=True, help="Open a shell in the worktree instead of the agent's CLI.")
def attach(name: str | None, task: str | None, shell: bool) -> int:
    """Take over a running, waiting or failed task in its own CLI and worktree. When you leave, the gate judges it."""
    try:
        handle = control.find(name)
    except CrewError:
        if task or not name or name not in [one.id for one in control.find(None).record.tasks()]:
            raise
        handle, task = control.find(None), name
    attaching.attach(handle, task, say, shell=shell)
    return _follow(handle.record)


@click.command()
@run_argument
@click.option("--tmux", is_flag=True, help="Give each live agent a pane.")
@json_option
def watch(name: str | None, tmux: bool, as_json: bool) -> int:
    """Follow a run until it ends or needs you."""
    record = control.find(name).record
    if not tmux or report(record).status != "running":
        return _follow(record, as_json=as_json)
    if pane := os.environ.get("TMUX_PANE"):
        return _follow(record, panes.Panes(record, pane), as_json=as_json)
    session = f"crew-{record.id}"
    panes.tmux("new-session", "-d", "-s", session, *panes.crew("watch", record.id, "--tmux"))
    if as_json or not at_terminal():
        say(f"`tmux attach -t {session}` shows it")
        return present(report(record), as_json) if as_json else 0
    subprocess.run(["tmux", "attach", "-t", session], check=False)
    return present(report(record), as_json=False)
