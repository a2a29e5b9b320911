import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.bench import Bench
from tests.support.fake import Fake
from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

KEPT = ("LANG", "PYTEST_CURRENT_TEST", "COVERAGE_PROCESS_CONFIG")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch HOME and a cleared environment, so that no login, key or setting of this machine is ever used."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name not in KEPT:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def project(tmp_path):
    """A repository with one commit."""
    return Project.create(tmp_path / "project", {"README.md": "# Sample\n"})


@pytest.fixture
def bench(project, tmp_path, home):
    """That repository, with a scripted agent and a check that passes."""
    made = Bench(project, Fake(tmp_path / "fake"), home)
    made.configure()
    return made
