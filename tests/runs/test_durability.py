"""Being killed, cancelled and detached."""

import json
import random
import signal as signals
import sqlite3
import time

import pytest

from tests.support.fake import WRITE, await_signal, processes_under, signal, until

# A child, a grandchild in a session of its own with no environment but HOME, and one that ignores SIGTERM.
BROOD = "sleep 600 & (env -i HOME=$HOME setsid sleep 600 &); (trap '' TERM; sleep 600) &"
PLAN = ("a", "b", "c", "d:a,b", "e:c", "f:d,e")


def recorded(bench):
    """The steps in the journal, with when each ended."""
    path = bench.project.root / ".git/crew/journal.db"
    with sqlite3.connect(path) as database:
        return {(run, key): ended for run, key, ended in database.execute("SELECT run, key, ended FROM steps")}


def start_hanging(bench, *args):
    bench.fake.script(executor=f"echo unfinished > task.txt; {BROOD} {signal('started')}; wait")
    process = bench.project.start("run", "--recipe", "quick", "Do it", "--json", *args)
    until(lambda: bench.fake.saw("started"))
    return process


@pytest.mark.parametrize(
    ("number", "status"),
    [(signals.SIGINT, "cancelled"), (signals.SIGTERM, "interrupted"), (signals.SIGKILL, "interrupted")],
)
def test_a_signal_ends_every_descendant_and_keeps_the_work(bench, number, status):
    process = start_hanging(bench)
    process.send_signal(number)
    process.communicate()
    until(lambda: not processes_under(bench.home))
    assert json.loads(bench.project.crew("show", "--json").stdout)["status"] == status
    bench.fake.script()
    assert bench.project.json("resume")["status"] == "verified"
    assert bench.kept("task.txt") == {"unfinished", "task 1"}


def test_leftovers_are_swept_if_the_keeper_was_killed_too(bench):
    bench.fake.script(executor=f"{signal('started')}; sleep 600")
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("started"))
    ours = [p for p in processes_under(bench.home) if p.pid == process.pid or "keeper.py" in " ".join(p.cmdline())]
    for action in ("suspend", "kill"):
        for one in ours:
            getattr(one, action)()
    process.communicate()
    assert processes_under(bench.home)
    bench.fake.script()
    assert bench.project.json("resume")["status"] == "verified"
    assert not processes_under(bench.home)


def test_cancel_from_another_process_is_final(bench):
    process = start_hanging(bench)
    assert bench.project.json("cancel")["status"] == "cancelled"
    assert json.loads(process.communicate()[0])["status"] == "cancelled"
    assert process.returncode == 130
    assert not processes_under(bench.home)
    assert bench.project.json("resume", exits=130)["status"] == "cancelled"
    assert (len(bench.fake.calls()), bench.kept("task.txt")) == (1, {"unfinished"})


def test_a_deadline_ends_every_descendant(bench):
    bench.configure(top="attempts = 1", tables="[timeouts]\nagent = 0.5\n")
    assert start_hanging(bench).wait() == 1
    until(lambda: not processes_under(bench.home))


def test_attempts_stay_within_one_budget_across_a_restart(bench):
    held = f'[ -e "$HERE/started" ] || {{ {signal("started")}; sleep 600; }}'
    bench.fake.script(executor=f"{WRITE}; exit 1", task_2=f"{WRITE}; {held}; exit 1")
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("started"))
    process.kill()
    process.communicate()
    assert bench.project.json("resume", exits=1)["tasks"][0]["attempts"] == 3
    assert [call.attempt for call in bench.fake.calls()] == [1, 2, 2, 3]


def test_work_that_was_done_but_not_merged_survives_a_kill_and_a_clean_up(bench):
    bench.configure(f"test ! -e task.txt || {{ touch {bench.fake.folder}/checking; sleep 600; }}")
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("checking"))
    process.kill()
    process.communicate()
    until(lambda: not processes_under(bench.home))
    bench.project.json("gc")
    bench.project.git("gc", "-q", "--prune=now")
    assert bench.kept("task.txt") == {"task 1"}


