"""Showing evidence in a terminal."""

import textwrap

from proofcrew.cli.output import styled, table
from proofcrew.model.evidence import Evidence
from proofcrew.model.findings import one_line
from proofcrew.model.markdown import LABELS, blocks_of, by_weight, check_rows, step_rows


def in_terminal(evidence: Evidence) -> list[str]:
    heading = f"Evidence on commit {evidence.commit[:10]} (tree {evidence.tree[:10]}) against {evidence.base[:10]}"
    rows = [[cell if len(cell) < 60 else cell[:59] + "…" for cell in row] for row in check_rows(evidence)]
    lines = [styled(heading, bold=True), *table(rows + step_rows(evidence), "  ")]
    shown: list[dict[str, str]] = []
    for finding in by_weight(evidence):
        mark = f" [{finding.fingerprint}]" if finding.level == "ask" else ""
        lines.append(f"  {styled(LABELS[finding.level], finding.level)}  {styled(one_line(finding) + mark)}")
        if (blocks := blocks_of(finding)) not in shown and len(shown) < 10:
            shown.append(blocks)
            lines += [
                styled(f"    {title}:\n{textwrap.indent(text, ' ' * 6)}", dim=True) for title, text in blocks.items()
            ]
    return lines
