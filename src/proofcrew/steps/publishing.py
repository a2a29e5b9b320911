"""Pushing a verified commit, and opening or updating its one pull request. Safe to stop anywhere and do again."""

import asyncio
import os
import re

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.gate.judge import Gate
from proofcrew.git import forge, remotes
from proofcrew.git.commits import commit_tree, contains, keep, merge_trees
from proofcrew.git.forge import Forge, Pull
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import in_thread
from proofcrew.model import pull_text
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Claim, Evidence, Terms
from proofcrew.model.findings import gist
from proofcrew.model.runs import REFS, Outcome, Spec
from proofcrew.model.ship_settings import PrSettings
from proofcrew.model.shipping import Publication
from proofcrew.model.text import counted
from proofcrew.process.keys import redacted
from proofcrew.process.locks import try_lock
from proofcrew.store.record import Record
from proofcrew.store.shipping import beside, publication, save_publication

_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt|/[^/]+\.md)?", re.IGNORECASE)
_TRAILER = re.compile(r"^(Crew-\w+|Signed-off-by|Change-Id): .*", re.MULTILINE)


class _Destination(Struct, frozen=True):
    """Where the commit is going, as things stand there now."""

    remote: str
    base: str  # empty if the remote has no branch yet
    tip: str  # of `base`
    head: str  # owner:branch
    forge: Forge | None
    obstacle: str  # to calling the forge
    pull: Pull | None
    outage: str = ""  # why the forge did not say whether there is one


def _destination(repo: Repo, lead: Spec, wishes: PrSettings, commit: str) -> _Destination:
    if (names := remotes.find_remotes(repo, lead.target, wishes.remote)) is None:
        raise CrewError("this repository has no remote; add one with `git remote add origin URL`, or use `crew land`")
    wanted, branch = wishes.base or lead.target or "", f"refs/heads/{lead.branch}"
    tips = remotes.look(repo, names.upstream, [f"refs/heads/{wanted}", branch])
    base = wanted if f"refs/heads/{wanted}" in tips.commits else tips.default
    if wishes.base and base != wishes.base:
        raise CrewError(f"{names.upstream} has no branch {wishes.base!r}; push it, or name another with --base")
    if tip := tips.commits.get(f"refs/heads/{base}", ""):
        remotes.obtain(repo, names.upstream, base, tip)
    theirs = (tips if names.push == names.upstream else remotes.look(repo, names.push, [branch])).commits.get(branch)
    if theirs and not contains(repo, commit, theirs):
        raise CrewError(
            f"{lead.branch} on {names.push} holds someone else's work, which crew never overwrites;"
            f" fetch it, merge {commit[:10]} into it, run `crew check` and push"
        )
    upstream = forge.forge_of(repo, names.upstream)
    fork = forge.forge_of(repo, names.push) or upstream
    head, obstacle = f"{fork.owner if fork else ''}:{lead.branch}", forge.obstacle(upstream)
    return _Destination(names.push, base, tip, head, upstream, obstacle, None)


def _trial_merge(repo: Repo, run: str, to: _Destination, commit: str) -> str | None:
    """The commit that merging would give, if the target has moved."""
    if to.tip and contains(repo, to.tip, commit):
        raise CrewError(f"{to.base} holds this work already; `crew gc` tidies up after it")
    if not to.tip or contains(repo, commit, to.tip):
        return None
    tree, conflicts = merge_trees(repo, to.tip, commit)
    if conflicts:
        raise CrewError(
            f"{to.base} has moved and conflicts in {', '.join(conflicts[:5])};"
            f" pull it, then have a new run redo the change, or merge crew/{run} yourself"
        )
    keep(repo, f"{REFS}/{run}/with-target", merged := commit_tree(repo, tree, [to.tip, commit], "A trial merge"))
    return merged


def _commits(repo: Repo, origin: str, commit: str) -> list[pull_text.Commit]:
    log = repo.paths("log", "-z", "--reverse", "--no-show-signature", "--format=%H%n%s%n%b", f"{origin}..{commit}")
    parts = (redacted(entry).split("\n", 2) for entry in log)
    return [pull_text.Commit(name, subject, _TRAILER.sub("", body).strip()) for name, subject, body in parts]


