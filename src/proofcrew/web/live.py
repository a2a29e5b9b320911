"""Keeping an open page up to date: a cheap look at the journal ten times a second, and a redraw only after a change."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from pathlib import Path

import msgspec
from starlette.concurrency import iterate_in_threadpool

from proofcrew.process.locks import is_locked
from proofcrew.store.journal import Journal, existing
from proofcrew.web.render import Page, digest
from proofcrew.web.views import PLAN_FILE

POLL = 0.1  # seconds
# While a run is under way its clocks move with no write. The dearer a page is to draw, the rarer those redraws.
_CLOCK_THRIFT = 2000


class Pulse:
    """Everything that can alter a page: a write to the journal, a driver's death, and an edit to a waiting plan."""

    def __init__(self, folder: Path, run: str | None) -> None:
        self._folder, self._run = folder, run
        self._journal: Journal | None = None
        self._version = -1
        self._locks: list[Path] = []
        self._plans: list[Path] = []

    def take(self) -> tuple[int, list[bool], list[int]]:
        if (journal := self._journal or existing(self._folder)) is None:
            return -1, [], []
        self._journal = journal
        if (version := journal.database.execute("PRAGMA data_version").fetchone()[0]) != self._version:
            self._version = version
            shown = [(row.status, journal.record(row.id)) for row in journal.recent(0) if self._run in (None, row.id)]
            self._locks = [record.lock for status, record in shown if status == "running"]
            self._plans = [record.folder / PLAN_FILE for _, record in shown if self._run]
        return version, list(map(is_locked, self._locks)), list(map(_modified, self._plans))

    def close(self) -> None:
        if self._journal:
            self._journal.database.close()


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


def _changes(build: Callable[[], Page], held: dict[str, str]) -> Iterator[bytes]:
    """An event for each panel that the browser does not hold as it is now, from the top of the page down."""
    page = build()
    for name, panel in page.panels.items():
        if (mark := digest(html := panel())) != held.get(name):
            held[name] = mark
            event = {"title": page.title, "id": name, "digest": mark, "html": str(html)}
            yield b"data: %b\n\n" % msgspec.json.encode(event)


async def updates(
    build: Callable[[], Page], pulse: Pulse, held: dict[str, str], stopping: Callable[[], bool]
) -> AsyncGenerator[bytes]:
    """Server-sent events, until the browser leaves or the server stops."""
    seen, clock_due = None, 0.0
    with contextlib.closing(pulse):
        while not stopping():
            now = pulse.take()
            _, driven, _ = now
            if now != seen or (any(driven) and time.monotonic() > clock_due):
                started = time.process_time()
                async for event in iterate_in_threadpool(_changes(build, held)):
                    yield event
                work = time.process_time() - started
                seen, clock_due = now, time.monotonic() + min(max(work * _CLOCK_THRIFT, 5), 60)
            await asyncio.sleep(POLL)
