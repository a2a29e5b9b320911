"""Asking a remote what it has, and pushing to it. Nothing here ever forces."""

from msgspec import Struct

from proofcrew.git.commits import configuration
from proofcrew.git.repo import Repo, run_git
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.text import clip


class Remotes(Struct, frozen=True):
    """The same remote, unless the user pushes to a fork."""

    upstream: str
    push: str


class Tips(Struct, frozen=True):
    default: str  # the remote's default branch
    commits: dict[str, str]  # by full ref name


def find_remotes(repo: Repo, branch: str | None, chosen: str = "") -> Remotes | None:
    names, config = repo.git("remote").splitlines(), configuration(repo)
    if chosen and chosen not in names:
        raise unknown("remote", chosen, names)
    if not names:
        return None
    wanted = (config.get(f"branch.{branch}.remote"), "origin", chosen, names[0])
    upstream = next(name for name in wanted if name and name in names)
    wanted = (chosen, config.get(f"branch.{branch}.pushremote"), config.get("remote.pushdefault"), upstream)
    return Remotes(upstream, next(name for name in wanted if name and name in names))


def address(repo: Repo, remote: str) -> str:
    """As it is written if that names a host, since `insteadOf` may turn it into a mirror's; otherwise expanded."""
    written = configuration(repo).get(f"remote.{remote}.url", "")
    return written if "." in written.rpartition(":")[0] or "://" in written else repo.git("remote", "get-url", remote)


def _reach(repo: Repo, remote: str, *args: str) -> str:
    done = run_git(repo.root, *args, env={"GIT_TERMINAL_PROMPT": "0"})
    if done.returncode:
        lines = (done.stdout + done.stderr).decode(errors="replace").splitlines()
        said = " ".join(" ".join(line for line in lines if not line.startswith("hint:")).split())
        raise CrewError(f"`git {args[0]}` to {remote} failed: {clip(said, 600)}; put that right and try again")
    return done.stdout.decode(errors="replace")


def look(repo: Repo, remote: str, refs: list[str]) -> Tips:
    default, commits = "", dict[str, str]()
    for line in _reach(repo, remote, "ls-remote", "--symref", "--", remote, "HEAD", *refs).splitlines():
        value, _, name = line.partition("\t")
        if not value.startswith("ref: "):
            commits[name] = value
        elif name == "HEAD":
            default = value.removeprefix("ref: refs/heads/")
    if "HEAD" not in commits:
        return Tips("", commits)
    return Tips(default, {f"refs/heads/{default}": commits["HEAD"], **commits})


def obtain(repo: Repo, remote: str, branch: str, commit: str) -> None:
    """Fetches `commit`, which the branch holds, without moving any ref of the user's."""
    if repo.commit(commit) is None:
        quietly = ("--no-tags", "--no-write-fetch-head", "--refmap=", "--no-recurse-submodules", "--no-auto-gc")
        _reach(repo, remote, "fetch", *quietly, "--", remote, f"refs/heads/{branch}")


def push(repo: Repo, remote: str, refs: dict[str, str], *, rehearse: bool = False) -> None:
    """Sets each of the remote's refs to its object: all of them, or none."""
    options = ["--no-follow-tags", *(["--atomic"] if len(refs) > 1 else []), *(["--dry-run"] if rehearse else [])]
    _reach(repo, remote, "push", *options, "--", remote, *(f"{commit}:{ref}" for ref, commit in refs.items()))
