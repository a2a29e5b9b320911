"""Keeps pip out of the user's own environment. `pip install -e .` would point it at a worktree that is soon gone."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "shutil.move", "shutil.rmtree")


def refuse_writes(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event in CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
    if writes and str(arguments[0]).startswith(sys.prefix + os.sep):
        raise PermissionError(13, "this is the user's own environment; make a .venv in this folder", arguments[0])


class OnPip:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "pip":
            sys.addaudithook(refuse_writes)


def install() -> None:
    sys.meta_path.insert(0, OnPip())
