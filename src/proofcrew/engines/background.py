"""Leaving a run or a loop to a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

from proofcrew.git.repo import Repo


def in_background(repo: Repo, module: str, name: str, folder: Path, lock: int | None) -> None:
    """Starts `python -m MODULE NAME [LOCK]`, with its output in `folder`. The lock passes to it."""
    held = () if lock is None else (lock,)
    with (folder / "driver.log").open("ab") as log:
        # Through a shell that exits at once, since a host such as opencode ends all its descendants when it quits.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", module, name, *map(str, held)],
            cwd=repo.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=held,
            start_new_session=True,
        )
    for descriptor in held:
        os.close(descriptor)
