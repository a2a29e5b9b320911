"""Findings in a line."""

from proofcrew.model.evidence import Evidence, Finding
from proofcrew.model.text import counted


def one_line(finding: Finding) -> str:
    return finding.message if finding.subject in finding.message else f"{finding.subject}: {finding.message}"


def gist(evidence: Evidence) -> str:
    """Why the gate did not pass."""
    first, *more = evidence.at("fail") or evidence.at("ask")
    return one_line(first) + (f" (and {counted(len(more), 'more finding')})" if more else "")
