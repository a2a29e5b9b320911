"""Repositories as they really come, and things that happen to them during a run."""

import shutil

import pytest

from tests.support.fake import WRITE, await_signal, signal, until
from tests.support.project import Project


def clone(bench, target, *options):
    bench.project.git("clone", "-q", *options, f"file://{bench.project.root}", str(target))
    return Project(target)


def shallow(bench, folder):
    bench.project.commit({"later": "x"})
    return clone(bench, folder, "--depth=1")


def sparse(bench, folder):
    return clone(bench, folder, "--sparse")


def detached(bench, _):
    bench.project.git("checkout", "-q", "--detach")
    return bench.project


def linked(bench, folder):
    bench.project.git("worktree", "add", "-q", "-b", "side", str(folder))
    return Project(folder)


def subfolder(bench, _):
    return Project(bench.project.root / "deep")


def odd_path(bench, folder):
    return clone(bench, folder / "Café 'プロジェクト' $x")


def crlf(bench, folder):
    return clone(bench, folder, "-c", "core.autocrlf=true")


@pytest.mark.parametrize("arrange", [shallow, sparse, detached, linked, subfolder, odd_path, crlf])
def test_a_run_is_verified_and_lands(bench, tmp_path, arrange):
    bench.project.commit({"deep/naïve file.txt": "x\n"})
    bench.configure("test -f 'deep/naïve file.txt' && git log -1 && test -z \"$(git status --short)\"")
    project = arrange(bench, tmp_path / "other")
    result = project.json("run", "--recipe", "quick", "認証を直す")
    assert project.git("diff", "--name-only", "HEAD", result["commit"]) == "task.txt"
    assert project.json("land")["commit"] == project.git("rev-parse", "HEAD") == result["commit"]


def test_a_submodule_is_there_for_the_checks(bench, tmp_path):
    module = Project.create(tmp_path / "module", {"inner.txt": "x"})
    bench.project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(module.root), "vendor")
    bench.project.commit({})
    bench.configure("test -f vendor/inner.txt")
    assert bench.project.git("diff", "--name-only", "HEAD", bench.quick()["commit"]) == "task.txt"


@pytest.mark.parametrize("rewrite", [("commit", "-q", "--amend", "-m", "Reworded"), ("rebase", "-q", "upstream")])
def test_the_user_may_rewrite_history_and_collect_garbage_meanwhile(bench, rewrite):
    bench.project.git("switch", "-qc", "upstream")
    bench.project.commit({"README.md": "Theirs\n"})
    bench.project.git("switch", "-q", "main")
    bench.project.commit({"mine": "1"})
    bench.fake.script(b=f"{signal('b')}; {await_signal('go')}; {WRITE}")
    bench.quick(*bench.plan("a", "b:a"), "--detach")
    until(lambda: bench.fake.saw("b"))
    bench.project.git(*rewrite)
    bench.project.git("reflog", "expire", "--expire=now", "--all")
    bench.project.git("gc", "-q", "--prune=now")
    bench.fake.signal("go")
    bench.project.json("wait")
    assert bench.files(bench.project.json("land")) == ["README.md", "a.txt", "b.txt", "mine"]


def test_a_worktree_that_was_deleted_is_made_again(bench):
    bench.quick()
    for tree in (bench.home / ".cache/crew/worktrees").glob("*/*/tree"):
        shutil.rmtree(tree)
    assert bench.files(bench.quick()) == ["README.md", "task.txt"]


def test_one_deleted_under_an_agent_costs_an_attempt_and_no_files(bench):
    bench.configure(top='sandbox = "off"')
    bench.fake.script(task_1=f'echo "$PWD" > $HERE/where; {signal("in")}; {await_signal("go")}')
    bench.quick("Do it", "--detach")
    until(lambda: bench.fake.saw("in"))
    shutil.rmtree((bench.fake.folder / "where").read_text().strip())
    bench.fake.signal("go")
    assert bench.files(bench.project.json("wait")) == ["README.md", "task.txt"]


def test_a_monorepo_is_checked_in_each_language(bench):
    node = "require('node:test')('t', () => require('node:assert').ok(!require('node:fs').existsSync('broken')))"
    manifest = '{"scripts": {"test": "node --test web/a.test.js"}}'
    bench.project.commit({"package.json": manifest, "web/a.test.js": node, "api/test_a.py": "def test_a(): pass\n"})
    bench.configure(check="", top="attempts = 1")
    bench.fake.script(executor="touch broken")
    checks = bench.quick(exits=1)["evidence"]["checks"]
    assert [(check["passed"], check["failed"]) for check in checks] == [(1, 0), (0, 1)]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_large_files_are_whole_in_worktrees_and_pointers_in_commits(bench):
    bench.project.git("lfs", "install", "--local", "--skip-repo")
    bench.project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "LARGE"})
    bench.configure("grep -q LARGE old.bin && grep -q LARGE new.bin")
    bench.fake.script(executor="cp old.bin new.bin")
    assert "oid sha256:" in bench.read(bench.quick(), "new.bin")
    bench.project.json("land")
    assert (bench.project.root / "new.bin").read_text() == "LARGE"
