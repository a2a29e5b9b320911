"""`crew loop`."""

import time
from typing import Any

import click

from proofcrew.cli.options import as_settings, gate_options, text_or_stdin
from proofcrew.cli.output import duration, json_option, print_json, say, styled, table
from proofcrew.engines.loops import control
from proofcrew.engines.loops.control import LoopReport
from proofcrew.git.repo import Repo, find_repo
from proofcrew.model.errors import unknown
from proofcrew.model.text import counted, headline
from proofcrew.store.journal import Journal
from proofcrew.store.loops import Job, Loop, Loops

_name_argument = click.argument("name", required=False)


class _Loop(click.Group):
    """`crew loop 10m TASK` stands for `crew loop start 10m TASK`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0].isalpha() and args[0] not in self.commands and not args[1:]:
            raise unknown("loop command", args[0], self.commands)
        implied = args and args[0] not in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, ["start", *args] if implied else args)


@click.group(cls=_Loop, subcommand_metavar="INTERVAL TASK | COMMAND [NAME]")
def loop() -> None:
    """Have an agent look at something on a timer, as in `crew loop 10m "read app.log" --recipe fix`."""


def _next_turn(state: LoopReport) -> str:
    if state.due is None:
        return ""
    return f"next in {duration(max(state.due - time.time(), 0))}" if state.alive else "waits for `crew loop tick`"


def loop_rows(states: list[LoopReport]) -> list[str]:
    rows = [
        [one.name, one.status, duration(one.interval), str(one.iterations), _next_turn(one), headline(one.task)]
        for one in states
    ]
    return table([["LOOP", "STATUS", "EVERY", "DONE", "", "TASK"], *rows])


def _present(repo: Repo, loops: Loops, shown: Loop, as_json: bool) -> None:
    state = control.describe(repo, loops, loops.get(shown.id))
    if as_json:
        return print_json(state)
    spent = loops.spent()
    past = [[str(one.number), one.status, headline(one.summary, 100)] for one in state.history]
    lines = [
        *loop_rows([state]),
        *([styled(state.reason, "warning")] if state.reason else []),
        *table(past, "  "),
        *([f"opened: {', '.join(state.runs)}"] if state.runs else []),
        styled(f"in 24 hours, by all loops: {counted(spent.calls, 'call')}, ${spent.cost_usd:.2f} known", dim=True),
    ]
    return click.echo("\n".join(lines))


def _find(name: str | None) -> tuple[Repo, Loops, Loop]:
    repo = find_repo()
    loops = Loops(Journal(repo.state).database)
    return repo, loops, loops.find(name)


@loop.command()
@click.argument("interval")
@click.argument("words", metavar="(TASK | -)", nargs=-1, required=True)
@click.option("--max-iterations", type=click.IntRange(1, 10**9), metavar="N", help="Stop after this many.")
@click.option("--recipe", default="", metavar="NAME", help="Start a run of this for each new finding.")
@click.option("--name", default="default", metavar="NAME", help="Needed to have several loops at once.")
@click.option("--pr/--no-pr", default=None, help="Open a pull request for each verified run.")
@click.option("--yes", "-y", is_flag=True, help="Let those runs pass their checkpoints.")
@click.option("--backend", metavar="NAME", help="The CLI that plays the roles.")
@click.option("--model", metavar="ID", help="One model for every role.")
@gate_options
@click.option("--detach", is_flag=True, help="Return at once, and let the loop go on by itself.")
@json_option
def start(interval: str, words: tuple[str, ...], name: str, detach: bool, as_json: bool, **options: Any) -> int:
    """Start a loop; the word `start` may be left out. Ctrl-C pauses it."""
    from proofcrew.engines.loops import jobs, timer

    repo = find_repo()
    own = {key: options.pop(key) for key in ("recipe", "pr", "yes")}
    limit = options.pop("max_iterations") or 0
    flags = {key: value for key, value in as_settings(options).items() if value}
    job = Job(text_or_stdin(" ".join(words)), jobs.parse_interval(interval), limit, flags=flags, **own)
    started = jobs.start(repo, name, job)
    loops = Loops(Journal(repo.state).database)
    then = f"each new finding starts a `{started.job.recipe}` run" if started.job.recipe else "it only reports"
    say(f"every {duration(job.interval)}; {then}")
    try:
        control.detach(repo, started) if detach else timer.run(repo, started.id, say)
    except KeyboardInterrupt:
        loops.move(started, "paused", "stopped with Ctrl-C")
        say(f"paused; `crew loop resume {started.name}` goes on, and `crew loop cancel {started.name}` ends it")
        return 130
    _present(repo, loops, started, as_json)
    return {"failed": 1, "cancelled": 130}.get(loops.get(started.id).state, 0)


@loop.command()
@_name_argument
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show a loop and its latest iterations."""
    _present(*_find(name), as_json)


@loop.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the loops of this repository."""
    states = control.overview(find_repo())
    if as_json:
        return print_json({"loops": states})
    return click.echo("\n".join(loop_rows(states)) if states else "there is no loop here")


@loop.command()
@_name_argument
@json_option
def pause(name: str | None, as_json: bool) -> None:
    """Start no further iteration until it is resumed."""
    repo, loops, found = _find(name)
    _present(repo, loops, control.pause(loops, found), as_json)


@loop.command()
@_name_argument
@json_option
def resume(name: str | None, as_json: bool) -> None:
    """Go on, in the background, with a loop that is paused or has failed."""
    repo, loops, found = _find(name)
    _present(repo, loops, control.resume(repo, loops, found), as_json)


@loop.command()
@_name_argument
@json_option
def cancel(name: str | None, as_json: bool) -> None:
    """End a loop for good, with whatever it is doing now."""
    repo, loops, found = _find(name)
    _present(repo, loops, control.cancel(repo, loops, found), as_json)


@loop.command()
@click.option("--detach", is_flag=True, help="Give each such loop a process of its own again, and return at once.")
@json_option
def tick(detach: bool, as_json: bool) -> None:
    """For cron: run the iteration that is due of each active loop that has no process, as after a reboot."""
    repo = find_repo()
    if detach:
        for name in control.revive(repo):
            say(f"the loop {name} goes on")
    elif idle := [state.name for state in control.overview(repo) if state.status == "active" and not state.alive]:
        from proofcrew.engines.loops import timer
        from proofcrew.engines.start import refuse_nesting

        refuse_nesting()
        for name in idle:
            timer.run(repo, _find(name)[2].id, say, once=True)
    if as_json:
        print_json({"loops": control.overview(repo)})
