"""Outcomes on disk, where they survive `kill -9`."""

import contextlib
import hashlib
import os
import shutil
import time
from pathlib import Path

import msgspec

from proofcrew import atomic
from proofcrew.gate.outcomes import Outcome

_KEPT_SECONDS = 14 * 86400


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def load(path: Path) -> Outcome | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Outcome)
    except (FileNotFoundError, msgspec.DecodeError):  # a damaged result is only a reason to run again
        return None


def save(path: Path, outcome: Outcome) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.replace(path, msgspec.json.encode(outcome))


def prune(folder: Path) -> None:
    """Drops the entries of `folder` that nothing has written to for two weeks."""
    for entry in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError):  # another process may be pruning too
            if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)
