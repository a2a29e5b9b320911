"""Showing evidence, in a terminal or as Markdown."""

import re
import textwrap

from proofcrew.cli.output import duration, styled, table
from proofcrew.model.evidence import CheckResult, Evidence, Finding
from proofcrew.model.findings import one_line
from proofcrew.model.text import clip, printable

_ORDER = ("fail", "ask", "note")
_LABELS = {"fail": "failed", "ask": "needs you", "note": "note"}


def _counts(check: CheckResult) -> str:
    if check.runner is None:
        return "timed out" if check.exit_code is None else f"exit {check.exit_code}"
    counts = {"passed": check.passed, "failed": check.failed, "skipped": check.skipped}
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count or name == "passed")


def _check_rows(evidence: Evidence) -> list[list[str]]:
    return [
        ["passed" if check.ok else "failed", check.command, f"{_counts(check)} in {duration(check.seconds)}"]
        for check in evidence.checks
    ]


def _step_rows(evidence: Evidence) -> list[list[str]]:
    return [[step.outcome.replace("_", " "), step.name, step.detail] for step in evidence.steps]


def _blocks(finding: Finding) -> dict[str, str]:
    blocks = {"Before": finding.old, "After": finding.new or (finding.old and "(gone)"), "Output": finding.detail}
    return (
        {} if finding.level == "note" else {title: clip(text.strip(), 2000) for title, text in blocks.items() if text}
    )


def _sorted(evidence: Evidence) -> list[Finding]:
    return sorted(evidence.findings, key=lambda finding: _ORDER.index(finding.level))


def in_terminal(evidence: Evidence) -> list[str]:
    heading = f"Evidence on commit {evidence.commit[:10]} (tree {evidence.tree[:10]}) against {evidence.base[:10]}"
    rows = [[cell if len(cell) < 60 else cell[:59] + "…" for cell in row] for row in _check_rows(evidence)]
    lines = [styled(heading, bold=True), *table(rows + _step_rows(evidence), "  ")]
    shown: list[dict[str, str]] = []
    for finding in _sorted(evidence):
        mark = f" [{finding.fingerprint}]" if finding.level == "ask" else ""
        lines.append(f"  {styled(_LABELS[finding.level], finding.level)}  {styled(one_line(finding) + mark)}")
        if (blocks := _blocks(finding)) not in shown and len(shown) < 10:
            shown.append(blocks)
            lines += [
                styled(f"    {title}:\n{textwrap.indent(text, ' ' * 6)}", dim=True) for title, text in blocks.items()
            ]
    return lines


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Inline, where no link, mention or markup in it has any effect."""
    text = " ".join(printable(text).split())
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}" if text else ""


def as_markdown(evidence: Evidence) -> list[str]:
    lines = [f"Commit `{evidence.commit}` (tree `{evidence.tree[:10]}`) against `{evidence.base[:10]}`.", ""]
    lines += ["| Result | What | Detail |", "|---|---|---|"]
    for result, *cells in _check_rows(evidence) + _step_rows(evidence):
        lines.append(f"| {result} | " + " | ".join(code(cell).replace("|", "\\|") for cell in cells) + " |")
    for finding in _sorted(evidence):
        lines += ["", f"**{_LABELS[finding.level].capitalize()}:** {code(one_line(finding))}"]
        for title, text in _blocks(finding).items():
            lines += ["", f"{title}:", "", _fence(text, 3), printable(text), _fence(text, 3)]
    return lines
