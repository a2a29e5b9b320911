"""What the gate's benchmarks share: a scratch home, and repositories to judge."""

import asyncio
import contextlib
import os
import sys
import tempfile
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from proofcrew.gate.judge import Gate
from proofcrew.git.workspace import Workspaces
from proofcrew.model.evidence import Claim, Terms
from proofcrew.model.settings import Settings
from tests.support.project import Project

__all__ = ["Project", "isolate", "judge", "scratch", "survey"]


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="gate-benchmark-") as folder:
        yield Path(folder).resolve()


def isolate(folder):
    os.environ.clear()
    path = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"
    os.environ.update(HOME=str(folder), PATH=path, LANG="C.UTF-8", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def _gate(project):
    return Gate(Workspaces(project.repo, Settings()), uuid.uuid4().hex)


def survey(project, check):
    return asyncio.run(_gate(project).survey(project.git("rev-parse", "HEAD"), {"test": check}))


def judge(project, check, **terms):
    """HEAD against its parent, in a new scope, as `crew check` would."""
    claim = Claim(*project.git("rev-parse", "HEAD~", "HEAD").split(), Terms({"test": check}, **terms))
    return asyncio.run(_gate(project).judge(claim))
