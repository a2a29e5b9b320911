"""The start of a conversation, and its restart after compaction. With nothing under way it says nothing."""

import contextlib
import os
import shlex
import shutil
import sqlite3
import sys
import time
from pathlib import Path

from proofcrew.engines import control
from proofcrew.engines.loops.control import overview, revive
from proofcrew.engines.report import carry_forward_offer
from proofcrew.git.repo import repo_if_any
from proofcrew.hosts.claude import chain_progress, modes
from proofcrew.hosts.claude.preferences import preferences
from proofcrew.hosts.claude.wire import Answer, Event, claude_state, notice
from proofcrew.model.errors import CrewError
from proofcrew.store.journal import existing

_MOST_RUNS = 5
_MEMO_SECONDS = 7 * 86400
_WHAT_NEXT = {"running": "`crew wait {}` follows it", "waiting": "`crew show {}` says for what"}


def under_way(root: Path) -> list[str]:
    """One line for each thing in this project that a new conversation should know of."""
    repo = repo_if_any(root)
    if repo is None or (journal := existing(repo.state)) is None:
        return []
    lines: list[str] = []
    for row in journal.recent(_MOST_RUNS):
        status = control.status(journal.record(row.id), row)
        if status in ("running", "waiting", "interrupted"):
            what_next = _WHAT_NEXT.get(status, "`crew resume {} --detach` goes on with it").format(row.id)
            lines.append(f"Run {row.id} ({row.title!r}) is {status} at {row.stage or 'its start'}; {what_next}.")
    if not lines and (carried := carry_forward_offer(repo)):
        lines.append(f"From crew: {carried}.")
    revive(repo)
    loops = [
        f"Loop {loop.name!r} is {loop.status}; `crew loop status` shows it."
        for loop in overview(repo, journal)
        if loop.status in ("active", "paused")
    ]
    return [*lines[:_MOST_RUNS], *loops[:_MOST_RUNS]]


def _own_state(session: str) -> list[str]:
    mode, chain = modes.load(session), chain_progress.load(session)
    return [*([modes.instructions(mode), f"The task: {mode.task}"] if mode else []), *([str(chain)] if chain else [])]


def _put_crew_on_path() -> None:
    """The slash commands call `crew`, which may be in an environment that Claude Code was not started from."""
    programs, exports = Path(sys.executable).parent, os.environ.get("CLAUDE_ENV_FILE")
    if exports and not shutil.which("crew") and (programs / "crew").exists():
        only_crew = Path(claude_state("bin"))  # so that our `python` and `pip` never stand in for the user's
        only_crew.mkdir(parents=True, exist_ok=True)
        (only_crew / "crew").unlink(missing_ok=True)
        (only_crew / "crew").symlink_to(programs / "crew")
        with open(exports, "a", encoding="utf-8") as file:
            file.write(f'export PATH="$PATH":{shlex.quote(str(only_crew))}\n')


def _forget_old_conversations() -> None:
    modes.end_abandoned()
    for memo in Path(claude_state("conversations")).glob("*"):
        with contextlib.suppress(FileNotFoundError):  # another conversation is starting too
            if memo.stat().st_mtime < time.time() - _MEMO_SECONDS:
                memo.unlink()


def on_start(event: Event) -> Answer:
    _forget_old_conversations()
    _put_crew_on_path()
    problems: list[str] = preferences(event)["problems"]
    lines: list[str] = []
    try:
        lines += _own_state(event.session) if event.session else []
    except CrewError as error:
        modes.end(event.session)
        problems.append(str(error))
    try:
        lines += under_way(Path(event.root))
    except CrewError as error:
        problems.append(str(error))
    except sqlite3.DatabaseError as error:
        problems.append(f"the journal cannot be read ({error}); `crew status` says what to do")
    return (notice("; ".join(problems)) if problems else {}) | (event.context("\n".join(lines)) if lines else {})
