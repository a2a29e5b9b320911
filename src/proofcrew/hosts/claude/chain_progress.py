"""How far a conversation has come through a saved chain."""

from pathlib import Path

import msgspec
from msgspec import Struct

from proofcrew.hosts.claude.wire import claude_state

MEMO = "chain"


class Progress(Struct, frozen=True):
    chain: str
    root: str
    agents: list[str]
    done: int

    def __str__(self) -> str:
        return f"chain {self.chain}: {self.done} of {len(self.agents)}, next {self.agents[self.done]}"


def _file(session: str) -> Path:
    return Path(claude_state("conversations", f"{session}.{MEMO}"))


def load(session: str) -> Progress | None:
    """Progress only prompts, so one that cannot be read is as good as none."""
    try:
        progress = msgspec.json.decode(_file(session).read_bytes(), type=Progress)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    return progress if 0 < progress.done < len(progress.agents) else None


def end(session: str) -> bool:
    """Whether one was under way."""
    under_way = load(session) is not None
    _file(session).unlink(missing_ok=True)
    return under_way


def sessions() -> list[str]:
    return sorted(file.stem for file in _file("").parent.glob(f"*.{MEMO}"))
