"""Evidence as rows, and as Markdown."""

import re

from proofcrew.model.evidence import CheckResult, Evidence, Finding
from proofcrew.model.findings import one_line
from proofcrew.model.text import clip, printable

_ORDER = ("fail", "ask", "note")
LABELS = {"fail": "failed", "ask": "needs you", "note": "note"}


def _counts(check: CheckResult) -> str:
    if check.runner is None:
        return "timed out" if check.exit_code is None else f"exit {check.exit_code}"
    counts = {"passed": check.passed, "failed": check.failed, "skipped": check.skipped}
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count or name == "passed")


def check_rows(evidence: Evidence) -> list[list[str]]:
    return [
        ["passed" if check.ok else "failed", check.command, f"{_counts(check)} in {check.seconds:.1f} s"]
        for check in evidence.checks
    ]


def step_rows(evidence: Evidence) -> list[list[str]]:
    return [[step.outcome.replace("_", " "), step.name, step.detail] for step in evidence.steps]


def blocks_of(finding: Finding) -> dict[str, str]:
    blocks = {"Before": finding.old, "After": finding.new or (finding.old and "(gone)"), "Output": finding.detail}
    return (
        {} if finding.level == "note" else {title: clip(text.strip(), 2000) for title, text in blocks.items() if text}
    )


def by_weight(evidence: Evidence) -> list[Finding]:
    return sorted(evidence.findings, key=lambda finding: _ORDER.index(finding.level))


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Inline, where no link, mention or markup in it has any effect."""
    text = " ".join(printable(text).split())
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}" if text else ""


def as_markdown(evidence: Evidence) -> list[str]:
    lines = [f"Commit `{evidence.commit}` (tree `{evidence.tree[:10]}`) against `{evidence.base[:10]}`.", ""]
    lines += ["| Result | What | Detail |", "|---|---|---|"]
    for result, *cells in check_rows(evidence) + step_rows(evidence):
        lines.append(f"| {result} | " + " | ".join(code(cell).replace("|", "\\|") for cell in cells) + " |")
    for finding in by_weight(evidence):
        lines += ["", f"**{LABELS[finding.level].capitalize()}:** {code(one_line(finding))}"]
        for title, text in blocks_of(finding).items():
            lines += ["", f"{title}:", "", _fence(text, 3), printable(text), _fence(text, 3)]
    return lines
