"""The gate's secret scan, on commits that are about to leave this machine."""

from proofcrew.gate import guards, secrets
from proofcrew.gate.changes import Diff
from proofcrew.git.repo import Repo
from proofcrew.model.evidence import Terms
from proofcrew.model.runs import Spec


def waivers(spec: Spec) -> Terms:
    """Only the user's own: a plan that an agent wrote cannot let a credential out."""
    sources = [spec.settings, *([spec.plan, *spec.plan.tasks] if spec.plan else [])]
    approved = [mark for ready in spec.ready.values() for mark in ready.approved]
    return Terms(may_touch=[path for source in sources for path in source.may_touch], approved=approved)


def leak(repo: Repo, commit: str, waived: Terms) -> str:
    """What looks like a credential among the lines that `commit` adds, or in its message."""
    parents, _, message = repo.git("log", "-1", "--no-show-signature", "--format=%P%n%B", commit).partition("\n")
    parent = parents.partition(" ")[0] or repo.git("hash-object", "-t", "tree", "--stdin")
    for finding in guards.read(Diff(repo, parent, commit), waived).findings:
        if (finding.kind, finding.level) == ("secret", "ask") and finding.fingerprint not in waived.approved:
            return finding.message
    hits = secrets.scan([("message", 1, line) for line in message.splitlines() if secrets.may_hold_one(line)])
    return f"the commit message holds what looks like a credential ({hits[0].kind})" if hits else ""
