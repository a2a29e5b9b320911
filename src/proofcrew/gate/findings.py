"""Making findings, matching what was declared against them, and keeping them small."""

import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec.structs import replace

from proofcrew.gate.outline import leaf
from proofcrew.gate.results import digest
from proofcrew.model.evidence import Claim, Finding
from proofcrew.model.text import clip, headline, printable

EXPECTATION = "changed-expectation"
_LISTED = 15  # of each kind and level
_DETAILED = 5


def names(pattern: str, subject: str) -> bool:
    """Whether a user's word for a test, file, folder or check covers `subject`."""
    pattern = pattern.strip().removeprefix("./").rstrip("/")
    file, _, name = subject.partition("::")
    if fnmatchcase(subject, pattern) or fnmatchcase(file, pattern):
        return True
    function = pattern.partition("[")[0] if name else pattern
    if subject == pattern or f"{subject}/".startswith((f"{function}/", f"{function}::", f"{function} > ")):
        return True
    if not name:
        return False
    dotted = f".{file.removesuffix('.py')}.{name}.".replace("/", ".").replace("::", ".")
    return function in (name, leaf(name), f"{file}::{leaf(name)}") or ("." in function and f".{function}." in dotted)


def named(patterns: Iterable[str], subject: str) -> bool:
    return any(names(pattern, subject) for pattern in patterns)


def listing(items: Iterable[str], most: int = 5) -> str:
    every = list(items)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def as_note(finding: Finding, why: str) -> Finding:
    return replace(finding, level="note", message=f"{finding.message} ({why})")


def settle(findings: Iterable[Finding], claim: Claim, secrets: Iterable[str]) -> list[Finding]:
    """The findings as they are reported: once each, with approvals applied, worst first and bounded."""
    unique = {(finding.kind, finding.subject, finding.level): finding for finding in reversed([*findings])}
    decided = [_decide(finding, claim) for finding in _folded(sorted(unique.values(), key=_rank))]
    hidden = re.compile("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))) or "(?!)")
    seen = Counter[tuple[str, str]]()
    shown: list[Finding] = []
    for finding in sorted(decided, key=_rank):
        seen[finding.kind, finding.level] += 1
        shown.append(_bounded(finding, hidden, 3000 if seen[finding.kind, finding.level] <= _DETAILED else 400))
    return shown


def _rank(finding: Finding) -> tuple[int, str]:
    return ("fail", "ask", "note").index(finding.level), finding.kind


def _decide(finding: Finding, claim: Claim) -> Finding:
    if finding.level == "ask" and claim.strict and finding.kind == EXPECTATION:
        return replace(finding, level="fail")
    if finding.level == "ask" and finding.fingerprint in claim.terms.approved:
        return as_note(finding, "approved")
    return finding


def _folded(findings: list[Finding]) -> list[Finding]:
    """Past the first few of a kind, one finding stands for the rest, and its fingerprint for all of theirs."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.subject):
        groups.setdefault((finding.kind, finding.level), []).append(finding)
    kept: list[Finding] = []
    for group in groups.values():
        kept += group[:_LISTED]
        if rest := group[_LISTED:]:
            first, subjects = rest[0], [finding.subject for finding in rest]
            mark = first.fingerprint and digest([finding.fingerprint for finding in rest])
            message = f"{len(rest)} more of this kind: {listing(subjects, 3)}"
            blameless = all(finding.blameless for finding in rest)
            more = Finding(first.kind, first.level, f"{len(rest)} more", message, mark, listing(subjects, 60))
            kept.append(replace(more, blameless=blameless))
    return kept


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _bounded(finding: Finding, hidden: re.Pattern[str], limit: int) -> Finding:
    def safe(text: str) -> str:
        return clip(printable(encodable(hidden.sub("[secret]", text))), limit)

    return replace(
        finding,
        subject=headline(safe(finding.subject), 300),
        message=headline(safe(finding.message), 400),
        detail=safe(finding.detail),
        old=safe(finding.old),
        new=safe(finding.new),
    )
