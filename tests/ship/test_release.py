"""Releases. Publishing is a shell command that leaves a file."""

import pytest

from proofcrew.engines.shipping.drafting import draft
from proofcrew.model.settings import Settings

PYPROJECT = '\ufeff[project]\r\nname = "w"\r\nversion = "1.2.3"  # ours\r\n'.encode()


@pytest.fixture
def ready(bench, remote):
    bench.project.commit({"pyproject.toml": PYPROJECT}, "fix: mend it")
    bench.project.git("push", "-q")
    configure(bench)
    return bench.project


def configure(bench, check="true", build="echo $CREW_VERSION > built", publish="cat built >> {out}"):
    publish = publish.format(out=bench.home / "published")
    bench.configure(check, tables=f"[release]\nbuild = '{build}'\npublish = '{publish}'\n")


def everything(project, remote):
    refs = ("for-each-ref", "refs/heads", "refs/tags", "refs/crew/release")
    return project.git(*refs), remote.git(*refs), project.git("status", "--porcelain")


def test_a_release_goes_out_only_once_confirmed(ready, remote, home):
    before = everything(ready, remote)
    assert ready.json("release", "minor", "--dry-run")["version"] == "1.3.0"
    assert everything(ready, remote) == before
    assert ready.json("release", "minor", exits=3)["status"] == "waiting"
    assert (everything(ready, remote)[1], (home / "published").exists()) == (before[1], False)
    result = ready.json("release", "minor", "--yes")
    assert remote.git("rev-parse", "main", "v1.3.0^{}").split() == [result["commit"], ready.git("rev-parse", "HEAD")]
    assert (ready.root / "pyproject.toml").read_bytes() == PYPROJECT.replace(b"1.2.3", b"1.3.0")
    assert "### Fixed\n\n- mend it" in (ready.root / "CHANGELOG.md").read_text()
    assert ((home / "published").read_text(), ready.git("status", "--porcelain")) == ("1.3.0\n", "")
    assert "nothing has changed since v1.3.0" in ready.crew("release", "patch").stderr


@pytest.mark.parametrize("step", ["check", "build", "publish", "push"])
def test_a_failure_leaves_nothing(bench, ready, remote, colleague, home, step):
    if step == "push":
        colleague.commit({"theirs.txt": "x"})
        colleague.git("push", "-q")
    else:
        configure(bench, **{step: "false"})
    before = everything(ready, remote)
    assert ready.json("release", "patch", "--yes", exits=1)["status"] == "failed"
    assert (everything(ready, remote), (home / "published").exists()) == (before, False)


def test_a_push_refused_after_publishing_is_finished_without_publishing_twice(ready, remote, home):
    remote.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (remote.root / "hooks/pre-receive").chmod(0o755)
    assert "`crew release patch` finishes it" in ready.crew("release", "patch", "--yes").stdout
    remote.write({"hooks/pre-receive": None})
    assert ready.json("release", "patch", "--yes")["tag"] == remote.git("tag") == "v1.2.4"
    assert (home / "published").read_text() == "1.2.4\n"


def test_a_damaged_record_is_named(ready):
    ready.write({".git/crew/release.json": "{"})
    done = ready.crew("release", "patch")
    assert (done.returncode, "release.json) is damaged" in done.stderr) == (2, True)


def test_what_is_built_by_default(project):
    def build(files):
        project.commit(files)
        return draft(project.repo, Settings(), "patch").build

    assert build({"pyproject.toml": PYPROJECT}) == ""
    assert build({"pyproject.toml": PYPROJECT + b"[build-system]"}) in ("uv build", "python3 -m build")
    package = {"pyproject.toml": None, "package.json": '{"name": "w", "version": "1.0.0"}'}
    assert build(package) == "npm run build --if-present && npm pack"


def test_the_crates_of_a_workspace_still_find_each_other(project):
    manifest = """\
        [workspace.package]
        version = "0.1.0"
        [workspace.dependencies]
        ours = { path = "ours", version = "=0.1.0" }
        theirs = { version = "0.1.0" }
        plain = "0.1.0"
    """
    project.commit({"Cargo.toml": manifest})
    expected = (project.root / "Cargo.toml").read_text().replace("0.1.0", "0.2.0", 2)
    assert draft(project.repo, Settings(), "minor").files["Cargo.toml"] == expected
