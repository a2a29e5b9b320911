"""Throughput with four workers over one, how soon a dead worker's task restarts, and how soon a cancel bites.

Run it from the project's root as `tools/offline python -m benchmarks.workers`. It needs Temporal in .tools/temporal.
Agents sleep, and the server, the remote and every worker share this machine.
"""

import contextlib
import os
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.stage import show
from tests.engines.cluster import Fleet, serving
from tests.support.bench import Bench
from tests.support.fake import WRITE, Fake, until
from tests.support.project import Project

TASKS, JOBS, AGENT_SECONDS = 16, 2, 30
CROWD = 50


@contextlib.contextmanager
def cluster(workers: int, jobs: int = JOBS):
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        (home := folder / "home").mkdir()
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=os.defpath, CREW_ENGINE="temporal")
        server = stack.enter_context(serving(folder))
        os.environ["CREW_TEMPORAL_ADDRESS"] = server.address
        bench = Bench(Project.create(folder / "project", {"README.md": ""}), Fake(folder / "fake"), home)
        bench.configure()
        fleet = stack.enter_context(Fleet(server, bench.project, folder))
        for _ in range(workers):
            fleet.hire(bench.fake.settings(), jobs)
        yield bench, fleet


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:4])


def whole_run(workers: int) -> float:
    with cluster(workers) as (bench, fleet):
        bench.fake.script(executor=f"sleep {AGENT_SECONDS}; {WRITE}")
        plan, server = bench.plan(*(f"t{number}" for number in range(TASKS))), fleet.server.process.pid
        started, spent = time.monotonic(), cpu_seconds(server)
        bench.quick(*plan, "--jobs", str(TASKS))
        seconds, spent = time.monotonic() - started, cpu_seconds(server) - spent
        memory = statistics.median(psutil.Process(one.process.pid).memory_info().rss for one in fleet.workers) / 1e6
    print(f"{workers} worker(s) of {memory:.0f} MB: {seconds:.1f} s, and {spent / TASKS:.2f} s of server CPU a task")
    return seconds


def upkeep() -> None:
    """What agents cost the server while they work, each printing a line every two seconds."""
    with cluster(1, CROWD) as (bench, fleet):
        bench.fake.script(executor="while sleep 2; do echo working; done")
        bench.quick(*bench.plan(*(f"t{number}" for number in range(CROWD))), "--jobs", str(CROWD), "--detach")
        until(lambda: len(bench.fake.calls()) == CROWD)
        time.sleep(5)
        before = cpu_seconds(server := fleet.server.process.pid)
        time.sleep(15)
        print(f"{CROWD} agents at work: {(cpu_seconds(server) - before) / 15:.3f} cores of the server")
        bench.project.json("cancel")


def hang(bench: Bench, fleet: Fleet):
    """Starts a run, and gives the worker that has its agent, and that agent."""
    bench.fake.script(executor='echo "$HOME" > "$HERE/new"; mv "$HERE/new" "$HERE/home"; exec sleep 600')
    (note := bench.fake.folder / "home").unlink(missing_ok=True)
    bench.quick("Do it", "--detach")
    until(note.exists)
    worker = fleet.at(note.read_text())
    note.unlink()
    family = psutil.Process(worker.process.pid).children
    return worker, until(lambda: next((one for one in family(True) if one.name() == "sleep"), None))


def cancel_seconds() -> float:
    """From starting `crew cancel` until the agent is gone: the worst of five."""
    times: list[float] = []
    with cluster(2) as (bench, fleet):
        for number in range(5):
            _, agent = hang(bench, fleet)
            time.sleep(1 + number / 5)  # at different points between two heartbeats
            started, process = time.monotonic(), bench.project.start("cancel")
            until(lambda agent=agent: not agent.is_running())
            times.append(time.monotonic() - started)
            process.communicate()
    return max(times)


def restart_seconds(how: signal.Signals) -> float:
    """A stopped worker keeps its connections open, as one whose power is cut does."""
    with cluster(2) as (bench, fleet):
        worker, _ = hang(bench, fleet)
        started = time.monotonic()
        worker.process.send_signal(how)
        until(lambda: bench.fake.saw("home"))
        seconds = time.monotonic() - started
        bench.project.json("cancel")
    return seconds


if __name__ == "__main__":
    met = [
        show("a cancel reaches the agent / 3 s", cancel_seconds(), 3, 1),
        show("a killed worker's task restarts / 30 s", restart_seconds(signal.SIGKILL), 30, 1),
        show("a frozen worker's task restarts / 30 s", restart_seconds(signal.SIGSTOP), 30, 1),
    ]
    upkeep()
    one, four = whole_run(1), whole_run(4)
    met.append(show(f"4 workers' time / one's over 3.5 (they are {one / four:.2f}x)", four, one / 3.5, 1))
    sys.exit(not all(met))
