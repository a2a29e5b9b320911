"""Finding the user's repository and running git in it."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from proofcrew.model.errors import CrewError

# Inside a git hook or alias these point at the user's index and work tree. Others, such as GIT_SSH_COMMAND, are kept.
_LOCATING = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "PREFIX"),
        *("NAMESPACE", "GRAFT_FILE", "SHALLOW_FILE", "IMPLICIT_WORK_TREE", "QUARANTINE_PATH", "EXTERNAL_DIFF"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)


def clean_env() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCATING}


def run_git(
    folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, locks: tuple[int, ...] = ()
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *args],
            cwd=folder,
            input=stdin,
            capture_output=True,
            env={**clean_env(), "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", **(env or {})},
            pass_fds=locks,
            start_new_session=True,  # so that Ctrl-C never leaves a lock file behind
        )
    except FileNotFoundError as error:
        raise CrewError(f"cannot run git ({error}); install git 2.38 or newer") from None


def output(done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-400:]
        raise CrewError(f"git failed: {said or done.args}; put that right and try again")
    return os.fsdecode(done.stdout).removesuffix("\n")


class Repo(Struct, frozen=True):
    root: Path  # the user's checkout
    common: Path  # git's common directory

    @property
    def state(self) -> Path:
        """Where the journal and everything else about runs is kept."""
        return self.common / "crew"

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return output(run_git(self.root, *args, stdin=stdin, env=env))

    def ask(self, *args: str) -> str | None:
        """Git's answer, or None if it says no."""
        done = run_git(self.root, *args)
        return None if done.returncode else output(done)

    def paths(self, *args: str) -> list[str]:
        """The entries of a command that was given `-z`."""
        return self.git(*args).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def head(self) -> str:
        if commit := self.commit("HEAD"):
            return commit
        raise CrewError("this repository has no commit yet; make one with `git add -A && git commit -m start`")

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")

    def read(self, commit: str, path: str) -> bytes | None:
        done = run_git(self.root, "cat-file", "blob", f"{commit}:{path}")
        return None if done.returncode else done.stdout

    def uncommitted(self) -> list[str]:
        return [entry[3:] for entry in self.paths("status", "--porcelain", "-z", "--no-renames", "-unormal")]


def find_repo(folder: Path | None = None) -> Repo:
    asked = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
    done = run_git(folder or Path(), *asked)
    if b"dubious ownership" not in done.stderr and done.returncode:
        raise CrewError("this is not a git checkout; go to your project's folder, or run `git init` and commit")
    root, common = output(done).split("\n")
    return Repo(Path(root), Path(common))


def repo_if_any(folder: Path | None = None) -> Repo | None:
    try:
        return find_repo(folder)
    except CrewError:
        return None


def project_root() -> Path:
    """For commands that also work outside a repository."""
    return repo.root if (repo := repo_if_any()) else Path.cwd()
