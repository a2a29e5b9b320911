"""The engine's wall time over the critical path, its memory, and its own time per task.

Agents are `sleep` in a shell, so all time beyond the floor is ours: start-up, worktrees, the gate and merges. Each
figure is the median of three runs, each in a new repository with a cold pool, unless it says warm.
"""

import statistics
import subprocess
import sys
import time

import psutil
from stage import CREW, Stage, show, stage

WRITE = 'echo "$CREW_RUN" > "$CREW_TASK.txt"'
LAYERED = {f"t{layer}{n}": [f"t{layer - 1}{m}" for m in range(4) if layer] for layer in range(3) for n in range(4)}
SKEWED = {"long": [], **{f"s{n}": [f"s{n - 1}"] if n else [] for n in range(5)}}


def command(place: Stage, needs: dict[str, list[str]], jobs: int) -> list[str]:
    return [CREW, "run", "--recipe", "quick", "--plan", place.plan(needs), "--jobs", str(jobs)]


def wall(needs: dict[str, list[str]], jobs: int, agent: str, check: str = "true") -> float:
    def once() -> float:
        with stage() as place:
            place.configure(f"{agent}; {WRITE}", check)
            return place.seconds(*command(place, needs, jobs))

    return statistics.median(once() for _ in range(3))


def peak_megabytes() -> float:
    """The engine's resident memory, plus the proportional share of the keeper and its guardians."""
    with stage() as place:
        place.configure(f"sleep 2; {WRITE}")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        engine = psutil.Popen(command(place, LAYERED, 4), cwd=place.root, env=place.env, **quiet)
        peak = 0
        while engine.poll() is None:
            try:
                keepers = [child for child in engine.children(True) if "keeper.py" in " ".join(child.cmdline())]
                shared = (getattr(info := keeper.memory_full_info(), "pss", info.uss) for keeper in keepers)
                peak = max(peak, engine.memory_info().rss + sum(shared))
            except psutil.Error:
                pass  # one ended while we looked
            time.sleep(0.05)
        return peak / 1e6


def per_task(files: int, tasks: int, jobs: int) -> float:
    """With agents that take no time, on a warm pool."""
    with stage() as place:
        place.commit({f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(files)})
        place.configure(WRITE)
        needs = {f"t{n}": [f"t{n - jobs}"] if n >= jobs else [] for n in range(tasks)}
        place.run(*command(place, dict(list(needs.items())[: 2 * jobs]), jobs))
        time.sleep(1.1)  # git re-reads every file that is as new as its index
        return place.seconds(*command(place, needs, jobs)) / tasks


def start_up() -> list[bool]:
    with stage() as place:
        place.configure(WRITE)
        place.run(CREW, "run", "--recipe", "quick", "Do it")
        commands = [(sys.executable, "-I", "-S", "-c", ""), (CREW, "status"), (CREW, "--help")]
        rounds = [[place.seconds(*argv) for argv in commands] for _ in range(30)]
    bare, status, help_ = map(statistics.median, zip(*rounds, strict=True))
    return [show("crew status / bare Python", status, bare, 9), show("crew --help / bare Python", help_, bare, 9)]


if __name__ == "__main__":
    skewed = '[ "$CREW_TASK" = long ] && sleep 6 || sleep 1'
    met = [
        show("12 tasks of 2 s in 3 layers, 4 at once", wall(LAYERED, 4, "sleep 2"), 6, 1.15),
        show("one task of 6 s beside a chain of 5 of 1 s", wall(SKEWED, 4, skewed), 6, 1.15),
        show(
            "16 tasks of 2 s at once, 2 s check",
            wall({f"t{n}": [] for n in range(16)}, 16, "sleep 2", "sleep 2"),
            6,
            8 / 6,
        ),
        show("engine memory with 12 tasks / 60 MB", peak_megabytes(), 60, 1, "MB"),
        show("our time per task, 20,000 files, warm / 0.4 s", per_task(20_000, 10, 1), 0.4, 1),
        show("our time per task, 500 tasks / 50 tasks", per_task(10, 500, 4), per_task(10, 50, 4), 2),
        *start_up(),
    ]
    sys.exit(not all(met))
