"""The modes and chains of a project's conversations, as seen from outside them."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from proofcrew.hosts.claude import chain_progress, modes
from proofcrew.model.errors import CrewError
from proofcrew.model.text import headline


class Activity(Struct, frozen=True):
    conversation: str
    kind: str  # ultrawork, ralph, chain or damaged
    progress: str


def activities(root: Path) -> Iterator[Activity]:
    for session in modes.sessions():
        try:
            mode = modes.load(session)
        except CrewError as error:
            yield Activity(session, "damaged", str(error))  # it names no project, so each one shows it
            continue
        if mode and Path(mode.root).resolve() == root.resolve():
            rounds = f", round {mode.round} of {mode.rounds}" if mode.rounds else ""
            yield Activity(session, mode.kind, f"{mode.kind}{rounds}: {headline(mode.task)}")
    for session in chain_progress.sessions():
        if (chain := chain_progress.load(session)) and Path(chain.root).resolve() == root.resolve():
            yield Activity(session, "chain", str(chain))


def end_all(root: Path) -> list[Activity]:
    found = list(activities(root))
    for activity in found:
        (chain_progress if activity.kind == "chain" else modes).end(activity.conversation)
    return found
