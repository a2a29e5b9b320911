"""One module per test runner. Each reads what its reporter wrote, and can write a test that must fail."""

import functools
import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, cast

from proofcrew.gate.outcomes import Case
from proofcrew.git.worktree import Worktree

NAMES = ("pytest", "unittest", "node", "jest", "vitest", "mocha", "tape", "go", "cargo", "junit")


class Runner(Protocol):
    def read(self, report: Path, worktree: Worktree) -> Iterable[Case]:
        """The results in one report, with paths from the top of the worktree."""
        ...

    def plant(self, path: str, source: str, name: str) -> str | None:
        """`source` with a failing test whose name ends in `name`, or None if it has no place for one."""
        ...


def load(name: str) -> Runner:
    return cast(Runner, importlib.import_module(f"{__name__}.{name}"))


def relative(path: str, worktree: Worktree) -> str:
    return f"{path}/".removeprefix(_prefix(worktree.path)).removesuffix("/") or "."


@functools.cache
def _prefix(folder: Path) -> str:
    return f"{folder}/"
