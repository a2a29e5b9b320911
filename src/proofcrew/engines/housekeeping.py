"""What crew keeps on disk, and freeing what is no longer needed."""

import contextlib
import functools
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.engines.loops import control as loop_control
from proofcrew.git import pool
from proofcrew.git.commits import drop_refs
from proofcrew.git.reach import absorbed, own_bytes
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import remove
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.runs import CANCELLED, REFS
from proofcrew.process.locks import is_locked, try_lock
from proofcrew.store.database import transaction
from proofcrew.store.journal import existing
from proofcrew.store.loans import loan_of
from proofcrew.store.loops import Loops
from proofcrew.store.record import Record

WORKTREE, CACHE, LOOP, LANDED, UNLANDED = "worktree", "check results", "ended loop", "landed run", "unlanded run"
_AT_ONCE = 200  # runs to drop: git rewrites every packed ref for each deletion, and macOS allows 256 open files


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


Refs = dict[str, str]  # the commit of each


def _refs_by_run(repo: Repo) -> tuple[dict[str, Refs], set[str]]:
    """And the runs whose branch is checked out."""
    refs: dict[str, Refs] = {}
    checked_out: set[str] = set()
    shape = "--format=%(refname) %(objectname) %(worktreepath)"
    for line in repo.git("for-each-ref", shape, REFS, "refs/heads/crew").splitlines():
        ref, commit, place = line.split(" ", 2)
        run = ref.removeprefix("refs/heads/crew/").removeprefix(f"{REFS}/").partition("/")[0]
        refs.setdefault(run, {})[ref] = commit
        checked_out |= {run} if place else set()
    return refs, checked_out


def _tips(repo: Repo, target: str | None) -> set[str]:
    places = (f"refs/heads/{target}", f"refs/remotes/*/{target}", "refs/remotes/*/HEAD")
    tips = set(repo.git("for-each-ref", "--format=%(objectname)", *places).split())
    return tips or ({repo.head()} if repo.branch() else set())  # a detached HEAD keeps nothing


def _landed(repo: Repo, records: list[Record], refs: dict[str, Refs]) -> set[str]:
    """A run that wrote nothing counts too, unless it could still go on or its base holds uncommitted work."""
    landed: set[str] = set()
    by_target: dict[str | None, dict[str, set[str]]] = {}
    for record in records:
        spec, outcome, own = record.spec(), record.outcome(), refs[record.id]
        if outcome and outcome.commit:
            branch = own.get(f"refs/heads/{spec.branch}", outcome.commit)  # the user may have added to it
            by_target.setdefault(spec.target, {})[spec.id] = {outcome.commit, branch}
        elif own.keys() <= {f"{REFS}/{spec.id}/base"} and spec.base == spec.head:
            landed |= {spec.id} if record.row().status == "answered" or record.row().cancel else set()
    for target, work in by_target.items():
        missing = {commit for commits in work.values() for commit in commits}
        for tip in _tips(repo, target):
            missing -= absorbed(repo, tip, missing)
        landed |= {run for run, commits in work.items() if commits.isdisjoint(missing)}
    return landed


def _runs(repo: Repo, unlanded: bool) -> list[Item]:
    if (journal := existing(repo.state)) is None:
        return []
    (refs, checked_out), items = _refs_by_run(repo), list[Item]()
    records = [journal.record(run) for (run,) in journal.database.execute("SELECT id FROM runs") if run in refs]
    landed = _landed(repo, records, refs) - {slot.run for slot in pool.slots(repo)}
    sizes = own_bytes(repo, {commit: record.id for record in records for commit in refs[record.id].values()})
    for record in records:
        run, locks = record.id, (record.lock, record.folder / "watch.lock")
        if any(map(is_locked, locks)) or loan_of(record):
            kept = "running"
        else:
            kept = "checked out" if run in checked_out else "" if run in landed or unlanded else "not landed"
        items.append(Item(LANDED if run in landed else UNLANDED, run, size(record.folder / "calls") + sizes[run], kept))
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


def _drop_runs(repo: Repo, records: list[Record]) -> list[str]:
    """The refs, branches and transcripts of those that have no driver. Rows stay, for `crew show` and `crew stats`."""
    with contextlib.ExitStack() as locks:
        idle: list[Record] = []
        for record in records:
            if (lock := try_lock(record.lock)) is not None:
                locks.callback(os.close, lock)
                idle.append(record)
        with transaction(records[0].database):
            for record in idle:
                record.request_cancel()  # with its commits gone it must never resume
                if record.row().status in ("running", "waiting", "interrupted"):
                    record.close(CANCELLED)
        drop_refs(repo, *(f"{folder}/{record.id}" for record in idle for folder in (REFS, "refs/heads/crew")))
        for record in idle:
            remove(record.folder / "calls")
    return [record.id for record in idle]


def _free(repo: Repo, item: Item) -> bool:
    if item.kind == WORKTREE:
        return all(pool.discard(repo, slot) for slot in pool.slots(repo) if slot.name == item.name)
    remove(repo.state / "gate" if item.kind == CACHE else repo.state / "loops" / item.name)
    return True


def free(repo: Repo, items: list[Item]) -> list[Item]:
    """Removes those that need not be kept, and gives them all back as they now stand."""
    doomed = [item for item in items if not item.kept]
    runs = {item.name: item for item in doomed if item.kind in (LANDED, UNLANDED)}
    folders = [item for item in doomed if item.kind not in (LANDED, UNLANDED)]
    with ThreadPoolExecutor() as threads:  # deleting waits on the disk
        gone = set(itertools.compress(folders, threads.map(functools.partial(_free, repo), folders)))
    if journal := existing(repo.state):
        records = [journal.record(run) for run in runs]
        for start in range(0, len(records), _AT_ONCE):
            gone.update(runs[run] for run in _drop_runs(repo, records[start : start + _AT_ONCE]))
    return [item if item.kept or item in gone else replace(item, kept="in use") for item in items]
