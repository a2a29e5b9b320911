"""Noticing changes to the user's checkout and refs."""

import contextlib
import os
from pathlib import Path

from proofcrew.git.repo import Repo


def checkout_state(repo: Repo) -> dict[str, object]:
    state: dict[str, object] = {}
    for line in repo.git(
        "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags", "refs/stash"
    ).splitlines():
        name, commit = line.split()
        if not name.startswith("refs/heads/crew/"):
            state[name] = commit
    for entry in repo.paths("status", "--porcelain=v1", "-z", "--no-renames", "--branch", "-uall"):
        if entry.startswith("##"):
            state["HEAD"] = entry.partition("...")[0]
            continue
        state[entry[3:]] = entry[:2]
        with contextlib.suppress(OSError):  # deleted
            state[entry[3:]] = entry[:2], (repo.root / entry[3:]).lstat().st_ctime_ns
    for environment in filter(None, (repo.root / ".venv", os.environ.get("VIRTUAL_ENV"))):
        for link in Path(environment).glob("lib/*/site-packages/*.pth"):  # an editable install rewrites one
            with contextlib.suppress(OSError):
                state[f"{link.name} in your Python environment"] = link.read_bytes()
    return state


def differences(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
