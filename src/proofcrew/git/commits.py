"""Making and combining commits without a checkout."""

import functools
import shutil
import tempfile
from pathlib import Path

from proofcrew.git.repo import Repo, output, run_git
from proofcrew.model.errors import CrewError

_FALLBACK = {"user.name": "crew", "user.email": "crew@localhost"}


@functools.cache
def configuration(repo: Repo) -> dict[str, str]:
    entries = (entry.partition("\n") for entry in repo.paths("config", "--list", "-z"))
    return {key: value if separator else "true" for key, separator, value in entries}


def identity(repo: Repo) -> dict[str, str]:
    """The user's name and address, or ours where there is none."""
    return {key: configuration(repo).get(key) or fallback for key, fallback in _FALLBACK.items()}


def commit_tree(repo: Repo, tree: str, parents: list[str], message: str, *, deliver: bool = False) -> str:
    """A commit to `deliver` is signed if the user signs theirs."""
    who = [part for key, value in identity(repo).items() for part in ("-c", f"{key}={value}")]
    signs = deliver and configuration(repo).get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
    lineage = [part for parent in parents for part in ("-p", parent)]
    text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
    return repo.git(*who, "commit-tree", *(["-S"] if signs else []), *lineage, tree, stdin=text)


def keep(repo: Repo, ref: str, commit: str) -> None:
    """Makes `commit` reachable from `ref`, or from a name beside it if an earlier try holds that one."""
    if run_git(repo.root, "update-ref", ref, commit, "").returncode and repo.commit(ref) != commit:
        repo.git("update-ref", f"{ref}-{commit[:8]}", commit)


def move_ref(repo: Repo, ref: str, commit: str, expected: str | None) -> None:
    """Compare-and-swap. Doing it twice is harmless."""
    done = run_git(repo.root, "update-ref", "-m", "crew", ref, commit, expected or "")
    if done.returncode and repo.commit(ref) != commit:
        if repo.commit(ref) != expected:
            raise CrewError(f"{ref} was changed by someone else; rename that branch, then run `crew resume`")
        output(done)


def merge_trees(repo: Repo, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged tree and the paths in conflict, whose files hold markers in that tree."""
    done = run_git(repo.root, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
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


def commit_uncommitted(repo: Repo, head: str) -> str:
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
    return commit_tree(repo, tree, [head], "Add uncommitted changes", deliver=True)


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
