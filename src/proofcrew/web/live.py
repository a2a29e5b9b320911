"""Keeping an open page up to date: a cheap look at the journal ten times a second, and a redraw only after a change."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Callable
from pathlib import Path

import msgspec
from starlette.concurrency import run_in_threadpool

from proofcrew.process.locks import is_locked
from proofcrew.store.journal import Journal, existing
from proofcrew.web.render import Page, digest
from proofcrew.web.views import PLAN_FILE

POLL = 0.1  # seconds
# While a run is under way its clocks move with no write. They are redrawn so rarely that this takes a 500th of a core.
_CLOCK_THRIFT = 500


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


def _changes(build: Callable[[], Page], held: set[str]) -> tuple[bytes, set[str], float]:
    """An event with the panels that the browser does not hold, what it will hold then, and the work that took."""
    started = time.thread_time()
    page = build()
    digests = {name: digest(name, html) for name, html in page.panels.items()}
    panels = [
        {"id": name, "digest": digests[name], "html": str(html)}
        for name, html in page.panels.items()
        if digests[name] not in held
    ]
    event = b"data: %b\n\n" % msgspec.json.encode({"title": page.title, "panels": panels})
    return event, set(digests.values()), time.thread_time() - started


async def updates(
    build: Callable[[], Page], pulse: Pulse, held: set[str], stopping: Callable[[], bool]
) -> AsyncGenerator[bytes]:
    """Server-sent events, until the browser leaves or the server stops."""
    seen, clock_due = None, 0.0
    with contextlib.closing(pulse):
        while not stopping():
            now = pulse.take()
            _, driven, _ = now
            if now != seen or (any(driven) and time.monotonic() > clock_due):
                event, held, work = await run_in_threadpool(_changes, build, held)
                seen, clock_due = now, time.monotonic() + max(1, work * _CLOCK_THRIFT)
                yield event
            await asyncio.sleep(POLL)
