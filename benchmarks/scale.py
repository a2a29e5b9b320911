"""Each command that needs no model or forge, on a small input, at the usual size and at ten times that.

A command whose job grows with the input may take 15 times as long at ten times the usual size, and any other twice.
Give `tasks`, `files`, `runs` or `agents` to measure only those. `crew ui`, `mcp` and `hook` have benchmarks of their
own.
"""

import contextlib
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stage import CREW, Stage, stage

from proofcrew.store.database import connect, transaction

PATIENCE = 90  # seconds, after which a command is stopped and counts as a miss
LINEAR, FLAT = 10 * 1.5, 2  # the half is for noise; what is quadratic takes a hundred times as long
WAITING = 3
AGENT = """case "$CREW_ROLE $CREW_TASK" in
    interviewer*)
        grep -q Redis && echo '{"questions": [], "brief": "Clear."}' || echo '{"questions": ["Which store?"]}' ;;
    explore*) echo An answer. ;;
    *risky) mkdir -p .github/workflows; echo "# $CREW_RUN" > .github/workflows/ci.yml ;;
    *) echo "$CREW_RUN" > "$CREW_TASK.txt" ;;
esac"""


class Step(NamedTuple):
    name: str
    growth: float = FLAT
    more: tuple[str, ...] = ()  # arguments that differ from stage to stage, and are not shown
    exits: int = 0
    repeatable: bool = False


def reads(growth: float, *names: str) -> list[Step]:
    return [Step(name, growth, repeatable=True) for name in names]


def quick(place: Stage, needs: dict[str, list[str]]) -> tuple[str, ...]:
    return ("--recipe", "quick", "--plan", place.plan(needs))


def finished_run(place: Stage, needs: dict[str, list[str]]) -> str:
    return json.loads(place.run(CREW, "run", *quick(place, needs), "--json"))["run"]


def waiting_run(place: Stage) -> None:
    timed(place, Step("run", more=quick(place, {"risky": []}), exits=WAITING))


def steering(place: Stage, growth: float) -> Iterator[Step]:
    for step in (Step("approve", growth), Step("reject", growth, exits=1), Step("cancel", growth)):
        waiting_run(place)
        yield step
    yield Step("run --recipe interview Cache", growth, exits=WAITING)
    yield Step("resume", growth, exits=WAITING)
    yield Step("answer Redis", growth)


def tasks(place: Stage, count: int) -> Iterator[Step]:
    needs = {f"t{n}": [f"t{n - 4}"] if n >= 4 else [] for n in range(count)}
    yield Step("run --dry-run", LINEAR, quick(place, needs), repeatable=True)
    yield Step("run --jobs 4", LINEAR, quick(place, needs))
    yield from reads(FLAT, "status")
    yield from reads(LINEAR, "show", "logs", "wait", "watch", "report", "stats", "gc --dry-run")
    yield Step("report --html", LINEAR, (str(place.home / "report.html"),))
    yield Step("land", LINEAR)
    place.commit({"pyproject.toml": '[project]\nname = "sample"\nversion = "1.0.0"\n'})
    yield from reads(LINEAR, "release patch --dry-run")
    yield Step("gc", LINEAR)


def files(place: Stage, count: int) -> Iterator[Step]:
    place.commit({f"src/{n // 100}/{n}.txt": f"{n % 1000}\n" for n in range(count)})
    time.sleep(1.1)  # git re-reads every file that is as new as its index
    place.run("git", "status")
    yield Step("run --jobs 1", LINEAR, quick(place, {"a": []}))
    first, second = finished_run(place, {"b": []}), finished_run(place, {"c": []})
    yield Step("merge", LINEAR, (first, second))
    yield Step("land", LINEAR)
    yield Step("check --committed --base HEAD~", LINEAR)
    yield Step("ask --agent explore Why?", LINEAR)
    yield from reads(FLAT, "status", "show", "report", "roles", "worktree list")
    yield from (Step(name, LINEAR) for name in ("init", "doctor", "import --dry-run", "setup-lsp --dry-run python"))
    yield from (Step(name, LINEAR) for name in ("worktree status", "gc --dry-run", "worktree clean"))


def copy_run(place: Stage, run: str, copies: int) -> None:
    """Its rows and its refs, packed as `git gc` leaves them."""
    numbers = f"WITH copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {copies})"
    with contextlib.closing(connect(place.root / ".git/crew/journal.db")) as database, transaction(database):
        for table in ("runs", "specs", "steps", "calls", "tasks", "events"):
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})") if row[1] != "number"]
            values = ", ".join(
                f"iif(typeof({one}) = 'text', replace({one}, :run, :run || '-' || n), {one})" for one in columns
            )
            insert = f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM copies, {table}"
            database.execute(f"{numbers} {insert}", {"run": run})
    place.run("git", "pack-refs", "--all")
    refs = place.run("git", "for-each-ref", "--format=%(objectname) %(refname)").splitlines()
    refs += [ref.replace(run, f"{run}-{n + 1}") for ref in refs if run in ref for n in range(copies)]
    (place.root / ".git/packed-refs").write_text("".join(f"{ref}\n" for ref in refs))
    place.run("git", "pack-refs", "--all")


