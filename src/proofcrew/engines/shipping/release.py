"""Carrying a release out.

All that can be undone or rehearsed comes first: the commit, the gate, the build and a trial of the push. Publishing
cannot be undone, so it is the first thing to leave a mark; from then on a record lets the same command finish the job.
"""

import asyncio
import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Generator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from proofcrew import atomic
from proofcrew.config.settings import project_settings
from proofcrew.engines.checking import judge
from proofcrew.engines.landing import advance_branch
from proofcrew.engines.project import with_detected
from proofcrew.engines.shipping.drafting import Draft, draft, tree_of
from proofcrew.engines.shipping.versions import Part
from proofcrew.engines.start import refuse_nesting
from proofcrew.git import remotes
from proofcrew.git.commits import as_user, commit_tree, contains
from proofcrew.git.hooks import Proposal, find_hooks, run_hooks
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import Workspaces, shell
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Claim, Evidence, Terms
from proofcrew.model.findings import gist
from proofcrew.model.runs import REFS
from proofcrew.model.settings import Settings
from proofcrew.model.text import clip
from proofcrew.process import watch
from proofcrew.process.locks import try_lock

_REF = f"{REFS}/release/commit"  # holds the commit until it has its tag


class Release(Struct, frozen=True):
    draft: Draft
    commit: str = ""
    evidence: Evidence | None = None
    remote: str = ""
    publish: str = ""  # the command
    published: bool = False
    pushed: bool = False
    tagged: bool = False  # here, with the branch on the commit
    problem: str = ""


def _unfinished(repo: Repo, part: Part) -> Release | None:
    """The release that an earlier call began, unless it had left no mark and the user has moved on."""
    if not (path := repo.state / "release.json").exists():
        return None
    try:
        begun = msgspec.json.decode(path.read_bytes(), type=Release)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise CrewError(
            f"the record of an unfinished release ({path}) is damaged; see what was published, then delete it"
        ) from None
    tagged = repo.commit(f"refs/tags/{begun.draft.tag}") == begun.commit
    same = tagged and begun.draft.part == part and repo.head() in (begun.draft.parent, begun.commit)
    return begun if same or begun.published or begun.pushed else None


def plan(repo: Repo, part: Part) -> tuple[Release, Settings]:
    settings = with_detected(project_settings(repo.root), repo, repo.head())
    release = _unfinished(repo, part) or Release(draft(repo, settings, part))
    if not settings.checks:
        raise CrewError("found no check to run before a release; add [checks] to .crew/config.toml")
    names = remotes.find_remotes(repo, release.draft.branch)
    return replace(release, remote=names.upstream if names else "", publish=settings.release.publish), settings


