"""Lending out worktrees. The pool is shared by every run in a repository, through one lock per worktree."""

import hashlib
import itertools
import os
import uuid
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from platformdirs import user_cache_path

from proofcrew import atomic
from proofcrew.git.commits import commit_tree, keep
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import Worktree, remove
from proofcrew.model.errors import CrewError
from proofcrew.process.locks import is_locked, try_lock
from proofcrew.process.sweep import sweep

Purpose = Literal["agent", "check"]  # separate pools, so that checks run where no agent has been
SEATED = "seated"  # a lock that a person holds while they work in a worktree, whatever becomes of its run


class Lease(Struct, frozen=True):
    """On disk while a worktree is in use. Finding one in an unlocked worktree means that its holder died."""

    id: str
    ref: str = ""  # where a writer's work belongs
    parent: str = ""


def cache_folder() -> Path:
    return user_cache_path("crew").resolve()


def pool_folder(repo: Repo) -> Path:
    """Outside the repository, where a parent folder's `node_modules` or `conftest.py` cannot leak in."""
    return cache_folder() / "worktrees" / hashlib.sha256(bytes(repo.common)).hexdigest()[:12]


def _try(repo: Repo, private: Path) -> Worktree | None:
    lock = None if is_locked(private / SEATED) else try_lock(private / "lock")
    if lock is None:
        return None
    # Named like the user's folder, since some tools take the project's name from it.
    worktree = Worktree(repo, private / "tree" / (repo.root.name or "project"), private, lock)
    try:
        rescue(worktree)
    except BaseException as error:
        os.close(lock)
        if isinstance(error, CrewError):  # its files stay as they are for a later try, and other worktrees serve
            return None
        raise
    return worktree


def borrow(repo: Repo, purpose: Purpose) -> Worktree:
    """The first free worktree, or a new one. Hand it to `give_back` afterwards."""
    tries = (_try(repo, pool_folder(repo) / f"{purpose}-{number}") for number in itertools.count(1))
    return next(filter(None, tries))


def sign_lease(worktree: Worktree, ref: str = "", parent: str = "") -> Lease:
    lease = Lease(uuid.uuid4().hex, ref, parent)
    atomic.replace(worktree.private / "lease", msgspec.json.encode((lease, str(worktree.path))))
    return lease


def end_lease(worktree: Worktree) -> None:
    (worktree.private / "lease").unlink(missing_ok=True)


def give_back(worktree: Worktree) -> None:
    os.close(worktree.lock)


def rescue(worktree: Worktree) -> None:
    """If a lease was never ended, ends its processes and saves its unfinished work under a ref."""
    record = worktree.private / "lease"
    if not record.exists():
        return
    lease, path = msgspec.json.decode(record.read_bytes(), type=tuple[Lease, str])
    sweep(lease.id)
    repo = worktree.repo
    if lease.ref and os.path.isdir(path) and repo.commit(lease.parent):
        tree = msgspec.structs.replace(worktree, path=Path(path)).snapshot()
        if tree != repo.tree(lease.parent):
            keep(repo, f"{lease.ref}-interrupted", commit_tree(repo, tree, [lease.parent], "Interrupted work"))
    end_lease(worktree)


def rescue_all(repo: Repo) -> None:
    for record in sorted(pool_folder(repo).glob("*/lease")):
        if worktree := _try(repo, record.parent):
            give_back(worktree)


class Slot(Struct, frozen=True):
    name: str
    state: Literal["in use", "pooled", "abandoned"]  # `abandoned`: its holder died, and its work is not saved yet
    path: str
    run: str = ""  # that a writer in it works for


def _slot(private: Path) -> Slot:
    try:
        lease = msgspec.json.decode((private / "lease").read_bytes(), type=tuple[Lease, str])[0]
    except FileNotFoundError:
        lease = None
    state = "in use" if is_locked(private / "lock") else "abandoned" if lease else "pooled"
    path = next((private / "tree").glob("*"), private / "tree")
    return Slot(private.name, state, str(path), lease.ref.split("/")[2] if lease and lease.ref else "")


def slots(repo: Repo) -> list[Slot]:
    return [_slot(tree.parent) for tree in sorted(pool_folder(repo).glob("*/tree"))]


def discard(repo: Repo, slot: Slot) -> bool:
    """Removes the worktree, once any unfinished work in it is under a ref. False if it is in use."""
    if (worktree := _try(repo, pool_folder(repo) / slot.name)) is None:
        return False
    try:
        # The lock's file stays, or two processes could each lock their own. The tree goes last, and its notes first.
        for path in sorted(worktree.private.iterdir(), key=lambda path: path.name == "tree"):
            if path.name != "lock":
                remove(path)
    finally:
        give_back(worktree)
    return True
