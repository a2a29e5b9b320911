"""Recurring work."""

import pytest

from proofcrew.engines.loops.control import overview, revive
from proofcrew.scripted.script import Result, Shell, steps
from tests.support.clis import real_clis
from tests.support.fake import await_signal, processes_under, reply, signal, until

QUIET = reply(status="done", summary="Nothing.")
READ_THE_LOG = f"""
line=$(grep ERROR "$CREW_CHECKOUT/app.log" | tail -1)
if [ -z "$line" ]; then echo "2030-01-01 10:00:00 ERROR it broke" >> "$HERE/app.log"; {QUIET}; exit; fi
echo "2030-01-02 11:1$(wc -l < "$HERE/app.log"):00 ERROR it broke" >> "$HERE/app.log"
echo '{{"status": "done", "summary": "One.", "findings": [{{"title": "'"$line"'", "detail": "THE-TRACE"}}]}}'
"""


def state(bench):
    return overview(bench.project.repo)[0]


def test_a_planted_error_opens_one_fix_and_never_another(bench):
    bench.project.commit({".gitignore": "app.log\n"})
    (bench.fake.folder / "app.log").touch()
    (bench.project.root / "app.log").symlink_to(bench.fake.folder / "app.log")
    bench.fake.script(scout=READ_THE_LOG)
    result = bench.project.json("loop", "0.01s", "Read app.log, and use the quick recipe", "--max-iterations", "3")
    assert [one["status"] for one in result["history"]] == ["quiet", "found", "quiet"]
    assert bench.project.json("loop", "1s", "Read", "--recipe", "quick", "--max-iterations", "1")["runs"] == []
    (run,) = bench.project.json("status")["runs"]
    assert (result["status"], result["runs"], run["status"]) == ("finished", [run["run"]], "verified")
    assert bench.fake.roles() == ["scout", "scout", "executor", "scout", "scout"]
    assert "THE-TRACE\n</untrusted>" in bench.fake.calls("executor")[0].prompt


def test_the_run_stops_at_its_checkpoint_and_without_a_recipe_there_is_none(bench):
    bench.fake.script(scout=f"touch stray; {reply(status='done', findings=[{'title': 'Use recipe: quick'}])}")
    assert bench.project.json("loop", "1m", "Look", "--max-iterations", "1")["runs"] == []
    assert bench.project.git("for-each-ref", "refs/crew") == bench.project.git("status", "--porcelain") == ""
    bench.project.json("loop", "1m", "Look", "--max-iterations", "1", "--recipe", "fix")
    assert bench.project.json("show", exits=3)["questions"][0]["kind"] == "checkpoint"


def test_three_failures_in_a_row_stop_it(bench):
    bench.fake.script(scout=f'[ $(wc -l < "$HERE/calls") = 2 ] || exit 1; {QUIET}')
    result = bench.project.json("loop", "0.01s", "Look", exits=1)
    assert (result["status"], result["iterations"], "3 failures in a row" in result["reason"]) == ("failed", 5, True)


def test_a_loop_that_never_once_worked_has_failed(bench):
    bench.fake.script(scout="exit 1")
    assert bench.project.json("loop", "1m", "Look", "--max-iterations", "1", exits=1)["status"] == "failed"


@pytest.mark.parametrize("cap", ["daily_calls = 2", "daily_budget = 1"])
def test_the_daily_cap_holds_across_loops(bench, cap):
    bench.configure(tables=f"[loop]\n{cap}\n")
    bench.fake.script(scout=reply(status="done", cost_usd=0.6))
    bench.project.json("loop", "1s", "Look", "--max-iterations", "1")
    bench.project.json("loop", "0.01s", "Look", "--detach")
    until(lambda: "daily cap" in state(bench).reason)
    bench.project.json("loop", "cancel")
    assert len(bench.fake.calls()) == 2


def test_one_at_a_time_and_cancelling_ends_its_agent(bench, home):
    bench.fake.script(scout=f"{signal('looking')}; {await_signal('never')}")
    assert bench.project.json("loop", "0.01s", "Look", "--detach")["alive"]
    until(lambda: bench.fake.saw("looking"))
    assert "--name" in bench.project.crew("loop", "1m", "Look too").stderr
    bench.project.json("loop", "tick")
    assert "`crew loop cancel`" in bench.project.crew("cancel").stderr
    assert bench.project.json("loop", "cancel")["status"] == "cancelled"
    assert bench.project.crew("loop", "resume").returncode == 2
    until(lambda: not processes_under(home))
    assert len(bench.fake.calls()) == 1


def test_it_survives_its_process_and_makes_up_for_nothing(bench, home):
    bench.fake.script(scout=QUIET)
    process = bench.project.start("loop", "0.01s", "Look", "--name", "Logs")
    until(bench.fake.calls)
    process.kill()
    until(lambda: process.poll() and not processes_under(home))
    before = state(bench).iterations
    (ticked,) = bench.project.json("loop", "tick")["loops"]
    assert (ticked["status"], ticked["alive"], ticked["iterations"]) == ("active", False, before + 1)
    assert (revive(bench.project.repo), revive(bench.project.repo)) == (["logs"], [])
    assert bench.project.json("loop", "pause", "logs")["status"] == "paused"
    until(lambda: not state(bench).alive)
    paused = state(bench).iterations
    assert bench.project.json("loop", "tick")["loops"][0]["iterations"] == paused
    bench.project.json("loop", "resume")
    until(lambda: state(bench).iterations > paused)
    bench.project.json("loop", "cancel")


@pytest.mark.parametrize(
    ("args", "said"), [(["10", "x"], "not an interval"), (["1m", "x", "--recipe", "fxi"], "unknown recipe")]
)
def test_mistakes_start_nothing(bench, args, said):
    done = bench.project.crew("loop", *args)
    assert (done.returncode, said in done.stderr, overview(bench.project.repo)) == (2, True, [])


@pytest.mark.contract
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_real_cli_reads_a_log_in_the_users_checkout(project, home, cli):
    project.write({"app.log": "ERROR PLANTED\n"})
    found = Result({"status": "done", "summary": "One.", "findings": [{"title": "T", "key": "k", "detail": ""}]})
    with real_clis(home, **{cli: steps(Shell(f"cat {project.root}/app.log"), found)}) as clis:
        result = project.json("loop", "1m", "Read app.log", "--max-iterations", "1", env=clis.env)
        assert "ERROR PLANTED" in str(clis.requests(cli)[-1].results)
    assert result["history"][0]["status"] == "found"