class _Releaser:
    def __init__(self, repo: Repo, settings: Settings, release: Release, say: Callable[[str], None]) -> None:
        self._repo, self._settings, self._say, self._draft = repo, settings, say, release.draft
        self._workspaces = Workspaces(repo, settings)
        self._record = repo.state / "release.json"
        self.release = release

    def _reached(self, **progress: bool) -> None:
        self.release = replace(self.release, **progress)
        atomic.replace(self._record, msgspec.json.encode(self.release))

    def _commit_and_check(self) -> None:
        repo, settings, release = self._repo, self._settings, self._draft
        proposal = Proposal(release.parent, tree_of(repo, release), release.message)
        if hooks := settings.pr.hooks and find_hooks(repo):
            proposal = asyncio.run(run_hooks(self._workspaces, hooks, release.parent, release.branch, proposal))
        if proposal.refusal:
            self._say(proposal.refusal)
            raise CrewError("a commit hook refused the release; put that right and try again")
        commit = commit_tree(repo, proposal.tree, [release.parent], proposal.message, deliver=True)
        repo.git("update-ref", _REF, commit)
        self._say("running the checks")
        terms = Terms(settings.checks, known_failures=settings.known_failures, may_touch=list(release.files))
        evidence = judge(repo, settings, Claim(release.parent, commit, terms))
        self.release = replace(self.release, commit=commit, evidence=evidence)
        if evidence.verdict != "passed":
            raise CrewError(f"{gist(evidence)}; put that right and try again")

    @contextlib.contextmanager
    def _tag(self) -> Generator[None]:
        """A tag that this call makes is taken back if the block fails before anything has left this machine."""
        repo, ref = self._repo, f"refs/tags/{self._draft.tag}"
        if (existing := repo.commit(ref)) not in (None, self.release.commit):
            raise CrewError(f"the tag {self._draft.tag} is on another commit; delete it and try again")
        if existing is None:
            options = (*as_user(repo), "tag", "--annotate", "--cleanup=verbatim", "--file=-")
            text = f"{self._draft.message}\n\n{self._draft.notes}\n".encode()
            repo.git(*options, self._draft.tag, self.release.commit, stdin=text)
        try:
            yield
        except BaseException:
            if existing is None and not (self.release.published or self.release.pushed):
                repo.git("update-ref", "-d", ref)
            raise

    def _check_the_way(self) -> None:
        """That the checkout will take the commit, found out while nothing has happened yet."""
        repo, release = self._repo, self._draft
        if repo.commit(f"refs/heads/{release.branch}") not in (release.parent, self.release.commit):
            raise CrewError(f"{release.branch} moved while the release was being checked; try again")
        if in_the_way := repo.paths("status", "--porcelain", "-z", "--ignored", "--", *release.files):
            raise CrewError(f"{in_the_way[0][3:]} is not committed; commit it or move it away")

    def _publish(self, folder: Path, env: dict[str, str]) -> None:
        """The user's own command, with their terminal and outside the sandbox, where their registry login is."""
        self._say(f"publishing with `{self.release.publish}`")
        if subprocess.run(shell(self.release.publish), cwd=folder, env=env, stdout=sys.stderr).returncode:
            raise CrewError(f"`{self.release.publish}` failed; put that right and try again")
        self._reached(published=True)

    @contextlib.contextmanager
    def _built(self) -> Generator[tuple[Path, dict[str, str]]]:
        """The folder and environment of a clean checkout in which the build has passed."""
        with asyncio.Runner() as runner:
            stack = contextlib.AsyncExitStack()
            try:
                workspace = runner.run(stack.enter_async_context(self._workspaces.open(self.release.commit, "check")))
                if workspace.setup_failure:
                    self._say(workspace.setup_failure)
                    raise CrewError("the set-up command failed; put that right and try again")
                env = workspace.site.env | {"CREW_VERSION": self._draft.version, "CREW_TAG": self._draft.tag}
                if command := self._draft.build:
                    self._say(f"building with `{command}`")
                    site, deadline = replace(workspace.site, env=env), self._settings.timeouts.check
                    if (done := runner.run(watch.run(shell(command), site, deadline=deadline))).code:
                        self._say(clip(done.stdout, 4000))
                        raise CrewError(f"`{command}` failed; put that right, or set `build` under [release]")
                yield workspace.site.path, env | {"PWD": str(workspace.site.path)}
            finally:
                runner.run(stack.aclose())

    def _settle_here(self) -> None:
        repo, release, commit = self._repo, self._draft, self.release.commit
        if not contains(repo, f"refs/heads/{release.branch}", commit):
            if repo.commit(f"refs/heads/{release.branch}") != release.parent:
                raise CrewError(f"{release.branch} has moved on; run `git merge {commit[:10]}` and try again")
            advance_branch(repo, release.branch, release.parent, commit)

    def _send_out(self, built: tuple[Path, dict[str, str]] | None) -> None:
        release, tag = self.release, f"refs/tags/{self._draft.tag}"
        refs = {f"refs/heads/{self._draft.branch}": release.commit, tag: tag}
        if built and release.publish:
            if release.remote:
                remotes.push(self._repo, release.remote, refs, rehearse=True)
            self._publish(*built)
        if release.remote and not release.pushed:
            remotes.push(self._repo, release.remote, refs)
            self._reached(pushed=True)

    def carry_out(self, confirm: Callable[[Release], bool]) -> None:
        if not self.release.commit:
            self._commit_and_check()
        with contextlib.ExitStack() as held:
            begun = self.release.published or self.release.pushed
            built = None if begun else held.enter_context(self._built())
            outward = bool(self.release.remote or self.release.publish) and confirm(self.release)
            if begun and not outward:
                return
            if built:
                self._check_the_way()
            self._reached()
            with self._tag():
                if outward:
                    self._send_out(built)
                self._settle_here()
        self._reached(tagged=True)
        if outward or not (self.release.remote or self.release.publish):
            self._record.unlink()


def release(repo: Repo, part: Part, say: Callable[[str], None], confirm: Callable[[Release], bool]) -> Release:
    """Unconfirmed, it stops at a local commit and tag; the same call then pushes and publishes those."""
    refuse_nesting()
    if (lock := try_lock(repo.state / "release.lock")) is None:
        raise CrewError("another release is under way here; wait for it")
    try:
        planned, settings = plan(repo, part)
        releaser = _Releaser(repo, settings, planned, say)
        try:
            releaser.carry_out(confirm)
        except CrewError as error:
            return replace(releaser.release, problem=str(error))
        finally:
            repo.git("update-ref", "-d", _REF)
        return releaser.release
    finally:
        os.close(lock)
