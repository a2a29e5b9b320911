"""What installing crew in a host other than Claude Code comes to."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from proofcrew.config.files import DATA, read_text
from proofcrew.hosts import ledger
from proofcrew.hosts.edits import Edit
from proofcrew.hosts.ledger import Proposal, read_exactly


class Installation(Struct, frozen=True):
    proposal: Proposal
    notices: list[str]
    first_step: str  # what to try once it is done
    apply: Callable[[Proposal], None] = ledger.apply


def host_text(name: str) -> str:
    return read_text(DATA / "hosts" / name)


def skill(name: str) -> str:
    """Every skill ends with the same rules for following a run."""
    return f"{host_text(name)}\n{host_text('following.md')}"


def not_ours(files: list[Edit]) -> list[Path]:
    """Those that the user wrote or has edited."""
    return [file.path for file in files if file.remove(read_exactly(file.path) or "")]
