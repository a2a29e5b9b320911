"""One task: attempts, feedback, stalemate and "blocked"."""

import pytest

from tests.support.bench import statuses
from tests.support.fake import WRITE, reply, write


def test_a_request_becomes_a_verified_branch(bench):
    bench.configure("test -f task.txt")
    bench.fake.script(executor=f"{WRITE}; {reply(status='done', summary='Why.', subject='Add the file')}")
    result = bench.quick("Add a file, please")
    assert (result["status"], result["reason"], result["cost_usd"]) == ("verified", None, None)
    assert bench.project.git("rev-parse", result["branch"]) == result["commit"] == result["evidence"]["commit"]
    assert bench.project.git("log", "-1", "--format=%an|%s", result["commit"]) == "Test|Add the file"
    assert bench.fake.roles() == ["executor"]
    assert "Add a file, please" in bench.fake.calls()[0].prompt


def test_claiming_success_on_red_checks_fails_after_exactly_the_cap(bench):
    bench.configure("echo THE-OUTPUT; test -f never")
    bench.fake.script(executor=f"{WRITE}; echo all tests pass; {reply(status='done', summary='verified')}")
    result = bench.quick(exits=1)
    assert (result["status"], result["branch"]) == ("failed", None)
    assert [call.attempt for call in bench.fake.calls()] == [1, 2, 3]
    assert "THE-OUTPUT" in bench.fake.calls()[1].prompt
    assert bench.kept("task.txt") == {"task 1", "task 2", "task 3"}


def test_changing_nothing_fails(bench):
    bench.fake.script(executor="true")
    assert "nothing was changed" in bench.quick(exits=1)["reason"]


def test_the_same_tree_twice_is_a_stalemate(bench):
    bench.configure("false", "attempts = 9")
    bench.fake.script(executor="echo same > same.txt")
    assert "stalemate" in bench.quick(exits=1)["reason"]
    assert len(bench.fake.calls()) == 2


def test_a_later_attempt_goes_on_from_the_earlier_files(bench):
    bench.configure("test -f first && test -f second")
    bench.fake.script(task_1="touch first; exit 1", task_2="touch second")
    assert bench.quick()["tasks"][0]["attempts"] == 2


def test_blocked_waits_with_the_reason_and_a_reply_goes_on(bench):
    bench.fake.script(task_1=reply(status="blocked", summary="needs a device"))
    assert "needs a device" in bench.quick(exits=3)["reason"]
    assert bench.project.json("resume", exits=3)["status"] == "waiting"
    assert len(bench.fake.calls()) == 1
    assert bench.project.json("answer", "use the emulator")["status"] == "verified"
    assert "use the emulator" in bench.fake.calls()[1].prompt


def test_an_invalid_reply_is_mended_a_bounded_number_of_times(bench):
    bench.configure(top="attempts = 1")
    bench.fake.script(executor=f"{WRITE}; {reply(status='splendid')}")
    assert bench.quick(exits=1)["status"] == "failed"
    assert len(bench.fake.calls()) == 3


def test_an_ignored_file_does_not_reach_the_checks(bench):
    bench.project.commit({".gitignore": "secret.cfg\n"})
    bench.configure("test -f secret.cfg")
    bench.fake.script(executor=f"{WRITE}; touch secret.cfg")
    assert bench.quick(exits=1)["status"] == "failed"


def test_a_check_that_hangs_times_out(bench):
    bench.configure("test ! -f task.txt || sleep 600", "attempts = 1", "[timeouts]\ncheck = 0.3\n")
    assert bench.quick(exits=1)["evidence"]["checks"][0]["exit_code"] is None


def test_no_check_is_unchecked_only_when_asked_for(bench):
    bench.configure(check="")
    assert bench.project.crew("run", "Do it").returncode == 2
    assert bench.fake.calls() == []
    assert bench.quick("Do it", "--no-check")["status"] == "unchecked"


def test_resuming_a_failed_run_pays_only_for_what_failed(bench):
    bench.configure("test ! -f c.txt", "attempts = 1")
    assert statuses(bench.quick(*bench.plan("a", "b", "c", "d:c"), exits=1))["d"] == "skipped"
    for _ in range(2):
        bench.project.json("resume", exits=1)
    bench.fake.script(c=f"rm c.txt; {write('good.txt', 'c')}")
    result = bench.project.json("resume")
    assert bench.files(result) == ["README.md", "a.txt", "b.txt", "d.txt", "good.txt"]
    assert [len(bench.fake.calls(task=name)) for name in "abcd"] == [1, 1, 4, 1]
    assert bench.project.json("resume")["commit"] == result["commit"]
    assert len(bench.fake.calls()) == 7


def test_set_up_runs_in_the_worktree_and_leaves_nothing_in_the_diff(bench):
    bench.project.commit({".gitignore": "local.cfg\nother.cfg\n", ".worktreeinclude": "local.cfg\n"})
    bench.project.write({"local.cfg": "x", "other.cfg": "y"})
    bench.configure("test -f built && test -f local.cfg && test ! -f other.cfg", 'setup = "touch built"')
    bench.fake.script(executor=f"test -f built && test -f local.cfg && {WRITE}")
    assert bench.files(bench.quick()) == [".gitignore", ".worktreeinclude", "README.md", "task.txt"]


def test_set_up_that_fails_on_the_base_spends_nothing(bench):
    bench.configure(top='setup = "echo NO-NETWORK; false"')
    assert "start a new run" in bench.quick(exits=1)["reason"]
    assert bench.fake.calls() == []
    assert "NO-NETWORK" in bench.log()


@pytest.mark.parametrize(
    "said", [reply(status="done", notes=["a note"]), reply(status="Done", notes="no", summary=1), reply(status=200)]
)
def test_incidental_output_does_not_undo_finished_work(bench, said):
    bench.fake.script(executor=f"{WRITE}; {said}")
    assert (bench.quick()["status"], len(bench.fake.calls())) == ("verified", 1)
