"""Workers that die or freeze, and a server that restarts."""

import signal as signals

import pytest

from tests.engines.cluster import Fleet, serving
from tests.support.bench import statuses
from tests.support.fake import WRITE, await_signal, processes_under, until

pytestmark = pytest.mark.contract


@pytest.fixture
def server(installed, tmp_path):
    """One of its own, to restart."""
    (tmp_path / "server").mkdir()
    with serving(tmp_path / "server") as running:
        yield running


def held_once(name):
    """The first try says which worker has it, waits for the signal `go`, and then writes something else."""
    first = f'echo "$HOME" > "$HERE/{name}/new"; mv "$HERE/{name}/new" "$HERE/{name}/home"; {await_signal("go")}'
    return f'if mkdir "$HERE/{name}"; then {first}; echo STALE > {name}.txt; else {WRITE}; fi'


def holder(bench, fleet: Fleet, name):
    until(lambda: bench.fake.saw(f"{name}/home"), 120)
    return fleet.at((bench.fake.folder / name / "home").read_text())


def test_a_frozen_conductor_and_agent_are_replaced_and_cannot_overwrite_the_result(bench, fleet):
    frozen = fleet.hire(bench.fake.settings())
    bench.fake.script(b=held_once("b"), c=f"touch $HERE/last; {await_signal('finish')}; {WRITE}")
    bench.quick(*bench.plan("a", "b:a", "c:b"), "--detach")
    holder(bench, fleet, "b").process.send_signal(signals.SIGSTOP)
    bench.fake.signal("go")
    fleet.hire(bench.fake.settings())
    until(lambda: bench.fake.saw("last"), 120)
    frozen.process.send_signal(signals.SIGCONT)
    until(lambda: "STALE" in frozen.clone.git("log", "-p", "--glob=refs/crew/*"))
    bench.fake.signal("finish")
    result = bench.project.json("wait")
    assert (result["status"], bench.read(result, "b.txt"), bench.kept("b.txt")) == ("verified", "b 1", {"b 1"})
    assert ([call.task for call in bench.fake.calls()], fleet.refs()) == (["a", "b", "b", "c"], [])


def test_a_dead_workers_task_runs_elsewhere_and_the_run_outlives_the_server(bench, fleet):
    dead = fleet.hire(bench.fake.settings())
    bench.fake.script(b=held_once("b"))
    process = bench.project.start("run", "--recipe", "quick", *bench.plan("a", "b:a"))
    holder(bench, fleet, "b").process.kill()
    until(lambda: not processes_under(dead.home))
    fleet.hire(bench.fake.settings())
    process.kill()
    process.communicate()
    fleet.server.stop()
    assert bench.project.json("show")["status"] == "running"
    assert "may be out of date" in bench.log()
    fleet.server.start()
    assert bench.files(bench.project.json("wait")) == ["README.md", "a.txt", "b.txt"]
    assert ([call.task for call in bench.fake.calls()], fleet.refs()) == (["a", "b", "b"], [])


def test_a_server_that_has_lost_everything_costs_only_the_steps_in_flight(bench, fleet):
    fleet.hire(bench.fake.settings())
    bench.fake.script(b=held_once("b"))
    process = bench.project.start("run", "--recipe", "quick", *bench.plan("a", "b:a"))
    until(lambda: bench.fake.saw("b/home") and statuses(bench.project.json("show"))["b"] == "running")
    fleet.server.stop()
    for path in fleet.server.folder.glob("temporal.db*"):
        path.unlink()
    fleet.server.start()
    assert "no longer has this run" in process.communicate()[0]
    assert bench.project.json("resume")["status"] == "verified"
    assert [call.task for call in bench.fake.calls()] == ["a", "b", "b"]


@pytest.mark.slow
def test_a_plan_is_verified_though_a_worker_dies_one_freezes_and_the_server_restarts(bench, fleet):
    count = 30
    for _ in range(3):
        fleet.hire(bench.fake.settings(), jobs=2, wait=False)
    fleet.ready()
    names, width = [f"t{number}" for number in range(count)], count // 3
    killed, frozen, last = names[0], names[width], names[2 * width]
    pause = f"touch $HERE/last; {await_signal('restarted')}; {WRITE}"
    bench.fake.script(
        executor=f"sleep 1; {WRITE}", **{killed: held_once(killed), frozen: held_once(frozen), last: pause}
    )
    tasks = [name + (f":{names[number - width]}" if number >= width else "") for number, name in enumerate(names)]
    process = bench.project.start("run", "--recipe", "quick", *bench.plan(*tasks), "--jobs", "6")

    (dead := holder(bench, fleet, killed)).process.kill()
    until(lambda: not processes_under(dead.home))
    (sleeper := holder(bench, fleet, frozen)).process.send_signal(signals.SIGSTOP)
    bench.fake.signal("go")
    until(lambda: bench.fake.saw("last"), 120)
    sleeper.process.send_signal(signals.SIGCONT)
    fleet.server.stop()
    bench.fake.signal("restarted")
    fleet.server.start()

    said = process.communicate()[1]
    result = bench.project.json("show")
    assert (process.returncode, statuses(result)) == (0, dict.fromkeys(names, "done")), said
    assert [bench.read(result, f"{name}.txt") for name in names] == [f"{name} 1" for name in names]
    assert (result["status"], len(result["calls"]), fleet.refs()) == ("verified", count, [])
