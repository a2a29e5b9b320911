"""Taking over a task, watching in tmux, and plans in prose."""

import os
import shutil
import subprocess

import pytest

from tests.support.fake import WRITE, await_signal, reply, signal, until


def attach(bench, script, *args):
    return bench.project.crew("attach", *args, stdin=script, env={"SHELL": "/bin/sh"})


def test_a_running_task_is_taken_over_with_its_files_and_handed_back(bench):
    bench.fake.script(a=f"echo begun > a.txt; {signal('begun')}; sleep 600")
    bench.quick(*bench.plan("a", "b:a"), "--detach")
    until(lambda: bench.fake.saw("begun"))
    assert attach(bench, "echo mine >> a.txt", "a").returncode == 0
    assert bench.read(bench.project.json("show"), "a.txt") == "begun\nmine"
    assert [call.task for call in bench.fake.calls()] == ["a", "b"]


@pytest.mark.parametrize(("agent", "exits"), [(reply(status="blocked", summary="no"), 3), ("touch wrong", 1)])
def test_a_waiting_or_failed_task_is_taken_over_and_still_faces_the_gate(bench, agent, exits):
    bench.configure("test -f right || test ! -f wrong", "attempts = 1")
    bench.fake.script(executor=agent)
    bench.quick(exits=exits)
    assert attach(bench, "touch wrong still").returncode == 1
    assert attach(bench, "touch right").returncode == 0
    assert len(bench.fake.calls()) == 1
    assert "no task under way" in attach(bench, "").stderr


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_watch_gives_each_live_agent_a_pane(bench, tmp_path_factory):
    env = {"TMUX_TMPDIR": str(tmp_path_factory.mktemp("t")), "LANG": "C.UTF-8"}

    def tmux(*args):
        return subprocess.run(["tmux", *args], env=os.environ | env, capture_output=True, text=True).stdout

    def screens():
        return [tmux("capture-pane", "-p", "-t", pane) for pane in tmux("list-panes", "-a", "-F", "#D").split()]

    bench.fake.script(executor=f"echo AT-$CREW_TASK; {await_signal('go')}; {WRITE}")
    bench.quick(*bench.plan("a", "b"), "--detach")
    try:
        assert "tmux attach" in bench.project.crew("watch", "--tmux", env=env).stderr
        until(lambda: sum("a: AT-a" in screen or "b: AT-b" in screen for screen in screens()) == 2)
    finally:
        bench.fake.signal("go")
    until(lambda: not screens())


@pytest.mark.parametrize("prose", ["# MY-PLAN\n\n## Tasks\n- [ ] Goal: one\n", "---\ntitle: MY-PLAN\n---\n1. One\n"])
def test_a_plan_in_prose_is_turned_into_tasks(bench, prose):
    (bench.home / "theirs.md").write_text(prose)
    assert "one.txt" in bench.files(bench.quick("--plan", str(bench.home / "theirs.md")))
    assert bench.fake.roles() == ["planner", "executor"]
    assert "MY-PLAN" in bench.fake.calls()[0].prompt


@pytest.mark.parametrize("broken", ["", "---\ntask:\n- {id: a, goal: g}\n---\n", "---\ntasks: [{id: a, goal: g}]\n"])
def test_a_plan_of_ours_with_a_mistake_is_not_taken_for_prose(bench, broken):
    (bench.home / "ours.md").write_text(broken)
    assert bench.project.crew("run", "--plan", str(bench.home / "ours.md")).returncode == 2


def test_work_by_hand_survives_the_run_being_cancelled(bench):
    bench.fake.script(executor=f"{signal('begun')}; sleep 600")
    bench.quick("Do it", "--detach")
    until(lambda: bench.fake.saw("begun"))
    bench.fake.script()
    elsewhere = f"(cd {bench.project.root}; crew cancel; crew run --recipe quick Next)"
    assert "by-hand" in attach(bench, f"echo 1 > hand; {elsewhere}; echo 2 >> hand").stderr
    assert "1\n2" in bench.kept("hand")
