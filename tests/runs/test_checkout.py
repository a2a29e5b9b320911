"""The user's checkout: left alone by a run, and changed with care by `land`."""

import shutil

import pytest

from tests.support.fake import WRITE

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def dirty(project):
    project.commit({"staged": "0", "unstaged": "0"})
    project.write({"staged": "1"})
    project.git("add", "staged")
    project.write({"staged": "2", "unstaged": "1", "untracked": "1"})


def uncommitted(project):
    files = {name: (project.root / name).read_bytes() for name in ("staged", "unstaged", "untracked")}
    return files, project.git("diff", "--cached"), project.git("status", "--short"), project.git("stash", "list")


def test_uncommitted_work_is_named_left_out_and_survives_landing(bench):
    dirty(bench.project)
    before = uncommitted(bench.project)
    done = bench.project.crew("run", "--recipe", "quick", "Do it")
    assert "staged, unstaged, untracked" in done.stderr
    result = bench.project.json("land")
    assert bench.read(result, "staged") == "0"
    assert bench.project.git("rev-parse", "HEAD") == result["commit"]
    assert uncommitted(bench.project) == before


def test_with_changes_starts_from_them(bench):
    dirty(bench.project)
    before = uncommitted(bench.project)
    result = bench.quick("Do it", "--with-changes")
    assert [bench.read(result, name) for name in ("staged", "untracked")] == ["2", "1"]
    assert bench.project.crew("land").returncode == 2  # the staged version would be lost
    assert uncommitted(bench.project) == before
    bench.project.git("add", "staged")
    assert bench.project.json("land")["commit"] == result["commit"] == bench.project.git("rev-parse", "HEAD")
    assert (uncommitted(bench.project)[0], bench.project.git("status", "--short")) == (before[0], "")
    assert "has landed" in bench.project.crew("show").stdout
    bench.project.commit({})
    assert bench.read(bench.project.json("land"), "task.txt") == "task 1"


def test_an_agents_own_git_commands_never_reach_the_user(bench):
    bench.configure(top='sandbox = "off"')
    git = "git checkout -qb mine && echo x > README.md && git stash -q && git tag t && git config a.b c"
    bench.fake.script(
        executor=f"{git} && {WRITE} && git add -A && git commit -qm mine && git init -q sub && echo > sub/f"
    )
    result = bench.quick()
    assert bench.files(result) == ["README.md", "sub/f", "task.txt"]
    refs = bench.project.git("for-each-ref", "--format=%(refname)").split()
    assert [ref for ref in refs if "crew/" not in ref] == ["refs/heads/main"]


@needs_sandbox
def test_in_the_sandbox_the_checkout_and_the_journal_cannot_be_written(bench):
    root = bench.project.root
    targets = [root / "README.md", root / ".git/crew/journal.db", root / ".git/refs/heads/x", root / ".git/hooks/x"]
    tries = "; ".join(f"(echo x >> {target}) 2>/dev/null && echo {target} >> wrote.txt" for target in targets)
    bench.configure(f"{tries}; test ! -f wrote.txt", 'sandbox = "require"')
    bench.fake.script(executor=f"{tries}; {WRITE}")
    assert bench.files(bench.quick()) == ["README.md", "task.txt"]
    assert bench.project.git("status", "--short") == ""


def test_with_no_sandbox_a_write_to_the_checkout_is_reported(bench):
    bench.configure(top='sandbox = "off"')
    bench.fake.script(executor=f"echo x >> {bench.project.root}/README.md; git -C {bench.project.root} tag t; {WRITE}")
    stderr = bench.project.crew("run", "--recipe", "quick", "Do it").stderr
    assert "changed in your checkout" in stderr
    assert "README.md, refs/tags/t" in stderr


def test_settings_are_frozen_when_the_run_starts(bench):
    bench.configure("test -f never", "attempts = 1")
    bench.quick(exits=1)
    bench.configure("true")
    assert bench.project.json("resume", exits=1)["status"] == "failed"


def test_with_no_identity_commits_get_ours(bench):
    bench.project.git("config", "--remove-section", "user")
    assert bench.project.git("log", "-1", "--format=%an", bench.quick()["commit"]) == "crew"


def test_inherited_git_variables_do_not_redirect_a_run(bench):
    index = bench.project.root / ".git/index"
    before = index.read_bytes()
    env = {"GIT_INDEX_FILE": str(index), "GIT_DIR": str(index.parent)}
    assert bench.project.json("run", "--recipe", "quick", "Do it", env=env)["status"] == "verified"
    assert index.read_bytes() == before


def test_landing_on_a_moved_branch_merges_through_the_gate(bench):
    bench.quick()
    bench.project.commit({"other.txt": "x"})
    result = bench.project.json("land")
    assert bench.project.git("rev-parse", "HEAD") == result["commit"] == result["evidence"]["commit"]
    assert bench.files(result) == ["README.md", "other.txt", "task.txt"]
    assert bench.project.json("land")["commit"] == result["commit"]


def test_a_merge_that_fails_the_gate_is_not_landed(bench):
    bench.configure("! { test -f task.txt && test -f other.txt; }")
    bench.quick()
    tip = bench.project.commit({"other.txt": "x"})
    assert bench.project.json("land", exits=1)["status"] == "failed"
    assert bench.project.git("rev-parse", "HEAD") == tip


def test_landing_does_not_bring_back_what_the_user_amended_away(bench):
    bench.project.commit({"leak.txt": "x"})
    bench.quick()
    bench.project.git("reset", "-q", "--hard", "HEAD~1")
    assert bench.files(bench.project.json("land")) == ["README.md", "task.txt"]


@pytest.mark.parametrize("ignored", [False, True])
def test_landing_refuses_rather_than_overwrite(bench, ignored):
    bench.quick()
    bench.project.write({"task.txt": "mine", ".git/info/exclude": "task.txt" if ignored else ""})
    done = bench.project.crew("land")
    assert (done.returncode, "task.txt" in done.stderr) == (2, True)
    assert (bench.project.root / "task.txt").read_text() == "mine"


def test_landing_moves_the_starting_branch_wherever_the_user_is_now(bench):
    commit = bench.quick()["commit"]
    bench.project.git("checkout", "-qb", "elsewhere")
    bench.project.json("land")
    assert bench.project.git("rev-parse", "main") == commit
    assert not (bench.project.root / "task.txt").exists()


def test_a_branch_that_changed_after_its_proof_is_not_landed(bench):
    bench.project.git("checkout", "-q", bench.quick()["branch"])
    bench.project.commit({"late.txt": "x"})
    bench.project.git("checkout", "-q", "main")
    assert "has changed since" in bench.project.crew("land").stderr


def test_landing_leaves_a_merge_that_is_under_way(bench):
    project = bench.project
    project.git("switch", "-qc", "feature")
    project.commit({"feature": ""})
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "feature")
    bench.quick("Do it", "--with-changes")
    assert project.crew("land").returncode == 2
    assert project.git("rev-parse", "MERGE_HEAD") == project.git("rev-parse", "feature")