def _template(repo: Repo, commit: str) -> str:
    paths = [path for path in repo.paths("ls-tree", "-r", "--name-only", "-z", commit) if _TEMPLATE.fullmatch(path)]
    content = repo.read(commit, min(paths, key=lambda path: (path.count("/") > 1, path))) if paths else None
    return (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


class _Publisher:
    def __init__(self, repo: Repo, record: Record, outcome: Outcome, wishes: PrSettings) -> None:
        if outcome.commit is None or outcome.evidence is None or outcome.evidence.commit != outcome.commit:
            raise AssertionError("only a commit with evidence is published")
        spec = record.spec()
        first = beside(record, spec.shipping.lead or spec.id)
        earlier = publication(first)
        if earlier and earlier.number:  # a pull request stays where it was opened
            wishes = replace(wishes, remote=earlier.remote, base=earlier.base)
        self._repo, self._run, self._lead, self._wishes = repo, record.id, first.spec(), wishes
        self._commit, self._evidence, self._terms = outcome.commit, outcome.evidence, outcome.terms or Terms()
        self._remarks = (first.outcome() or outcome).remarks
        self.progress = Publication(outcome.commit, self._lead.branch)
        if earlier:
            self.progress = replace(earlier, commit=outcome.commit, pushed=False, problem="", notes=[])

    def _note(self, text: str) -> None:
        self.progress = replace(self.progress, notes=[*self.progress.notes, text])

    async def _check_with_target(self, gate: Gate, to: _Destination) -> Evidence | None:
        if (merged := await in_thread(_trial_merge, self._repo, self._run, to, self._commit)) is None:
            return None
        evidence = await gate.judge(Claim(to.tip, merged, self._terms))
        if evidence.verdict != "passed":
            marks = " ".join(f"--approve {finding.fingerprint}" for finding in evidence.at("ask"))
            remedy = (
                f"accept that with `crew pr {marks}`" if evidence.verdict == "ask" else "pull it and start a new run"
            )
            raise CrewError(f"{to.base} has moved, and merged with it {gist(evidence)}; {remedy}")
        self._note(f"{to.base} has moved to {to.tip[:10]}; the gate passes on the merge too")
        return evidence

    def _find_pull(self, to: _Destination) -> _Destination:
        try:
            pull = forge.find_pull(to.forge, to.head) if to.forge and not to.obstacle else None
        except CrewError as error:  # such as a token that has expired, which need not stop the push
            return replace(to, outage=str(error))
        if pull and pull.standing != "open":
            raise CrewError(f"{pull.html_url} is {pull.standing}; reopen it, or start a new run")
        return replace(to, pull=pull)

    def _push(self, to: _Destination) -> None:
        repo, lead = self._repo, self._lead
        if to.tip and (own := int(repo.git("rev-list", "--count", f"{to.tip}..{lead.origin}"))):
            self._note(f"the branch also carries {counted(own, 'commit')} of yours that {to.base} does not have")
        remotes.push(repo, to.remote, {f"refs/heads/{lead.branch}": self._commit})
        self.progress = replace(self.progress, pushed=True, remote=to.remote, base=to.base)

    def _propose(self, to: _Destination, where: Forge, merge: Evidence | None) -> Pull:
        lead, commits = self._lead, _commits(self._repo, self._lead.origin, self._commit)
        proof = redacted(pull_text.proof(lead, commits, self._evidence, merge, self._remarks))
        if to.pull:
            body = pull_text.refreshed(to.pull.body or "", proof)
            return forge.send(where, "PATCH", f"pulls/{to.pull.number}", {"body": body}, Pull)
        fields = {
            "title": pull_text.title(lead, commits),
            "body": pull_text.body(lead, commits, proof, _template(self._repo, lead.origin)),
            "head": to.head,
            "base": to.base,
            "draft": self._wishes.draft,
        }
        return forge.send(where, "POST", "pulls", fields, Pull)

    async def publish(self, gate: Gate) -> None:
        to = await in_thread(_destination, self._repo, self._lead, self._wishes, self._commit)
        to = await in_thread(self._find_pull, to)
        merge = await self._check_with_target(gate, to)
        await in_thread(self._push, to)
        if to.forge and to.base and not (to.obstacle or to.outage):
            pull = await in_thread(self._propose, to, to.forge, merge)
            self.progress = replace(self.progress, number=pull.number, url=pull.html_url)
        elif to.forge and not self.progress.number:
            link = forge.proposal_link(to.forge, to.base, self._lead.branch, to.head.partition(":")[0])
            self.progress = replace(self.progress, url=link)
        if to.forge and to.obstacle:
            self._note(to.obstacle)
        if to.outage:
            if self.progress.url and not self.progress.number:
                self._note(f"you can open it yourself at {self.progress.url}")
            raise CrewError(to.outage)


async def publish(repo: Repo, gate: Gate, record: Record, outcome: Outcome, wishes: PrSettings) -> Publication:
    """What stands in the way is the result's `problem`: it takes nothing from the evidence."""
    while (lock := try_lock(repo.state / "publish.lock")) is None:
        await asyncio.sleep(0.1)
    try:
        publisher = _Publisher(repo, record, outcome, wishes)
        try:
            await publisher.publish(gate)
            published = publisher.progress
        except CrewError as error:
            published = replace(publisher.progress, problem=redacted(str(error)))
        save_publication(record, published)
        return published
    finally:
        os.close(lock)
