"""The live table: each task, its agent, what it is doing, its time and its cost."""

import contextlib
import time
from collections.abc import Callable, Generator

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from proofcrew.cli.output import COLOURS, duration, money
from proofcrew.cli.progress import Lines
from proofcrew.cli.summary import cost
from proofcrew.engines.report import Report, report
from proofcrew.model.text import counted, headline, printable
from proofcrew.store.record import Record
from proofcrew.store.rows import CallRow, Event

REDRAW = 0.2  # seconds
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARKS = {"done": "✓", "failed": "✗", "waiting": "?", "pending": "·", "skipped": "-", "dropped": "-"}
_IDLE = ("pending", "done", "skipped", "dropped")


def _row(name: str, status: str, call: CallRow | None, doing: str, seconds: float, spent: float | None) -> list[Text]:
    mark = _MARKS.get(status) or _SPINNER[int(time.time() / REDRAW) % len(_SPINNER)]
    agent = f"{call.role} · {call.model or call.backend}" if call else ""
    if call and not call.ended:
        doing = call.activity or doing
    return [
        Text(f"{mark} {headline(name, 24)}", COLOURS.get(status, "dim")),
        Text(status, COLOURS.get(status, "dim")),
        Text(headline(agent, 32), "dim"),
        Text(headline(doing, 200)),
        Text(duration(seconds) if seconds else "", "dim"),
        Text("" if spent is None else money(spent), "dim"),
    ]


def _draw(state: Report, height: int) -> Group:
    grid = Table.grid(padding=(0, 2), expand=True)
    for column in range(6):
        grid.add_column(no_wrap=True, ratio=1 if column == 3 else None, justify="right" if column > 3 else "left")
    latest = {call.task: call for call in state.calls}
    tasks = state.tasks if len(state.tasks) <= height else sorted(state.tasks, key=lambda t: t.status in _IDLE)[:height]
    for task in tasks:
        grid.add_row(
            *_row(task.id, task.status, latest.get(task.id), task.detail or task.goal, task.seconds, task.cost_usd)
        )
    listed = {task.id for task in state.tasks}
    for call in state.calls:
        if not call.ended and call.task not in listed:
            grid.add_row(*_row(state.stage, "running", call, "thinking", time.time() - call.started, None))
    done = sum(task.status == "done" for task in state.tasks)
    facts = [state.stage, *([f"{done} of {counted(len(state.tasks), 'task')}"] if state.tasks else [])]
    return Group(Text(), grid, Text(printable(" · ".join([*facts, duration(state.seconds), cost(state)])), "bold"))


def _worth_a_line(event: Event) -> bool:
    """The table already shows what tasks are doing."""
    return event.level != "activity" and (event.kind, event.level) != ("task", "info")


@contextlib.contextmanager
def live_view(record: Record) -> Generator[Callable[[], None]]:
    console = Console(stderr=True)
    drawn = 0.0

    def write(line: str, level: str) -> None:
        console.print(Text(printable(line), COLOURS.get(level, "")))

    def tick() -> None:
        nonlocal drawn
        if time.monotonic() - drawn > REDRAW:
            drawn = time.monotonic()
            with contextlib.suppress(OSError):  # the terminal has been closed
                lines()
                live.update(_draw(report(record), max(console.height - 8, 4)), refresh=True)

    lines = Lines(record, record.last_event(), write, _worth_a_line)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield tick
        lines()
