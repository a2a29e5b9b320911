import os
from pathlib import Path

import pytest

from tests.ship.standins import HOST, GitHub, serve
from tests.support.project import Project

GH = Path(__file__).parents[2] / ".tools/gh/bin/gh"
IN_CI = bool(os.environ.get("CI"))  # read before the tests clear the environment


@pytest.fixture
def remote(project, tmp_path):
    """A bare repository that is the project's `origin`, and has its `main`."""
    project.git("init", "-q", "--bare", "-b", "main", str(tmp_path / "remote.git"))
    project.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    project.git("push", "-q", "-u", "origin", "main")
    return Project(tmp_path / "remote.git")


@pytest.fixture
def colleague(remote, tmp_path):
    """Someone else's clone."""
    remote.git("clone", "-q", "-c", "user.name=C", "-c", "user.email=c@example.invalid", ".", str(tmp_path / "other"))
    return Project(tmp_path / "other")


@pytest.fixture
def github(project, remote, home, monkeypatch):
    """The real gh, with a dummy token, and a stand-in for the API. Run such tests under `tools/offline`."""
    if not GH.exists():
        (pytest.fail if IN_CI else pytest.skip)("gh is not in .tools/gh; install it from conda-forge")
    (home / "bin").mkdir()
    (home / "bin/gh").symlink_to(GH)
    project.git("remote", "set-url", "origin", f"http://{HOST}/acme/widget.git")
    project.git("config", f"url.{remote.root}.insteadOf", f"http://{HOST}/acme/widget.git")
    api = GitHub(remote.root)
    with serve(api) as url:
        env = {"GH_HOST": HOST, "GH_TOKEN": "dummy-token", "HTTP_PROXY": url, "HTTPS_PROXY": url, "DO_NOT_TRACK": "1"}
        for name, value in (env | {"PATH": f"{home / 'bin'}:{os.environ['PATH']}", "CREW_PR_POLL": "0.05"}).items():
            monkeypatch.setenv(name, value)
        yield api
