"""The driver of a detached run: `python -m proofcrew.engines.detached RUN [LOCK]`."""

import sys

from proofcrew.engines.control import Handle, advance, find

if __name__ == "__main__":
    found = find(sys.argv[1])
    advance(Handle(found.repo, found.record, int(sys.argv[2]) if sys.argv[2:] else None), lambda: None)
