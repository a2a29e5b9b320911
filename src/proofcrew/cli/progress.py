"""Showing a run as it goes: plain lines, with a live table under them in a terminal."""

import contextlib
import os
import sys
from collections.abc import Callable, Generator

from proofcrew.cli.output import say
from proofcrew.store.record import Record
from proofcrew.store.rows import Event


def describe(event: Event, started: float) -> str:
    minutes, seconds = divmod(int(event.at - started), 60)
    who = event.task or event.role or ("" if event.kind == "stage" else event.stage)
    text = f"== {event.text}" if event.kind == "stage" else event.text.replace("\n", "\n       ")
    return f"{minutes:3}:{seconds:02} {who}{': ' if who else ''}{text}"


class Lines:
    """Each call prints the events that are new."""

    def __init__(self, record: Record, after: int, write: Callable[[str, str], None], shown: Callable[[Event], bool]):
        self._record, self._after, self._write, self._shown = record, after, write, shown
        self._started = record.row().created

    def __call__(self) -> None:
        for event in self._record.events(self._after):
            self._after = event.number
            if self._shown(event):
                self._write(describe(event, self._started), event.level)


@contextlib.contextmanager
def progress(record: Record) -> Generator[Callable[[], None]]:
    """Gives the function to call whenever there may be news."""
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        from proofcrew.cli.live import live_view

        with live_view(record) as tick:
            yield tick
        return
    lines = Lines(record, record.last_event(), say, lambda event: event.level != "activity")
    yield lines
    lines()
