"""The state of a mode. Each conversation's is a folder, and a mode ends when its folder goes."""

import contextlib
import os
import shutil
import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from proofcrew import atomic
from proofcrew.hosts.claude.wire import claude_state
from proofcrew.model.errors import CrewError

_STATE = "state.json"
_ABANDONED = 86400  # seconds without a round


class Mode(Struct, frozen=True):
    kind: Literal["ultrawork", "ralph"]
    root: str
    task: str
    version: Literal[1] = 1
    rounds: int = 0  # at most
    round: int = 0
    base: str = ""  # the tree as it was at the prompt, as a commit; empty if there is no gate to run
    gate_wait: float = 0
    waits: int = 0  # for the gate that is pending
    last_seen: str = ""  # the tree and the todos at the last round
    unchanged: int = 0  # rounds in a row in which that stayed the same
    asked: list[str] = []  # findings for a person, of which the model has been told


def folder_of(session: str) -> Path:
    return Path(claude_state("modes", session))


def begin(session: str, mode: Mode) -> None:
    end(session)
    folder_of(session).mkdir(parents=True, mode=0o700)
    atomic.replace(folder_of(session) / _STATE, msgspec.json.encode(mode))


def save(session: str, mode: Mode) -> bool:
    """False if the mode has been cancelled meanwhile; this never brings it back."""
    try:
        (folder_of(session) / _STATE).stat()
        atomic.replace(folder_of(session) / _STATE, msgspec.json.encode(mode))
    except FileNotFoundError:
        return False
    return True


def load(session: str) -> Mode | None:
    file = folder_of(session) / _STATE
    try:
        return msgspec.json.decode(file.read_bytes(), type=Mode)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise CrewError(f"the state of a mode ({file}) is damaged; start the mode again") from None


def end(session: str) -> bool:
    """Whether there was one. Renaming comes first, so that a hook which is about to save finds it gone."""
    gone = folder_of(f".ended-{os.urandom(6).hex()}")
    try:
        folder_of(session).rename(gone)
    except FileNotFoundError:
        return False
    was_on = (gone / _STATE).exists()  # a hook that was waiting on the gate can leave an empty folder
    shutil.rmtree(gone, ignore_errors=True)  # its gate may be writing its last file
    return was_on


def sessions() -> list[str]:
    return sorted(folder.name for folder in Path(claude_state("modes")).glob("[!.]*"))


def end_abandoned() -> None:
    for session in sessions():
        with contextlib.suppress(FileNotFoundError):
            if folder_of(session).stat().st_mtime < time.time() - _ABANDONED:
                end(session)


def instructions(mode: Mode) -> str:
    """For the model: at the start, and again after compaction."""
    if mode.kind == "ultrawork":
        return (
            "crew: ultrawork is on for this request. Split it into parts that touch different files, and start one"
            " subagent for each, in parallel, in a single message. Give each a brief that stands by itself. Then"
            " combine their work and run the project's checks."
        )
    proof = "crew's gate passes on the working tree and " if mode.base else ""
    return (
        f"crew: ralph is on (round {mode.round} of {mode.rounds}). Each time you stop you are sent back, until {proof}"
        "your todos are done. Never weaken, skip or delete a test to get there. If you cannot go on, end your reply"
        ' with a line "BLOCKED: reason".'
    )
