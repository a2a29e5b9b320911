"""Bringing a run's commit into the branch that it started from."""

import contextlib
from collections.abc import Callable, Generator
from pathlib import Path

from msgspec.structs import replace

from proofcrew import atomic
from proofcrew.engines.checking import judge, verdict
from proofcrew.engines.control import Handle
from proofcrew.engines.report import Report, report
from proofcrew.git.commits import commit_tree, commit_uncommitted, contains, keep, merge_trees, move_ref
from proofcrew.git.repo import Repo, run_git
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Claim
from proofcrew.model.runs import REFS, Outcome, Spec

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")


def delivered(handle: Handle) -> tuple[Spec, Outcome, str]:
    """The run's spec, outcome and commit, if that commit is still what its branch holds."""
    spec, outcome = handle.record.spec(), handle.record.outcome()
    if outcome is None or outcome.commit is None:
        raise CrewError(f"run {spec.id} is {report(handle.record).status} and has no branch; see `crew show`")
    if handle.repo.commit(f"refs/heads/{spec.branch}") not in (None, outcome.commit):
        raise CrewError(f"{spec.branch} has changed since it was verified; check it out, run `crew check` and merge it")
    return spec, outcome, outcome.commit


def combine(repo: Repo, spec: Spec, commit: str, tip: str) -> str:
    """The run's work on a target that has moved; `tip` itself if it has that work already."""
    ours, parents = tip, [tip, commit]
    if not contains(repo, tip, spec.origin):
        # The target was rewritten, or the base held uncommitted work. A true merge would bring back what the user
        # has since dropped, so take only the run's own change.
        ours, parents = commit_tree(repo, repo.tree(tip), [spec.origin], "The target"), [tip]
    tree, conflicts = merge_trees(repo, ours, commit)
    if conflicts:
        raise CrewError(
            f"{spec.branch} conflicts with {spec.target or 'HEAD'} in {', '.join(conflicts[:5])};"
            f" run `git merge {spec.branch}`, resolve that, then run `crew check`"
        )
    if tree == repo.tree(tip):
        return tip
    merged = commit_tree(repo, tree, parents, f"Merge {spec.branch}\n\n{spec.title}", deliver=True)
    keep(repo, f"{REFS}/{spec.id}/landing", merged)
    return merged


def advance_branch(repo: Repo, target: str | None, tip: str, commit: str) -> None:
    where = target and repo.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{target}")
    if target and not where:
        return move_ref(repo, f"refs/heads/{target}", commit, tip)
    checkout = Repo(Path(where), repo.common) if where else repo
    if checkout.head() != tip:
        raise CrewError(f"{target or 'HEAD'} moved while the merge was being checked; run `crew land` again")
    done = run_git(checkout.root, "merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet", commit)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        about = ", ".join(line.strip() for line in lines if line.startswith("\t")) or " ".join(lines[:1])
        raise CrewError(f"landing would disturb uncommitted work ({about}); commit or `git stash -u` it, and try again")


@contextlib.contextmanager
def _included_changes_committed(repo: Repo, spec: Spec, tip: str) -> Generator[str]:
    """Uncommitted work that is still just what --with-changes took is the run's first commit. Gives the new tip."""
    waits = tip == spec.head != spec.base and repo.branch() == spec.target and not any(map(repo.commit, _UNDER_WAY))
    entries = repo.paths("status", "--porcelain", "-z", "--no-renames", "-uno") if waits else []
    partly_staged = any(" " not in entry[:2] for entry in entries)  # the index then holds a version of its own
    if not waits or partly_staged or repo.tree(commit_uncommitted(repo, tip)) != repo.tree(spec.base):
        yield tip
        return
    index = repo.root / repo.git("rev-parse", "--git-path", "index")
    staged = index.read_bytes()
    repo.git("reset", "--quiet", spec.base, "--")
    try:
        yield spec.base
    except CrewError:
        repo.git("reset", "--quiet", "--soft", tip, "--")
        atomic.replace(index, staged)
        raise


def land(handle: Handle, approved: list[str], say: Callable[[str], None]) -> Report:
    """Fast-forwards, or merges and passes the gate again. The report's branch and commit are the target's."""
    repo = handle.repo
    spec, outcome, commit = delivered(handle)
    target = spec.target or repo.branch()
    if (tip := repo.commit(f"refs/heads/{target}" if target else "HEAD")) is None:
        raise CrewError(f"the branch {target} is gone; merge {spec.branch} where you want it")
    result = replace(report(handle.record), branch=target)
    if contains(repo, tip, commit):
        return replace(result, commit=tip)
    if tip not in (spec.base, spec.head) and (commit := combine(repo, spec, commit, tip)) != tip and outcome.terms:
        say(f"{target or 'HEAD'} has moved, so the merge goes through the gate")
        terms = replace(outcome.terms, approved=[*outcome.terms.approved, *approved])
        gate = verdict(judge(repo, spec.settings, Claim(tip, commit, terms)), target)
        result = replace(result, status=gate.status, reason=gate.reason, evidence=gate.evidence)
        if gate.exit_code:
            return replace(result, commit=None)
    with _included_changes_committed(repo, spec, tip) as tip:
        advance_branch(repo, target, tip, commit)
    return replace(result, commit=commit)
