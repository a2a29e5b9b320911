"""What a user can count on, whichever engine drives the run."""

import json
import signal as signals
from pathlib import Path

import pytest

from proofcrew.engines import control
from tests.support.bench import statuses
from tests.support.fake import WRITE, await_signal, processes_under, reply, signal, until
from tests.web.dashboard import serving

pytestmark = [pytest.mark.contract, pytest.mark.usefixtures("engine")]
HANG = f"echo unfinished > task.txt; {signal('started')}; sleep 600"


def sleepers(homes):
    return [process for home in homes for process in processes_under(home) if process.name() == "sleep"]


def test_a_graph_with_a_retry_and_a_conflict_is_verified_and_on_record(bench):
    bench.configure("! grep -rq WRONG --include=*.txt .")
    bench.fake.script(
        a_1="echo WRONG > a.txt",
        b_1=f"{signal('b')}; {await_signal('c')}; echo b > shared.txt",
        c_1=f"{signal('c')}; {await_signal('b')}; echo c > shared.txt",
        b="echo both > shared.txt",
        c="echo both > shared.txt",
        d=f"echo WORKING; cat a.txt shared.txt > d.txt; {reply(status='done', notes=[{'text': 'A-LESSON'}])}",
    )
    head = bench.project.git("rev-parse", "HEAD")
    result = bench.quick(*bench.plan("a", "b", "c", "d:a,b,c"))
    assert (result["status"], statuses(result)) == ("verified", dict.fromkeys("abcd", "done"))
    assert bench.project.git("rev-parse", result["branch"]) == result["commit"] == result["evidence"]["commit"]
    assert bench.read(result, "d.txt") == "a 2\nboth"
    assert bench.kept("a.txt") == {"WRONG", "a 2"}
    assert len(result["calls"]) == len(bench.fake.calls()) == 6
    assert (bench.project.git("rev-parse", "HEAD"), bench.project.git("status", "--porcelain")) == (head, "")
    assert bench.log().count("WORKING") == 1
    assert "Add d" in bench.project.crew("logs", "--prompts", "--task", "d").stdout
    assert bench.project.crew("notes", "list").stdout.count("A-LESSON") == 1
    assert bench.project.crew("land").returncode == 0


def test_the_plan_that_the_user_edits_is_what_runs_with_their_notes(bench):
    assert bench.project.crew("notes", "add", "Zebras need striped fixtures").returncode == 0
    result = bench.project.json("run", "--recipe", "fix", "Do it", "--skip", "document", exits=3)
    assert [question["kind"] for question in result["questions"]] == ["checkpoint"]
    assert "Add one" in Path(result["plan_file"]).read_text()
    Path(result["plan_file"]).write_text("---\ntasks:\n- {id: mine, goal: Add striped zebras}\n---\n")
    assert bench.files(bench.project.json("approve")) == ["README.md", "mine.txt"]
    assert bench.fake.calls("executor")[0].prompt.count("Zebras need striped fixtures") == 1
    assert len(bench.fake.calls("planner")) == 1


def test_a_failed_run_gets_new_attempts_and_goes_on_from_its_work(bench):
    bench.configure("! test -f broken", top="attempts = 1")
    bench.fake.script(b_1="touch broken begun", b="rm broken")
    assert statuses(bench.quick(*bench.plan("a", "b:a"), exits=1)) == {"a": "done", "b": "failed"}
    assert bench.files(bench.project.json("resume")) == ["README.md", "a.txt", "begun"]
    assert [call.task for call in bench.fake.calls()] == ["a", "b", "b"]


def test_a_budget_makes_it_wait_until_it_is_raised(bench):
    bench.fake.script(executor=f"{WRITE}; {reply(status='done', usage={'cost_usd': 1.5})}")
    result = bench.quick(*bench.plan("a", "b:a"), "--budget", "1", exits=3)
    assert (result["cost_usd"], result["questions"][0]["kind"]) == (1.5, "budget")
    assert bench.project.json("resume", "--budget", "5")["cost_usd"] == 3


def test_a_question_is_answered_while_another_task_works(bench):
    blocked = reply(status="blocked", summary="Which?")
    bench.fake.script(a_1=blocked, a=f"{signal('again')}; {WRITE}", b=f"echo BUSY; {await_signal('again')}; {WRITE}")
    assert bench.quick(*bench.plan("a", "b"), "--detach")["status"] == "running"
    until(lambda: "BUSY" in bench.log() and bench.project.json("show")["questions"])
    assert bench.project.json("status")["runs"][0]["status"] == "running"
    assert bench.project.json("answer", "THAT-ONE")["status"] == "verified"
    assert "THAT-ONE" in bench.fake.calls(task="a")[1].prompt


def test_cancel_is_final_ends_the_agent_and_keeps_its_work(bench, engine):
    bench.fake.script(executor=HANG)
    process = bench.project.start("run", "--recipe", "quick", "Do it", "--json")
    until(lambda: bench.fake.saw("started"))
    assert bench.project.json("cancel")["status"] == "cancelled"
    assert sleepers(engine) == []
    assert json.loads(process.communicate()[0])["status"] == "cancelled"
    assert bench.project.json("resume", exits=130)["status"] == "cancelled"
    assert (len(bench.fake.calls()), bench.kept("task.txt")) == (1, {"unfinished"})


def test_ctrl_c_stops_the_agent_and_the_run_can_be_resumed(bench, engine):
    bench.fake.script(executor=HANG)
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("started"))
    process.send_signal(signals.SIGINT)
    process.communicate()
    assert (process.returncode, sleepers(engine)) == (130, [])
    bench.fake.script()
    assert bench.project.json("resume")["status"] == "verified"


def test_after_kill_9_resume_finishes_and_pays_for_no_finished_step_again(bench):
    bench.fake.script(b=f"{signal('started')}; {await_signal('go')}; {WRITE}")
    process = bench.project.start("run", "--recipe", "quick", *bench.plan("a", "b:a"))
    until(lambda: bench.fake.saw("started"))
    process.kill()
    process.communicate()
    bench.fake.signal("go")
    assert bench.files(bench.project.json("resume")) == ["README.md", "a.txt", "b.txt"]
    assert len(bench.fake.calls(task="a")) == 1


def test_the_dashboard_answers_a_checkpoint_shows_work_in_progress_and_cancels(bench):
    bench.fake.script(a="echo MERGED-LINE > a.txt", b=f"echo BUSY-LINE; {HANG}")
    run = bench.project.json("run", "--recipe", "fix", *bench.plan("a", "b:a"), exits=3)["run"]
    (key,) = control.find(run, bench.project.root).record.questions()
    with serving(bench.project) as ui:
        assert ui.post(run, action="answer", key=key, verb="approve") == (204, None)
        until(lambda: all(text in ui.get(f"/runs/{run}") for text in ("BUSY-LINE", "MERGED-LINE")))
        assert ui.post(run, action="cancel") == (204, None)
    assert bench.project.json("show", exits=130)["status"] == "cancelled"


def test_a_loop_opens_a_run_for_what_it_finds(bench):
    bench.fake.script(scout=reply(status="done", findings=[{"title": "It broke"}]))
    bench.project.json("loop", "1m", "Look", "--recipe", "quick", "--max-iterations", "1")
    assert [run["status"] for run in bench.project.json("status")["runs"]] == ["verified"]
