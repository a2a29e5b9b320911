"""The report of our own reporters: one JSON list of cases."""

from pathlib import Path

import msgspec

from proofcrew.gate.outcomes import Case, Status
from proofcrew.gate.runners import relative
from proofcrew.git.worktree import Worktree


def read(report: Path, worktree: Worktree) -> list[Case]:
    rows = msgspec.json.decode(report.read_bytes(), type=list[tuple[str, str, Status, str, str]])
    return [Case(relative(file, worktree), name, status, variant, said) for file, name, status, variant, said in rows]
