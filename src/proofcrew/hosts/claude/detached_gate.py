"""The gate in a process of its own, since a hook that times out lets the conversation go.

A job is a folder, named for the tree, within the mode's. Its process ends itself when that folder is removed.
"""

import os
import shutil
import sys
import threading
import time
from pathlib import Path

import msgspec

from proofcrew import atomic
from proofcrew.config.settings import without_keys
from proofcrew.engines.background import in_background
from proofcrew.git.repo import Repo, find_repo
from proofcrew.hosts.claude.wire import read_text
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Evidence
from proofcrew.model.settings import Settings
from proofcrew.process.locks import is_locked, try_lock

_POLL = 0.05
_SETTINGS, _COMMITS, _EVIDENCE, _LOCK = "settings.json", "commits", "evidence.json", "lock"


def freeze(folder: Path, settings: Settings) -> None:
    """So that the model cannot change what judges it."""
    atomic.replace(folder / _SETTINGS, msgspec.json.encode(without_keys(settings)))


def stop_jobs(folder: Path) -> None:
    for job in folder.glob("gate-*"):
        shutil.rmtree(job, ignore_errors=True)  # its process may be writing its last file


def evidence_for(folder: Path, repo: Repo, base: str, commit: str, seconds: float) -> Evidence | None:
    """None if the gate is still running after `seconds`."""
    job = folder / f"gate-{repo.tree(commit)}"
    if not (job / _COMMITS).exists():
        stop_jobs(folder)
        lock = try_lock(job / _LOCK)
        (job / _COMMITS).write_text(f"{base} {commit}")
        in_background(repo, __name__, str(job), job, lock)
    deadline = time.monotonic() + seconds
    while is_locked(job / _LOCK):
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL)
    if not (job / _EVIDENCE).exists():
        last_words = read_text(f"{job}/driver.log").strip().rpartition("\n")[2]
        raise CrewError(f"the gate could not run: {last_words or 'its process was ended; try `crew check`'}")
    evidence = msgspec.json.decode((job / _EVIDENCE).read_bytes(), type=Evidence)
    stop_jobs(folder)
    return evidence


def _end_without(file: Path) -> None:
    while file.exists():
        time.sleep(_POLL)
    os._exit(1)  # the keeper ends the checks


def _judge(job: Path) -> None:
    from proofcrew.engines import checking

    threading.Thread(target=_end_without, args=(job / _COMMITS,), daemon=True).start()
    repo = find_repo()
    base, commit = (job / _COMMITS).read_text().split()
    settings = msgspec.json.decode((job.parent / _SETTINGS).read_bytes(), type=Settings)
    evidence = checking.judge(repo, settings, checking.claim_for(repo, settings, base, commit, [], False))
    atomic.replace(job / _EVIDENCE, msgspec.json.encode(evidence))


if __name__ == "__main__":
    try:
        _judge(Path(sys.argv[1]))
    except CrewError as error:
        sys.exit(str(error))
