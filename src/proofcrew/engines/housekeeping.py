"""What crew keeps on disk, and freeing what is no longer needed."""

import contextlib
import os
from pathlib import Path

from msgspec import Struct

from proofcrew.engines.loops import control as loop_control
from proofcrew.git import pool
from proofcrew.git.commits import contains, drop_refs, merge_trees
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import remove
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.runs import CANCELLED, REFS
from proofcrew.process.locks import is_locked, try_lock
from proofcrew.store.journal import existing
from proofcrew.store.loans import loan_of
from proofcrew.store.loops import Loops
from proofcrew.store.record import Record

WORKTREE, CACHE, LOOP, LANDED, UNLANDED = "worktree", "check results", "ended loop", "landed run", "unlanded run"


class Item(Struct, frozen=True):
    kind: str
    name: str
    bytes: int
    kept: str = ""  # why it stays


def size(path: Path) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # it may be in use
                total += os.lstat(os.path.join(folder, name)).st_blocks * 512
    return total


def worktree_size(repo: Repo, slot: pool.Slot) -> int:
    return size(pool.pool_folder(repo) / slot.name)


def find_slot(repo: Repo, name: str) -> pool.Slot:
    slots = pool.slots(repo)
    if slot := next((slot for slot in slots if name.lower() == slot.name or os.path.abspath(name) == slot.path), None):
        return slot
    raise unknown("worktree", name, (slot.name for slot in slots))


def remove_worktree(repo: Repo, slot: pool.Slot) -> None:
    if not pool.discard(repo, slot):
        raise CrewError(f"{slot.name} is in use; wait for its run, or stop that with `crew cancel {slot.run or 'RUN'}`")


def _is_in(repo: Repo, tip: str, commit: str) -> bool:
    """By ancestry, or because merging it would change nothing, as after a squash."""
    if contains(repo, tip, commit):
        return True
    return bool(repo.ask("merge-base", tip, commit)) and merge_trees(repo, tip, commit) == (repo.tree(tip), [])


def _has_landed(repo: Repo, record: Record, refs: list[str]) -> bool:
    """A run that wrote nothing counts too, unless it could still go on or its base holds uncommitted work."""
    spec, outcome = record.spec(), record.outcome()
    if outcome is None or outcome.commit is None:
        wrote = any(ref != f"{REFS}/{spec.id}/base" for ref in refs) or spec.base != spec.head
        return not wrote and (record.row().status == "answered" or record.row().cancel)
    targets = (f"refs/heads/{spec.target}", f"refs/remotes/*/{spec.target}", "refs/remotes/*/HEAD")
    tips = dict.fromkeys(repo.git("for-each-ref", "--format=%(objectname)", *targets).split())
    tips = [*tips] or ([repo.head()] if repo.branch() else [])  # a detached HEAD keeps nothing
    work = {outcome.commit, repo.commit(f"refs/heads/{spec.branch}") or outcome.commit}  # the user may have added to it
    return all(any(_is_in(repo, tip, commit) for tip in tips) for commit in work)


def _refs_by_run(repo: Repo) -> tuple[dict[str, list[str]], set[str]]:
    """And the runs whose branch is checked out."""
    refs: dict[str, list[str]] = {}
    checked_out: set[str] = set()
    for line in repo.git("for-each-ref", "--format=%(refname) %(worktreepath)", REFS, "refs/heads/crew").splitlines():
        ref, _, place = line.partition(" ")
        run = ref.removeprefix("refs/heads/crew/").removeprefix(f"{REFS}/").partition("/")[0]
        refs.setdefault(run, []).append(ref)
        checked_out |= {run} if place else set()
    return refs, checked_out


def _runs(repo: Repo, unlanded: bool) -> list[Item]:
    if (journal := existing(repo.state)) is None:
        return []
    (refs, checked_out), items = _refs_by_run(repo), list[Item]()
    abandoned = {slot.run for slot in pool.slots(repo)}
    for run in (row["id"] for row in journal.database.execute("SELECT id FROM runs").fetchall() if row["id"] in refs):
        record = journal.record(run)
        landed = run not in abandoned and _has_landed(repo, record, refs[run])
        busy = is_locked(record.lock) or is_locked(record.folder / "watch.lock") or loan_of(record) is not None
        kept = (
            "running" if busy else "checked out" if run in checked_out else "" if landed or unlanded else "not landed"
        )
        objects = repo.git("rev-list", "--objects", "--disk-usage", *refs[run], "--not", "HEAD", "--remotes", "--")
        items.append(Item(LANDED if landed else UNLANDED, run, size(record.folder / "calls") + int(objects), kept))
    return items


def _ended_loops(repo: Repo) -> list[Item]:
    if (journal := existing(repo.state)) is None:
        return []
    loops = Loops(journal.database)
    found = [loops.get(int(path.parent.name)) for path in sorted(repo.state.glob("loops/*/latest"))]
    ended = (loop for loop in found if loop.state in ("finished", "cancelled"))
    return [Item(LOOP, str(loop.id), size(loop_control.folder(repo, loop))) for loop in ended]


def worktrees(repo: Repo, *, abandoned_too: bool) -> list[Item]:
    kept = {"in use": "in use", "abandoned": "" if abandoned_too else "holds interrupted work", "pooled": ""}
    return [Item(WORKTREE, slot.name, worktree_size(repo, slot), kept[slot.state]) for slot in pool.slots(repo)]


def survey(repo: Repo, *, unlanded: bool) -> list[Item]:
    """Everything that takes room. Only with `unlanded` is work that has not landed among what may go."""
    trees, runs = worktrees(repo, abandoned_too=True), _runs(repo, unlanded)
    busy = any(item.kept in ("in use", "running") for item in (*trees, *runs))
    cache = Item(CACHE, "gate", size(repo.state / "gate"), "in use" if busy else "")
    return [*trees, *([cache] if cache.bytes else []), *_ended_loops(repo), *runs]


def _drop_run(repo: Repo, record: Record) -> bool:
    """Its refs, branch and transcripts. Its rows stay, for `crew show` and `crew stats`."""
    if (lock := try_lock(record.lock)) is None:
        return False
    try:
        record.request_cancel()  # with its commits gone it must never resume
        if record.row().status in ("running", "waiting", "interrupted"):
            record.close(CANCELLED)
        drop_refs(repo, f"{REFS}/{record.id}", f"refs/heads/crew/{record.id}")
        remove(record.folder / "calls")
    finally:
        os.close(lock)
    return True


def _free(repo: Repo, item: Item) -> bool:
    if item.kind == WORKTREE:
        return all(pool.discard(repo, slot) for slot in pool.slots(repo) if slot.name == item.name)
    if item.kind in (LANDED, UNLANDED) and (journal := existing(repo.state)):
        return _drop_run(repo, journal.record(item.name))
    remove(repo.state / "gate" if item.kind == CACHE else repo.state / "loops" / item.name)
    return True


def free(repo: Repo, items: list[Item]) -> list[Item]:
    """Removes those that need not be kept, and gives them all back as they now stand."""
    return [
        item if item.kept or _free(repo, item) else Item(item.kind, item.name, item.bytes, "in use") for item in items
    ]
