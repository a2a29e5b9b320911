import json

import pytest
from click.testing import CliRunner

from proofcrew.cli.main import crew as commands


@pytest.fixture
def crew(project, monkeypatch):
    """Runs a command in the test's own process, in the project, and gives its JSON. A CrewError is raised."""
    monkeypatch.chdir(project.root)

    def run(*arguments, stdin=None):
        done = CliRunner().invoke(commands, [*arguments, "--json"], input=stdin, catch_exceptions=False)
        return json.loads(done.stdout[done.stdout.index("{") :])

    return run


@pytest.fixture
def snapshot(tmp_path):
    """Every file, link and folder of the scratch HOME and the project."""

    def describe(path):
        return (
            str(path.readlink()) if path.is_symlink() else path.is_file() and (path.read_bytes(), path.stat().st_mode)
        )

    return lambda: {str(path.relative_to(tmp_path)): describe(path) for path in tmp_path.rglob("*")}
