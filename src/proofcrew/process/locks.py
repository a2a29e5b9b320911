"""File locks, which the system releases however their holder ends."""

import fcntl
import os
import time
from pathlib import Path


def _hold(descriptor: int, kind: int) -> int | None:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return _hold(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)


def is_locked(path: Path) -> bool:
    try:
        descriptor = _hold(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


def take_lock(path: Path) -> int | None:
    """As `try_lock`, for a lock that others test with `is_locked`, which holds it for an instant."""
    while (lock := try_lock(path)) is None and not is_locked(path):
        time.sleep(0.005)
    return lock
