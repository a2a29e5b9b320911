"""Making and combining commits without a checkout."""

import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

from msgspec import Struct

from proofcrew.git.repo import Repo, output, run_git
from proofcrew.model.errors import CrewError

_FALLBACK = {"user.name": "crew", "user.email": "crew@localhost"}
_NOT_IN_REFS = r"[^\w+.-]|\.(?=\.|lock$|$)"


@functools.cache
def configuration(repo: Repo) -> dict[str, str]:
    entries = (entry.partition("\n") for entry in repo.paths("config", "--list", "-z"))
    return {key: value if separator else "true" for key, separator, value in entries}


def identity(repo: Repo) -> dict[str, str]:
    """The user's name and address, or ours where there is none."""
    return {key: configuration(repo).get(key) or fallback for key, fallback in _FALLBACK.items()}


def as_user(repo: Repo) -> list[str]:
    """The options that make git write that identity."""
    return [part for key, value in identity(repo).items() for part in ("-c", f"{key}={value}")]


def commit_tree(repo: Repo, tree: str, parents: list[str], message: str, *, deliver: bool = False) -> str:
    """A commit to `deliver` is signed if the user signs theirs."""
    signs = deliver and configuration(repo).get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
    lineage = [part for parent in parents for part in ("-p", parent)]
    text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
    return repo.git(*as_user(repo), "commit-tree", *(["-S"] if signs else []), *lineage, tree, stdin=text)


def keep(repo: Repo, ref: str, commit: str) -> None:
    """Makes `commit` reachable from `ref`, or from a name beside it if an earlier try holds that one."""
    folder, _, name = ref.rpartition("/")
    ref = f"{folder}/{re.sub(_NOT_IN_REFS, '_', name).encode()[-200:].decode(errors='ignore').lstrip('.')}"
    if run_git(repo.root, "update-ref", ref, commit, "").returncode and repo.commit(ref) != commit:
        repo.git("update-ref", f"{ref}-{commit[:8]}", commit)


def move_ref(repo: Repo, ref: str, commit: str, expected: str | None) -> None:
    """Compare-and-swap. Doing it twice is harmless."""
    done = run_git(repo.root, "update-ref", "-m", "crew", ref, commit, expected or "")
    if done.returncode and repo.commit(ref) != commit:
        if repo.commit(ref) != expected:
            raise CrewError(f"{ref} was changed by someone else; rename that branch, then run `crew resume`")
        output(done)


def contains(repo: Repo, commit: str, ancestor: str) -> bool:
    return repo.ask("merge-base", "--is-ancestor", ancestor, commit) is not None


def merge_trees(repo: Repo, ours: str, theirs: str, *options: str) -> tuple[str, list[str]]:
    """The merged tree and the paths in conflict, whose files hold markers in that tree."""
    merging = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z")
    done = run_git(repo.root, *options, *merging, ours, theirs)
    if done.returncode == 129:
        raise CrewError("this git has no `merge-tree --write-tree`; install git 2.38 or newer")
    if done.stdout:  # exit 1 means a conflict, but in git 2.39 also a bad ref; only the former prints a tree
        done.returncode = 0
    tree, *conflicts = output(done).split("\0")
    return tree, list(dict.fromkeys(filter(None, conflicts)))


def with_markers(repo: Repo, commit: str, paths: list[str]) -> list[str]:
    """Those of `paths` that still hold conflict markers."""
    marker = "^(<{7}|>{7}) [0-9a-f]{40}"
    found = repo.ask("--literal-pathspecs", "grep", "-lzE", marker, commit, "--", *paths) if paths else None
    return [entry.partition(":")[2] for entry in (found or "").split("\0") if entry]


def commit_uncommitted(repo: Repo, head: str, *, deliver: bool = False) -> str:
    """`head` plus the user's staged, unstaged and untracked changes. Their index and files stay as they are."""
    with tempfile.TemporaryDirectory() as folder:
        index, theirs = Path(folder, "index"), repo.root / repo.git("rev-parse", "--git-path", "index")
        if theirs.exists():
            shutil.copy2(theirs, index)
        env = {"GIT_INDEX_FILE": str(index)}
        repo.git("add", "--all", env=env)
        tree = repo.git("write-tree", env=env)
    if tree == repo.tree(head):
        return head
    return commit_tree(repo, tree, [head], "Add uncommitted changes", deliver=deliver)


def add_file(repo: Repo, commit: str, path: str, content: str) -> str | None:
    """`commit` with one more file; None if the path is taken, or is not one that git accepts."""
    if "\0" in path or repo.ask("cat-file", "-e", f"{commit}:{path}") is not None:
        return None
    blob = repo.git("hash-object", "-w", "--stdin", stdin=content.encode(errors="replace"))
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        repo.git("read-tree", commit, env=env)
        if run_git(repo.root, "update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", env=env).returncode:
            return None
        return commit_tree(repo, repo.git("write-tree", env=env), [commit], f"Add {path}")


class Entry(Struct, frozen=True):
    """A file of a tree. Mode 000000 means that there is none."""

    mode: str
    blob: str
    path: str


def changes(repo: Repo, old: str, new: str) -> list[Entry]:
    """The entries that turn the tree `old` into `new`."""
    fields = repo.paths("diff-tree", "-r", "-z", "--no-renames", old, new)
    described = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
    return [Entry(about[1], about[3], path) for about, path in described]


def overlay(repo: Repo, tree: str, entries: list[Entry]) -> str:
    """`tree` with these entries."""
    if not entries:
        return tree
    listing = os.fsencode("".join(f"{entry.mode} {entry.blob}\t{entry.path}\0" for entry in entries))
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        repo.git("read-tree", tree, env=env)
        repo.git("update-index", "-z", "--index-info", stdin=listing, env=env)
        return repo.git("write-tree", env=env)


def drop_refs(repo: Repo, *patterns: str) -> None:
    """Deletes each ref that is one of `patterns`, or under one."""
    if patterns and (doomed := repo.git("for-each-ref", "--format=delete %(refname) %(objectname)", *patterns)):
        repo.git("update-ref", "--stdin", stdin=os.fsencode(f"{doomed}\n"))
