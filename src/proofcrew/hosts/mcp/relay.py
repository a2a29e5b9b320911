"""Detaching a run from a process that exits at once, so that its driver is no descendant of the server.

opencode ends every descendant of a server when it quits, whatever their session.
"""

import os
import subprocess
import sys

from proofcrew.engines import control
from proofcrew.engines.control import Handle


def detach(handle: Handle) -> None:
    held = () if handle.lock is None else (handle.lock,)
    try:
        command = [sys.executable, "-P", "-m", __name__, handle.record.id, *map(str, held)]
        subprocess.run(command, cwd=handle.repo.root, stdin=subprocess.DEVNULL, pass_fds=held, check=True)
    finally:
        for descriptor in held:
            os.close(descriptor)


if __name__ == "__main__":
    found = control.find(sys.argv[1])
    control.detach(Handle(found.repo, found.record, int(sys.argv[2]) if sys.argv[2:] else None))
