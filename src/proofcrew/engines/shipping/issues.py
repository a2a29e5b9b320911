"""Taking a request from an issue."""

from msgspec.structs import replace

from proofcrew.config.settings import project_settings
from proofcrew.engines.orders import Order
from proofcrew.engines.start import refuse_nesting
from proofcrew.git import forge, reviews
from proofcrew.git.remotes import find_remotes
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.untrusted import quoted


def project_forge(repo: Repo, branch: str | None, purpose: str) -> forge.Forge:
    if (names := find_remotes(repo, branch, project_settings(repo.root).pr.remote)) is None:
        raise CrewError(f"cannot {purpose} without a remote; add one with `git remote add origin URL`")
    return forge.reachable(forge.forge_of(repo, names.upstream), purpose)


def from_issue(repo: Repo, number: int, order: Order) -> Order:
    """`order`, asking for what the issue does. The user chose the issue, but not who comments on it."""
    refuse_nesting()
    where = project_forge(repo, repo.branch(), f"read issue {number}")
    try:
        issue = forge.get(where, f"issues/{number}", forge.Issue)
    except forge.Refused as refusal:
        if refusal.status in (404, 410):
            raise CrewError(f"{where.path} has no issue {number}; `gh issue list` shows the open ones") from None
        raise
    parts = [
        f"Resolve issue #{number}",
        order.request.strip(),
        quoted("the issue", f"{issue.title}\n\n{issue.body or ''}", 70_000),
    ]
    if said := reviews.comments(where, number, on_code=False, writers={}):
        parts.append(quoted("what its maintainers added", "\n\n".join(comment.text for comment in said)))
    return replace(order, request="\n\n".join(filter(None, parts)), issue=number, title=issue.title)
