"""Moving a run's commits between machines that share only a remote."""

import re
from pathlib import Path

from proofcrew.git import remotes
from proofcrew.git.commits import drop_refs
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import REFS

BORROWED = "refs/crew-borrowed"  # a worker's copies, apart from any runs that were started in the same clone
_AT_ONCE = 500  # refs on one command line


def identity(repo: Repo, remote: str) -> str:
    """The remote's host and path: the same over SSH and HTTPS, and with no credential in it."""
    if remote not in repo.git("remote").splitlines():
        raise CrewError(
            f"commits reach Temporal's workers through the remote {remote!r}, which this clone lacks;"
            f" run `git remote add {remote} URL`, or set `remote` under [temporal]"
        )
    address = remotes.address(repo, remote).removeprefix("file://")
    hosted = re.fullmatch(r"\w+://(?:[^/]*@)?([^/:]+)(?::\d+)?/(.*)|(?:[^/]*@)?([^/:]+):/?(.*)", address)
    place = "/".join(filter(None, hosted.groups())).lower() if hosted else (repo.root / Path(address)).resolve()
    return str(place).rstrip("/").removesuffix(".git").rstrip("/")


def local_refs(repo: Repo, pattern: str) -> dict[str, str]:
    return dict(
        line.split() for line in repo.git("for-each-ref", "--format=%(refname) %(objectname)", pattern).splitlines()
    )


def present(repo: Repo, objects: list[str]) -> list[str]:
    listing = "".join(f"{name}\n" for name in objects).encode()
    return [
        line
        for line in repo.git("cat-file", "--batch-check=%(objectname)", stdin=listing).splitlines()
        if " " not in line
    ]


def unpublished(repo: Repo, remote: str, commits: list[str]) -> list[str]:
    """The commits that pushing these would add to the remote's branches."""
    tips = present(repo, list(remotes.look(repo, remote, ["refs/heads/*"]).commits.values()))
    listing = "".join(f"{line}\n" for line in (*commits, *(f"^{tip}" for tip in tips))).encode()
    return repo.git("rev-list", "--stdin", "--not", f"--remotes={remote}", stdin=listing).split()


def push(repo: Repo, remote: str, refs: dict[str, str]) -> None:
    """An empty commit deletes its ref."""
    pairs = list(refs.items())
    for start in range(0, len(pairs), _AT_ONCE):
        remotes.push(repo, remote, dict(pairs[start : start + _AT_ONCE]))


def fetch(repo: Repo, remote: str, run: str, into: str = REFS) -> None:
    quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--no-prune")
    wanted = f"+{REFS}/{run}/*:{into}/{run}/*"
    repo.git("fetch", *quietly, "--refmap=", "--", remote, wanted, env={"GIT_TERMINAL_PROMPT": "0"})


def withdraw(repo: Repo, remote: str, run: str) -> None:
    """Takes off the remote those of the run's refs that have been fetched."""
    here, there = local_refs(repo, f"{REFS}/{run}"), remotes.look(repo, remote, [f"{REFS}/{run}/*"]).commits
    push(repo, remote, {ref: "" for ref, commit in there.items() if here.get(ref) == commit})


def forget_returned(repo: Repo, remote: str) -> None:
    """Drops a worker's copies of the runs that have left the remote."""
    borrowed = {ref.split("/")[2] for ref in local_refs(repo, BORROWED)}
    out = {ref.split("/")[2] for ref in remotes.look(repo, remote, [f"{REFS}/*/base"]).commits if ref.startswith(REFS)}
    if returned := borrowed - out:
        drop_refs(repo, *(f"{BORROWED}/{run}" for run in returned))
