"""Worktrees and disk."""

from tests.support.fake import WRITE, await_signal, processes_under, signal, until


def test_a_worktree_in_use_stays_and_interrupted_work_is_saved(bench, home):
    project = bench.project
    bench.fake.script(executor=f"{WRITE}; {signal('working')}; {await_signal('never')}")
    driver = project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("working"))
    refused = project.crew("worktree", "remove", "agent-1")
    assert (refused.returncode, "is in use" in refused.stderr) == (2, True)
    driver.kill()
    until(lambda: driver.poll() and not processes_under(home))
    project.json("worktree", "clean")
    assert project.json("worktree", "status", "agent-1")["worktrees"][0]["state"] == "abandoned"
    project.json("gc")
    assert (project.json("worktree", "list")["worktrees"], bench.kept("task.txt")) == ([], {"task 1"})
    bench.fake.script()
    assert project.json("resume")["status"] == "verified"


def test_gc_drops_what_has_landed_and_the_rest_only_when_asked(bench):
    project = bench.project
    squashed, unlanded = bench.quick(*bench.plan("a")), bench.quick(*bench.plan("b"))
    project.git("merge", "--squash", squashed["branch"])
    project.commit({})
    before = project.git("for-each-ref")
    assert (project.json("gc", "--dry-run")["freed_bytes"] > 0, project.git("for-each-ref")) == (True, before)
    project.json("gc")
    assert project.crew("gc", "--unlanded").returncode == 2
    assert squashed["run"] not in project.git("for-each-ref")
    assert (project.git("rev-parse", unlanded["branch"]), bench.kept("b.txt")) == (unlanded["commit"], {"b 1"})
    project.json("gc", "--unlanded", "--yes")
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_detached_head_does_not_count_as_having_landed(bench):
    result = bench.quick()
    bench.project.git("checkout", "-q", "--detach", result["commit"])
    bench.project.git("branch", "-D", "main")
    bench.project.json("gc")
    assert bench.project.git("rev-parse", result["branch"]) == result["commit"]


def test_gc_sizes_each_run_by_its_own_files_and_keeps_a_branch_that_the_user_added_to(bench):
    project = bench.project
    bench.fake.script(large="head -c 300000 /dev/urandom > large.bin")
    large, added_to, merged = (bench.quick(*bench.plan(name)) for name in ("large", "a", "b"))
    for result in (added_to, merged):
        project.git("merge", "--no-edit", result["branch"])
    project.git("switch", "-q", added_to["branch"])
    project.commit({"mine.txt": "Not merged.\n"})
    project.git("switch", "-q", "main")
    items = {item["name"]: item for item in project.json("gc")["items"]}
    found = [(items[one["run"]]["kept"], items[one["run"]]["bytes"] > 300_000) for one in (large, added_to, merged)]
    assert found == [("not landed", True), ("not landed", False), ("", False)]
    assert project.git("branch", "--list", "crew/*").split() == sorted([large["branch"], added_to["branch"]])


def test_a_merge_driver_that_drops_the_runs_side_does_not_make_it_landed(bench):
    bench.project.git("config", "merge.ours.driver", "true")
    bench.project.commit({".gitattributes": "task.txt merge=ours\n", "task.txt": "old\n"})
    result = bench.quick()
    bench.project.commit({"task.txt": "mine\n"})
    bench.project.json("gc")
    assert bench.project.git("rev-parse", result["branch"]) == result["commit"]
