"""What each release stored opens whole, in another place, and its unfinished runs go on."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.project import Project

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/journal.db"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    project, release = Project(tmp_path / "moved"), request.param
    project.root.mkdir()
    project.git("init", "-q", "-b", "unborn")
    project.git("fetch", "-q", str(release / "repository.bundle"), "refs/*:refs/*")
    project.git("switch", "-q", "main")
    runs = json.loads((release / "runs.json").read_text())
    (folder := project.root / ".git/crew/runs" / runs["checkpoint"]).mkdir(parents=True)
    shutil.copy(release / "plan.md", folder)
    shutil.copy(release / "journal.db", project.root / ".git/crew")
    return project, runs


def test_everything_is_there(stored):
    project, runs = stored
    listed = {run["run"]: run["status"] for run in project.json("status")["runs"]}
    assert listed == {run: "verified" if state == "verified" else "waiting" for state, run in runs.items()}
    assert "pool_size" in project.crew("recall", "接続").stdout
    assert "validate" in project.crew("idea", "show", "1").stdout
    assert project.json("loop", "status")["history"][0]["summary"] == "Quiet."
    assert "check.sh" in project.crew("report", runs["finding"]).stdout
    project.json("land", runs["verified"])
    assert {"a.txt", "b.txt"} <= set(project.git("ls-files").split())


@pytest.mark.parametrize(
    ("state", "words", "attempts"),
    [
        ("finding", [], {"weak": 2}),
        ("blocked", ["8080"], {"c": 1, "asks": 2}),
        ("checkpoint", [], {"one": 1}),
    ],
)
def test_a_waiting_run_goes_on(stored, state, words, attempts):
    project, runs = stored
    result = project.json("answer" if words else "approve", runs[state], *words)
    assert result["status"] == "verified"
    assert attempts.items() <= {task["id"]: task["attempts"] for task in result["tasks"]}.items()
