"""A worker's journal for one activity. It starts from what was sent, and nothing needs it afterwards."""

import contextlib
import tempfile
from collections.abc import Generator
from pathlib import Path

from proofcrew.git.repo import Repo
from proofcrew.model.runs import Spec
from proofcrew.store.journal import Journal
from proofcrew.store.record import Record


def scratch_folder(repo: Repo) -> Path:
    return repo.state / "worker"


@contextlib.contextmanager
def scratch_record(repo: Repo, spec: Spec, round_number: int, stage: str = "") -> Generator[Record]:
    with tempfile.TemporaryDirectory(dir=scratch_folder(repo)) as folder:
        journal = Journal(Path(folder), durable=False)
        with contextlib.closing(journal.database):
            record = journal.create(spec)
            record.take_up(round_number, stage)
            yield record
