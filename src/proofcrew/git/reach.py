"""What many commits hold that a branch does not, asked of git at once."""

from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from proofcrew.git.commits import configuration, merge_trees
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError


def _list(repo: Repo, commits: Iterable[str], *options: str) -> str:
    given = "".join(f"{commit}\n" for commit in commits).encode()
    return repo.git("rev-list", "--ignore-missing", "--stdin", *options, "--", stdin=given)


def absorbed(repo: Repo, tip: str, commits: set[str]) -> set[str]:
    """Those that are in `tip`: by ancestry, or because merging them would change nothing, as after a squash."""
    present = set(_list(repo, commits, "--no-walk").split())
    ahead = sorted(present.intersection(_list(repo, present, "--not", tip).split()))
    unchanged = (repo.tree(tip), list[str]())
    drivers = (key for key in configuration(repo) if key.startswith("merge.") and key.endswith(".driver"))
    no_drivers = [part for key in drivers for part in ("-c", f"{key}=false")]  # one may just drop the other side

    def adds_something(commit: str) -> bool:
        try:
            return merge_trees(repo, tip, commit, *no_drivers) != unchanged
        except CrewError:  # unrelated histories
            return True

    with ThreadPoolExecutor() as threads:
        return present - {
            commit for commit, adds in zip(ahead, threads.map(adds_something, ahead), strict=True) if adds
        }


def own_bytes(repo: Repo, owners: Mapping[str, str]) -> Counter[str]:
    """The disk that each owner of a commit takes beyond HEAD and the remotes. A shared object counts for only one."""
    shape = ("--objects", "--no-object-names", "--in-commit-order", "--topo-order", "--parents")
    objects = _list(repo, owners, *shape, "--not", "HEAD", "--remotes")
    asked = "--batch-check=%(objectname) %(objecttype) %(objectsize:disk) %(rest)"
    described = repo.git("cat-file", asked, stdin=f"{objects}\n".encode()) if objects else ""
    inherited, sizes, owner = dict(owners), Counter[str](), ""
    for name, kind, size, *parents in map(str.split, described.splitlines()):
        if kind == "commit":  # it comes before its parents, and its files follow it
            owner = inherited[name]
            inherited.update({parent: owner for parent in parents if parent not in inherited})
        sizes[owner] += int(size)
    return sizes
