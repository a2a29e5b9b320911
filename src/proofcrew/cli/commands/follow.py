"""`crew show`, `logs` and `wait`."""

import click

from proofcrew.cli.output import json_option, print_json, run_argument, styled
from proofcrew.cli.progress import Lines, progress
from proofcrew.cli.summary import present
from proofcrew.engines import control
from proofcrew.engines.report import has_landed, report
from proofcrew.store.rows import Event


@click.command()
@run_argument
@json_option
def show(name: str | None, as_json: bool) -> int:
    """Say where a run stands. The exit code is the run's own."""
    handle = control.find(name)
    landed = has_landed(handle.repo, state := report(handle.record))
    code = present(state, as_json, with_next=not landed)
    if landed and not as_json:
        click.echo("\nIt has landed in your branch.")
    return code


@click.command()
@run_argument
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Then say where it stands, and return.")
@json_option
def wait(name: str | None, timeout: float | None, as_json: bool) -> int:
    """Follow a run until it ends or needs you."""
    record = control.find(name).record
    with progress(record) as tick:
        control.follow(record, tick, timeout)
    return present(report(record), as_json)


@click.command()
@run_argument
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run stops.")
@click.option("--task", metavar="ID", help="Only this task's lines, or this role's.")
@click.option("--prompts", is_flag=True, help="Print each agent's prompt and reply instead.")
@json_option
def logs(name: str | None, follow: bool, task: str | None, prompts: bool, as_json: bool) -> None:
    """Print what happened in a run, with what each agent did."""

    def wanted(event: Event) -> bool:
        return task in (None, event.task or event.role)

    record = control.find(name).record
    lines = Lines(record, 0, lambda line, level: click.echo(styled(line, level, dim=level == "activity")), wanted)
    if follow:
        control.follow(record, (lambda: None) if as_json or prompts else lines)
    if prompts:
        transcripts = [record.transcript(call.key) for call in record.calls() if task in (None, call.task)]
        texts = [path.read_text(encoding="utf-8") for path in transcripts if path.exists()]
        print_json({"run": record.id, "prompts": texts}) if as_json else click.echo(styled("\n".join(texts)))
    elif as_json:
        print_json({"run": record.id, "events": list(filter(wanted, record.events()))})
    else:
        lines()
