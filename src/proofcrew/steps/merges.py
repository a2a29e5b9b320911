"""Making one deliverable commit: in the project's style, through the user's hooks, and signed if they sign."""

from proofcrew.git.commits import commit_tree, keep, merge_trees
from proofcrew.git.hooks import Proposal, run_hooks
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import Workspaces, in_thread
from proofcrew.model.commit_style import in_style
from proofcrew.model.runs import Spec
from proofcrew.model.steps import Merge, Merged


def _combine(repo: Repo, request: Merge) -> tuple[str, list[str], bool]:
    tree, conflicts = merge_trees(repo, request.onto, request.commit)
    return tree, conflicts, bool(conflicts) or tree != repo.tree(request.onto)


def _commit(repo: Repo, proposal: Proposal, conflicts: list[str], ref: str) -> Merged:
    fit = not (conflicts or proposal.refusal)
    commit = commit_tree(repo, proposal.tree, [proposal.parent], proposal.message, deliver=fit)
    keep(repo, ref, commit)
    return Merged(commit, proposal.tree, conflicts, proposal.refusal)


async def merge(workspaces: Workspaces, spec: Spec, request: Merge, ref: str) -> Merged:
    repo = workspaces.repo
    tree, conflicts, adds = await in_thread(_combine, repo, request)
    if not adds:
        return Merged(request.onto, tree)
    proposal = Proposal(request.onto, tree, in_style(request.message, spec.settings.pr.commit_style))
    if spec.shipping.hooks and not conflicts:
        proposal = await run_hooks(workspaces, spec.shipping.hooks, spec.origin or spec.base, spec.branch, proposal)
    return await in_thread(_commit, repo, proposal, conflicts, ref)