def runs(place: Stage, count: int) -> Iterator[Step]:
    copy_run(place, finished_run(place, {"a": [], "b": [], "c": ["a"]}), count)
    yield from reads(FLAT, "status", "show", "logs", "wait", "report", "stats", "worktree list", "loop list", "doctor")
    yield from reads(LINEAR, "stats --all", "status --limit 10000")
    yield from (Step(name) for name in ("notes add Redis", "notes list", "notes edit 1 Valkey"))
    yield from (Step(name) for name in ("notes promote 1 --to global", "notes share", "notes rm 1", "recall Add"))
    yield from (Step(name) for name in ("idea add Cache", "idea list", "idea move 1 validate", "idea show 1"))
    yield from (Step(name) for name in ("tracking next PLAN", "ask --agent explore Why?"))
    yield from steering(place, FLAT)
    yield Step("run", more=quick(place, {"d": []}))
    yield Step("land")
    yield Step("check --committed --base HEAD~")
    yield Step("gc --dry-run", LINEAR)
    yield Step("gc --unlanded --yes", LINEAR)


def agents(place: Stage, count: int) -> Iterator[Step]:
    trades = ("architect", "developer", "tester", "reviewer", "security", "debugger", "docs", "research")
    names = [f"team{n // len(trades)}-{trades[n % len(trades)]}" for n in range(count)]
    text = "---\nname: {0}\ndescription: Acts as {0}.\nmodel: sonnet\n---\n" + "Do one thing well.\n" * 100
    place.commit({f".claude/agents/{name}.md": text.format(name) for name in names})
    (place.home / ".claude").mkdir()
    (place.home / ".claude/settings.json").write_text('{"enabledPlugins": {"oh-my-claudecode@omc": true}}')
    yield Step("omc disable --yes")
    yield from reads(FLAT, "--help", "version", "completion bash", "guide", "status")
    yield from reads(LINEAR, "roles", "recipes", "import --dry-run")
    yield from (Step(name, LINEAR) for name in ("init", "refresh", "switch integrated", "doctor", "doctor --fix"))
    yield from (Step(name, LINEAR) for name in ("chain explore team0-architect", "ask --agent explore Why?"))
    yield Step("run", LINEAR, quick(place, {"a": []}))
    yield from reads(FLAT, "show")
    yield Step("uninstall", LINEAR)


Steps = Callable[[Stage, int], Iterator[Step]]
SIZES: dict[Steps, tuple[int, int, int]] = {
    tasks: (2, 50, 500),
    files: (10, 10_000, 100_000),
    runs: (2, 1_000, 10_000),
    agents: (2, 100, 1_000),
}


def timed(place: Stage, step: Step) -> float:
    argv, started = [CREW, *shlex.split(step.name), *step.more], time.perf_counter()
    try:
        done = subprocess.run(
            argv, cwd=place.root, env=place.env, input="", capture_output=True, text=True, timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        return float("inf")
    if done.returncode != step.exits:
        sys.exit(f"crew {step.name} ended with {done.returncode}, not {step.exits}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started


def compare(steps: Steps) -> list[bool]:
    """The three sizes take turns, so a busy moment costs them alike."""
    sizes, met = SIZES[steps], []
    print(f"\n{steps.__name__:36}{''.join(f'{size:10,}' for size in sizes)}   / small   / usual")
    with contextlib.ExitStack() as stack:
        places = [stack.enter_context(stage()) for _ in sizes]
        for place in places:
            place.configure(AGENT)
        for turn in zip(*map(steps, places, sizes), strict=True):
            step = turn[0]
            rounds = [list(map(timed, places, turn)) for _ in range(3 if step.repeatable else 1)]
            small, usual, large = seconds = [min(column) for column in zip(*rounds, strict=True)]
            met.append(large / usual <= step.growth)
            figures = "".join(f"{one:8.2f} s" if one < PATIENCE else f"{f'> {PATIENCE} s':>10}" for one in seconds)
            ratios = f"{large / small:9.1f}x{large / usual:9.1f}x" if large < PATIENCE else " " * 20
            verdict = f"(target {step.growth:.0f}x){'' if met[-1] else '  MISSED'}"
            print(f"crew {step.name:31}{figures}{ratios} {verdict}", flush=True)
            if max(seconds) > PATIENCE:
                print("the rest is not measured, since it builds on that command")
                return [False]
    return met


if __name__ == "__main__":
    chosen = [steps for steps in SIZES if steps.__name__ in sys.argv[1:]] or list(SIZES)
    met = [one for steps in chosen for one in compare(steps)]
    sys.exit(not all(met))
