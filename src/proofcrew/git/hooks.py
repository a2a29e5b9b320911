"""Running the user's commit hooks on a commit that is made without their checkout."""

import os
import shutil
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct

from proofcrew.git.commits import Entry, changes, configuration, overlay
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import Workspaces, in_thread
from proofcrew.model.text import clip, printable
from proofcrew.process import watch

NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg")
_MANAGERS = (  # files from which a hook manager learns what to run
    *(".husky/*", ".huskyrc*", ".pre-commit-config.y*ml", "prek.toml", "lefthook*.*ml", ".lefthook*", "lefthook*.json"),
    *(".lintstagedrc*", "lint-staged.config.*", ".commitlintrc*", "commitlint.config.*", ".overcommit.yml"),
    *(".git-hooks/*", ".simple-git-hooks.*", ".gitlint"),
)
# A formatter rewrites files and fails, and its user stages them and commits again; so do we, once.
# At the end the files are made equal to the index, since git would commit only what is staged.
_SCRIPT = """\
exec 2>&1
folder=$1 branch=refs/heads/$2 message=$3
git update-ref "$branch" HEAD && git symbolic-ref HEAD "$branch" || exit
hook() {
    name=$1; shift
    [ ! -x "$folder/$name" ] || GIT_EDITOR=: "$folder/$name" "$@" || { echo "($name failed)"; return 1; }
}
hook pre-commit || { ! git diff --quiet && git add --update && hook pre-commit; } || exit 1
hook prepare-commit-msg "$message" message && hook commit-msg "$message" || exit 1
git checkout-index --all --force && git clean -fdq
"""


class Proposal(Struct, frozen=True):
    """A commit that is yet to be made."""

    parent: str
    tree: str
    message: str
    refusal: str = ""


def find_hooks(repo: Repo) -> str:
    """The folder of the user's hooks, if it holds any that a commit runs."""
    named = configuration(repo).get("core.hookspath")
    folder = repo.root / Path(named).expanduser() if named else repo.common / "hooks"
    return os.path.normpath(folder) if any(os.access(folder / name, os.X_OK) for name in NAMES) else ""


def _place(repo: Repo, folder: Path) -> Path | None:
    """Where the hooks belong in a copy of the checkout; None if they live outside it."""
    if folder == repo.common / "hooks":
        return Path(".git/hooks")
    return folder.relative_to(repo.root) if folder.parent.is_relative_to(repo.root) else None


def _is_machinery(path: str, place: Path | None) -> bool:
    managed = any(fnmatch(path, pattern) or fnmatch(path, f"*/{pattern}") for pattern in _MANAGERS)
    return managed or (place is not None and Path(path).is_relative_to(place))


def _trusted_versions(repo: Repo, folder: Path, trusted: str, tree: str) -> list[Entry]:
    """What puts back the hooks, their settings and the scripts that those name, as they were in `trusted`."""
    sources = [*(folder / name for name in NAMES), *(path for one in _MANAGERS for path in repo.root.glob(one))]
    named = "\n".join(path.read_text(errors="replace") for path in sources if path.is_file())
    place = _place(repo, folder)
    return [
        entry
        for entry in changes(repo, tree, trusted)
        if _is_machinery(entry.path, place)
        or (entry.path in named and (entry.mode == "100755" or entry.path.endswith(".sh")))
    ]


def _install(repo: Repo, folder: Path, worktree: Path) -> Path:
    """Hooks often find the project from their own path, so they run from a copy inside the worktree."""
    place = _place(repo, folder)
    if place is None or not (worktree / place).resolve().is_relative_to(worktree):
        return folder

    def copy_if_missing(source: str, target: str) -> None:
        if not os.path.lexists(target) and os.path.exists(source):
            shutil.copy2(source, target)

    shutil.copytree(folder, worktree / place, copy_function=copy_if_missing, dirs_exist_ok=True)
    return worktree / place


async def run_hooks(workspaces: Workspaces, hooks: str, trusted: str, branch: str, proposal: Proposal) -> Proposal:
    """The proposal as the hooks leave it. What they run is decided by the commit `trusted`, never by the proposal."""
    repo, folder = workspaces.repo, Path(hooks)
    restored = await in_thread(_trusted_versions, repo, folder, trusted, proposal.tree)
    shown = await in_thread(overlay, repo, proposal.tree, restored)
    async with workspaces.open(proposal.parent, "check", tree=shown) as workspace:
        site = workspace.site
        (message := site.scratch / "COMMIT_EDITMSG").write_text(f"{proposal.message}\n", "utf-8", "replace")
        installed = await in_thread(_install, repo, folder, site.path)
        argv = ["/bin/sh", "-c", _SCRIPT, "hooks", str(installed), branch, str(message)]
        done = await watch.run(argv, site, deadline=workspaces.settings.timeouts.check)
        if done.code or done.ending != "exit":
            said = printable(clip(done.stdout.strip(), 6000)) + ("" if done.ending == "exit" else "\n(timed out)")
            return Proposal(proposal.parent, proposal.tree, proposal.message, said or f"(exit {done.code})")
        text = message.read_text("utf-8", "replace").strip() or proposal.message
        after = await in_thread(workspace.worktree.snapshot)
    guarded, place = {entry.path for entry in restored}, _place(repo, folder)
    made = await in_thread(changes, repo, shown, after) if after != shown else []
    edits = [entry for entry in made if entry.path not in guarded and not _is_machinery(entry.path, place)]
    return Proposal(proposal.parent, await in_thread(overlay, repo, proposal.tree, edits), text)
