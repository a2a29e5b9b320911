"""Keeps the journal in step with a run that is out: `python -m proofcrew.engines.temporal.watcher RUN LOCK`."""

import sys

from proofcrew.engines.control import find
from proofcrew.engines.notify import about_run
from proofcrew.engines.temporal.lending import drive
from proofcrew.store.loans import loan_of

if __name__ == "__main__":
    handle = find(sys.argv[1])
    if loan_of(handle.record):
        drive(handle.repo, handle.record, lambda: None, only_watch=True)
        about_run(handle.repo.root.name, handle.record)
