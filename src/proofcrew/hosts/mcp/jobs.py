"""A check and an ask. Neither has a journal, so each lasts only as long as the server."""

import asyncio
from pathlib import Path

from proofcrew.config.roles import load_roles, require_role
from proofcrew.engines import asking, checking
from proofcrew.engines.project import fork_point
from proofcrew.git.commits import commit_uncommitted
from proofcrew.git.repo import Repo, find_repo, repo_if_any
from proofcrew.hosts.claude.own_files import with_own_files
from proofcrew.hosts.mcp import arguments
from proofcrew.hosts.mcp.results import Json, of_report
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Claim
from proofcrew.model.settings import Settings
from proofcrew.model.text import clip

_LONGEST_ANSWER = 40_000  # characters


def _claim(given: arguments.Check) -> tuple[Repo, Settings, Claim]:
    repo = find_repo(given.path)
    base = fork_point(repo, None)
    settings = with_own_files(checking.settings_of(repo, base, {}), repo, base)
    commit = commit_uncommitted(repo, repo.head())
    return repo, settings, checking.claim_for(repo, settings, base, commit, [], given.probe)


async def check(given: arguments.Check) -> Json:
    repo, settings, claim = await asyncio.to_thread(_claim, given)
    evidence = await checking.judging(repo, settings, claim)
    return of_report(checking.verdict(evidence, repo.branch()), repo.root, dialog=False)


def _refuse_writer(folder: Path, name: str) -> None:
    """It would edit the checkout, past both the host's permissions and the gate."""
    repo = repo_if_any(folder)
    if require_role(load_roles(repo.root if repo else folder).roles, name).writes:
        raise CrewError(f"the role {name!r} writes, and `ask` only reads; start a run, or ask a role such as oracle")


async def ask(given: arguments.Ask) -> Json:
    if not given.text.strip():
        raise CrewError("there is nothing to ask; give the question as `text`")
    await asyncio.to_thread(_refuse_writer, given.path, given.role)
    enquiry = asking.Enquiry(given.role, given.text, given.path, conversation=given.conversation)
    reply, route = await asking.ask(enquiry, lambda _kind, _text: None)
    if reply.fault:
        return {"status": "failed", "reason": reply.fault.message}
    facts = {"by": str(route), "conversation": reply.conversation, "cost_usd": reply.usage.cost_usd}
    return {"status": "answered", "answer": clip(reply.text.strip(), _LONGEST_ANSWER), **facts}
