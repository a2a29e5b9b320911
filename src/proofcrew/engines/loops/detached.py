"""The process of a detached loop: `python -m proofcrew.engines.loops.detached NUMBER LOCK`."""

import sys

from proofcrew.engines.loops.timer import run
from proofcrew.git.repo import find_repo

if __name__ == "__main__":
    run(find_repo(), int(sys.argv[1]), lambda _: None, lock=int(sys.argv[2]))  # the journal has its history
