"""`crew stats`."""

import csv
import sys

import click
from msgspec.structs import astuple

from proofcrew.cli.output import duration, json_option, money, print_json, styled, table
from proofcrew.git.repo import find_repo
from proofcrew.model.text import counted, printable
from proofcrew.store import stats as figures
from proofcrew.store.journal import existing, no_run

_BAR = 16
_LEVELS = "▁▂▃▄▅▆▇█"


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value).strip()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"


def _overview(found: figures.Stats) -> list[list[str]]:
    busiest = max(day.runs for day in found.days)
    share = f"{found.first_attempt / found.tasks:.0%}" if found.tasks else "none"
    return [
        ["runs", _listed(found.runs)],
        ["by day", "".join(_LEVELS[day.runs * 7 // busiest] for day in found.days) + f" since {found.days[0].day}"],
        ["first attempt", f"{share} of {counted(found.tasks, 'task')}; retries: {found.retries}"],
        ["gate catches", _listed(found.gate_catches)],
        ["events", _listed(found.events)],
    ]


def _breakdown(found: figures.Stats, by: str) -> list[list[str]]:
    slices = [one for one in found.slices if one.by == by]
    longest = max((one.seconds for one in slices), default=0) or 1
    rows = [
        [
            s.name,
            str(s.calls),
            str(s.retries),
            money(s.cost_usd),
            duration(s.seconds),
            "█" * round(s.seconds / longest * _BAR),
        ]
        for s in slices
    ]
    return [[by.upper(), "CALLS", "RETRIES", "COST", "AGENT TIME", ""], *rows]


def _text(found: figures.Stats) -> str:
    patterns = [[p.kind, p.level, p.stage, p.role, f"{p.times} in {counted(p.runs, 'run')}"] for p in found.patterns]
    blocks = [
        table(_overview(found)),
        *(table(_breakdown(found, by)) for by in ("recipe", "role", "model")),
        table([["RECURRING", "LEVEL", "STAGE", "ROLE", "TIMES"], *patterns]) if patterns else [],
        [styled(f"{role} runs near its deadline; raise timeouts.agent", "warning") for role in found.near_deadline],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


@click.command()
@click.option(
    "--runs", type=click.IntRange(1, 2**62), default=figures.USUAL_RUNS, show_default=True, help="The latest."
)
@click.option("--all", "every", is_flag=True, help="Every run.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the figures by recipe, role and model as CSV.")
@json_option
def stats(runs: int, every: bool, as_csv: bool, as_json: bool) -> None:
    """Show first-attempt success, retries, gate catches, and time and cost by recipe, role and model."""
    journal = existing(find_repo().state)
    found = figures.stats(journal.database, -1 if every else runs) if journal else figures.Stats()
    if as_json:
        print_json(found)
    elif as_csv:
        csv.writer(sys.stdout).writerows(
            [figures.Slice.__struct_fields__, *(map(_cell, astuple(s)) for s in found.slices)]
        )
    else:
        click.echo(_text(found) if found.runs else no_run(None))
