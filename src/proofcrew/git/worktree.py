"""One pooled worktree.

It is not a linked worktree of the user's repository. We fill and read it through the user's repository, with an index
of our own. What runs inside sees a throwaway `.git` that borrows the objects. So an agent's `git stash`, branches,
hooks and settings never reach the user, and nothing that an agent writes there is ever obeyed by our own git.
"""

import functools
import json
import os
import re
import shutil
from pathlib import Path, PurePosixPath

from msgspec import Struct

from proofcrew.git.commits import configuration, identity
from proofcrew.git.repo import Repo, output, run_git

# Left by running things. A project that forgot to ignore them still does not want them committed.
_LITTER = (
    *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/", ".venv/"),
    *("*.egg-info/", ".coverage", "htmlcov/", "node_modules/", ".nyc_output/", ".eslintcache", ".DS_Store"),
)
_OFF = ("sparseCheckout", "fsmonitor", "splitIndex", "untrackedCache", "ignoreStat")
_OPTIONS = [part for key in _OFF for part in ("-c", f"core.{key}=false")] + ["-c", "core.hooksPath=/dev/null"]


def remove(path: Path) -> None:
    """Removes a file or folder, even one that its writer made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        for folder in (path, *(Path(top, name) for top, names, _ in os.walk(path) for name in names)):
            if not folder.is_symlink():
                folder.chmod(0o700)
        shutil.rmtree(path)


def _pattern(path: str) -> str:
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


@functools.cache
def _users_ignores(repo: Repo) -> bytes:
    default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    path = Path(configuration(repo).get("core.excludesfile") or default).expanduser()
    return path.read_bytes() if path.is_file() else b""


@functools.cache
def _view_files(repo: Repo) -> dict[str, bytes]:
    settings = {**identity(repo), "core.repositoryformatversion": "1", "gc.auto": "0"}
    shared = ("extensions.objectformat", "core.autocrlf", "core.filemode", "core.ignorecase", "core.symlinks")
    settings |= {key: value for key, value in configuration(repo).items() if key in shared}
    config = "".join(
        "[{}]\n{} = {}\n".format(*key.split("."), json.dumps(value, ensure_ascii=False))
        for key, value in settings.items()
    )
    # Version tools such as setuptools-scm need the tags.
    tags = repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    texts = {"config": config, "objects/info/alternates": f"{repo.common / 'objects'}\n"}
    files = {name: os.fsencode(text) for name, text in (texts | ({"packed-refs": f"{tags}\n"} if tags else {})).items()}
    if (shallow := repo.common / "shallow").exists():
        files["shallow"] = shallow.read_bytes()
    return files


class Worktree(Struct, frozen=True):
    repo: Repo
    path: Path
    private: Path  # our index and notes about it, out of the sandbox's reach
    lock: int

    def git(self, *args: str) -> str:
        env = {
            "GIT_DIR": str(self.repo.common),
            "GIT_WORK_TREE": str(self.path),
            "GIT_INDEX_FILE": str(self.private / "index"),
        }
        options = [*_OPTIONS, "-c", f"core.excludesFile={self.private / 'ignore'}"]
        return output(run_git(self.path, *options, *args, env=env, locks=(self.lock,)))

    def untracked(self) -> list[str]:
        """Every path that is not in the commit. Only a folder that is itself ignored stands for its contents."""
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        listed = (self.git(*others, "--ignored", "--directory") + self.git(*others)).split("\0")[:-1]
        # Git also names a folder that merely holds nothing but ignored files, and then those files too.
        parents = {f"{parent}/" for path in listed for parent in PurePosixPath(path).parents}
        return [path for path in listed if path not in parents]

    def ignore(self, paths: list[str]) -> None:
        """Keeps `paths` out of snapshots."""
        ours = os.fsencode("\n".join([*_LITTER, *map(_pattern, paths), ""]))
        (self.private / "ignore").write_bytes(ours + _users_ignores(self.repo))

    def check_out(self, revision: str, kept: list[str]) -> None:
        """Makes the files those of `revision`, and removes all others except `kept`."""
        fresh = not self.path.is_dir()
        self.path.mkdir(parents=True, exist_ok=True)
        for stale in ("index.lock", "index") if fresh else ("index.lock",):
            (self.private / stale).unlink(missing_ok=True)
        self.ignore(kept)
        self.git("read-tree", "--reset", "-u", "--no-recurse-submodules", revision)
        if not fresh:
            self.git("clean", "-ffdxq", *(f"--exclude={_pattern(path)}" for path in kept))
        if (self.path / ".gitmodules").exists():
            self._check_out_submodules()

    def _check_out_submodules(self) -> None:
        """From the user's own copies, so that no network is needed. One that they never fetched stays empty."""
        for entry in self.git("ls-files", "-z", "--stage").split("\0"):
            if entry.startswith("160000 "):
                about, name = entry.split("\t", 1)
                if (source := self.repo.root / name).joinpath(".git").exists():
                    module = Repo(source, Path(output(run_git(source, "rev-parse", "--absolute-git-dir"))))
                    private = self.private / "modules" / name
                    private.mkdir(parents=True, exist_ok=True)
                    if module.commit(about.split()[1]):
                        Worktree(module, self.path / name, private, self.lock).check_out(about.split()[1], [])

    def show_history(self, head: str | None) -> None:
        """Gives git commands inside a repository whose HEAD is `head`; with None, no repository at all."""
        view = self.path / ".git"
        remove(view)
        if head is None:
            return
        for folder in ("objects/info", "refs", "info"):
            (view / folder).mkdir(parents=True)
        own = {"HEAD": f"{head}\n".encode(), "info/exclude": (self.private / "ignore").read_bytes()}
        for name, content in (_view_files(self.repo) | own).items():
            (view / name).write_bytes(content)
        shutil.copy2(self.private / "index", view / "index")

    def snapshot(self) -> str:
        """The tree of the files as they are now, stored in the user's repository."""
        (self.private / "index.lock").unlink(missing_ok=True)
        for name in self.git("ls-files", "-z", "--others", "--exclude-standard").split("\0"):
            if name.endswith("/"):  # a nested repository, as scaffolding tools make; git would drop its files
                remove(self.path / name / ".git")
        self.git("add", "--all")
        return self.git("write-tree")
