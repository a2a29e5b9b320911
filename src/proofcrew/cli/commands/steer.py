"""`crew approve`, `reject`, `answer`, `resume` and `cancel`."""

from collections.abc import Callable
from typing import Any

import click

from proofcrew.cli.attend import attend, detach_option
from proofcrew.cli.options import text_or_stdin
from proofcrew.cli.output import json_option, print_json, run_argument, say
from proofcrew.cli.summary import present
from proofcrew.engines import control
from proofcrew.engines.report import report
from proofcrew.git.repo import find_repo, project_root, repo_if_any
from proofcrew.model.errors import CrewError
from proofcrew.store.journal import existing


def _answering(command: Callable[..., int]) -> Callable[..., int]:
    command = detach_option(json_option(command))
    command = click.option("--all", "every", is_flag=True, help="Everything that is waiting.")(command)
    return click.option("--task", metavar="ID", help="Which task, if several are waiting.")(command)


def _reply(name: str | None, approved: bool, text: str, task: str | None, every: bool, **how: bool) -> int:
    handle = control.find(name)
    for key, question in control.choose(handle.record, task, every).items():
        control.answer(handle.record, key, question, approved, text)
    return attend(handle, **how)


@click.command()
@run_argument
@_answering
def approve(name: str | None, **options: Any) -> int:
    """Accept what the run is waiting on: its plan, with your edits, or exactly the change that the gate showed."""
    return _reply(name, True, "", **options)


@click.command()
@run_argument
@click.option("--feedback", default="", metavar="TEXT", help="What to do instead. Without it, the work stops.")
@_answering
def reject(name: str | None, feedback: str, **options: Any) -> int:
    """Turn down what the run is waiting on."""
    return _reply(name, False, text_or_stdin(feedback), **options)


@click.command()
@click.argument("words", metavar="[RUN] (TEXT | -)", nargs=-1, required=True)
@_answering
def answer(words: tuple[str, ...], **options: Any) -> int:
    """Reply to the interviewer, or to an agent that is blocked. A reply never approves anything."""
    *names, reply = words
    if names[1:] or not (text := text_or_stdin(reply).strip()):
        raise CrewError('give the reply as one quoted text, as in `crew answer "use Redis"`')
    name = next(iter(names), None)
    for question in control.choose(control.find(name).record, options["task"], options["every"]).values():
        if not question.takes_reply:
            raise CrewError(f"this {question.kind} takes a decision, not a reply; use `crew approve` or `crew reject`")
    return _reply(name, False, text, **options)


@click.command()
@run_argument
@click.option("--budget", type=click.FloatRange(0, 1e9), metavar="USD", help="A new total budget.")
@click.option("--token-budget", type=click.IntRange(0, 10**15), metavar="N", help="A new total of tokens.")
@detach_option
@json_option
def resume(name: str | None, budget: float | None, token_budget: int | None, detach: bool, as_json: bool) -> int:
    """Go on with a run. No finished step is done again, and failed tasks get new attempts."""
    handle = control.find(name)
    control.renew(handle.record, budget, token_budget)
    return attend(handle, detach=detach, as_json=as_json)


def _has_run(*, running: bool) -> bool:
    repo = repo_if_any()
    journal = existing(repo.state) if repo else None
    return bool(journal and any(row.status == "running" or not running for row in journal.recent(1)[:1]))


def _refuse_if_looping() -> None:
    """With nothing running, a bare `crew cancel` may well be meant for the loop, and would end a waiting run."""
    from proofcrew.store.loops import OPEN, Loops

    journal = existing(find_repo().state)
    if journal and any(loop.state in OPEN for loop in Loops(journal.database).listed()):
        raise CrewError("a loop is open and no run is at work; use `crew loop cancel`, or `crew cancel RUN` for a run")


@click.command()
@run_argument
@json_option
def cancel(name: str | None, as_json: bool) -> None:
    """Stop a run for good, and end its processes. Every attempt stays reachable under refs/crew.

    Without RUN, this also ends the modes of Claude Code conversations in this project.
    """
    from proofcrew.hosts.claude.activity import end_all

    ended = [] if name else end_all(project_root())
    for activity in ended:
        say(f"ended {activity.progress}")
    # Whoever stops a mode does not mean to lose a run that is only waiting.
    if ended and not _has_run(running=any(activity.kind != "chain" for activity in ended)):
        return print_json({"run": None, "status": "cancelled", "conversations": ended}) if as_json else None
    if not name and not _has_run(running=True):
        _refuse_if_looping()
    handle = control.find(name)
    if not control.cancel(handle):
        say("the run was over already")
    present(report(handle.record), as_json)
    return None