def test_a_detached_run_can_be_followed(bench):
    bench.fake.script(executor=f"echo WORKING; {await_signal('go')}; {WRITE}")
    assert bench.quick("Do it", "--detach")["status"] == "running"
    assert bench.project.json("status")["runs"][0]["status"] == "running"
    assert bench.project.json("wait", "--timeout", "0.1")["status"] == "running"
    followers = [
        bench.project.start(*command) for command in (["logs", "-f"], ["resume", "--json"], ["wait", "--json"])
    ]
    bench.fake.signal("go")
    logs, *reports = (follower.communicate()[0] for follower in followers)
    assert "WORKING" in logs
    assert [json.loads(report)["status"] for report in reports] == ["verified", "verified"]
    assert len(bench.fake.calls()) == 1
    until(lambda: not processes_under(bench.home))


def test_a_worker_cannot_start_a_run(bench):
    bench.fake.script(executor="crew run --recipe quick again 2> nested.txt; echo $? >> nested.txt")
    assert bench.read(bench.quick(), "nested.txt").endswith("do the task yourself\n2")


def timed_run(bench):
    bench.configure("sleep 0.02")
    bench.fake.script(executor="(env -i HOME=$HOME setsid sleep 600 &); sleep 0.05; echo $CREW_TASK > $CREW_TASK.txt")
    command = ["run", "--recipe", "quick", *bench.plan(*PLAN)]
    started = time.monotonic()
    tree = bench.project.json(*command)["evidence"]["tree"]
    return command, tree, time.monotonic() - started


def start_new(bench, command):
    """Starts a run, and gives its id once it exists."""
    before = set((bench.project.root / ".git/crew/runs").iterdir())
    process = bench.project.start(*command)
    run = until(lambda: set((bench.project.root / ".git/crew/runs").iterdir()) - before).pop().name
    with sqlite3.connect(bench.project.root / ".git/crew/journal.db") as database:
        until(lambda: database.execute("SELECT 1 FROM runs WHERE id = ?", (run,)).fetchone())
    return process, run


@pytest.mark.parametrize("kills", [4, pytest.param(120, marks=[pytest.mark.slow, pytest.mark.timeout(1200)])])
def test_after_kill_9_at_any_moment_the_run_resumes_to_the_same_tree(bench, kills):
    command, tree, seconds = timed_run(bench)
    moments = random.Random(kills)
    while kills > 0:
        process, run = start_new(bench, command)
        paid = {}
        while True:
            time.sleep(moments.uniform(0, seconds * 0.8))
            process.kill()
            process.communicate()
            until(lambda: not processes_under(bench.home))
            steps = recorded(bench)
            assert all(steps[key] == ended for key, ended in paid.get("steps", {}).items())
            calls = {task: len(bench.fake.calls(task=task)) for task in "abcdef"}
            assert all(calls[task] == count for task, count in paid.get("calls", {}).items())
            done = {task: count for task, count in calls.items() if (run, f"execute/{task}/1/agent+1/1") in steps}
            paid = {"steps": steps, "calls": done}
            if process.returncode == 0:
                break
            kills -= 1
            process = bench.project.start("resume", run)
        result = bench.project.json("show", run)
        assert (result["status"], result["evidence"]["tree"], len(done)) == ("verified", tree, len(PLAN))


@pytest.mark.parametrize("cancels", [2, pytest.param(50, marks=pytest.mark.slow)])
def test_no_agent_is_called_after_a_cancel_at_any_moment(bench, cancels):
    command, _, seconds = timed_run(bench)
    bench.fake.script(f="sleep 600")
    moments = random.Random(cancels)
    for _ in range(cancels):
        process, run = start_new(bench, command)
        time.sleep(moments.uniform(0, seconds / 3))
        assert bench.project.json("cancel", run)["status"] == "cancelled"
        calls = len(bench.fake.calls())
        process.communicate()
        assert (process.returncode, processes_under(bench.home)) == (130, [])
        assert bench.project.json("resume", run, exits=130)["status"] == "cancelled"
        assert len(bench.fake.calls()) == calls
