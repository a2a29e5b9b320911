"""crew beside Bernstein in one run: the layered graph, the memory of all their processes, `status` and `--help`.

`make bench` installs Bernstein and runs this under `tools/offline`. The rivals for hooks are in hooks.py.

Bernstein gets the plan ready-made, 4 agents at once, its `generic` adapter and no gate, and all that would ask a model
is off. Its clock stops at the last merge, though it runs on; ours stops when `crew run` exits. Its agents report over
HTTP, which is quicker than its `task complete`. It starts at most two agents in ten seconds, which has no setting and
would matter little with agents that work for minutes. All tasks share a role, which lets it give two to an agent.
"""

import contextlib
import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from engine import LAYERED, WRITE, command, wall
from stage import CREW, Stage, show, stage

PROGRAMS = Path(__file__).resolve().parents[1] / ".tools/bernstein/bin"
BERNSTEIN = str(PROGRAMS / "bernstein")
JOBS, CRITICAL_PATH, PATIENCE, ROUNDS = 4, 6, 200, 3
SETTINGS = {
    "goal": "Add the files",
    "cli": "generic",
    "model": "scripted",
    "max_agents": JOBS,
    "internal_llm_provider": "none",
    "evolution_enabled": False,
    "quality_gates": {"enabled": False},
    "orchestration": {"test_followup": False},
}
# It may give one agent several tasks. The prompt, which is the last argument, has a line for each.
AGENT = r"""#!/bin/sh
for prompt; do :; done
printf '%s\n' "$prompt" | sed -n 's/^bernstein task complete \([0-9a-f]*\) .*Add \(t[0-9]*\).*/\1 \2/p' | {
    while read -r id name; do
        sleep 2
        echo "$id" > "$name.txt" && git add "$name.txt" && git commit -qm "feat: add $name" && ids="$ids $id"
    done
    for id in $ids; do
        curl -fsS "$BERNSTEIN_SERVER_URL/tasks/$id/complete" -H "Authorization: Bearer $BERNSTEIN_AUTH_TOKEN" \
            -H 'Content-Type: application/json' -d '{"result_summary": "Added the file"}'
    done
}
"""


class NotMeasured(Exception):
    pass


class BernsteinStage(Stage):
    @property
    def env(self) -> dict[str, str]:
        return super().env | {"PATH": f"{self.home}:{PROGRAMS}:{super().env['PATH']}"}

    def prepare(self) -> list[str]:
        """Gives the command that runs the layered graph. Tasks that need the same ones make a stage of its plan."""
        for name in ("generic", "generic-cli"):  # it looks for the one, and starts the other
            (self.home / name).write_text(AGENT)
            (self.home / name).chmod(0o755)
        (self.home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@localhost\n")
        self.commit({"bernstein.yaml": json.dumps(SETTINGS)})
        self.run("git", "switch", "-qc", "work")
        layers: dict[tuple[str, ...], list[dict]] = {}
        for name, needs in LAYERED.items():
            layers.setdefault(tuple(needs), []).append({"title": f"Add {name}", "role": "backend"})
        stages = [
            {"name": f"layer{n}", "steps": steps, "depends_on": [f"layer{n - 1}"] if n else []}
            for n, steps in enumerate(layers.values())
        ]
        plan = self.home / "plan.yaml"
        plan.write_text(json.dumps({"name": "Layers", "cli": "generic", "max_agents": JOBS, "stages": stages}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        return [BERNSTEIN, "run", str(plan), "--model", "scripted", "--port", port, "--auto-approve", "--wait"]

    def merged(self) -> int:
        return sum((self.root / f"{name}.txt").exists() for name in LAYERED)


class Family:
    """A process that we started, and every descendant that we have seen, since daemons outlive their parents."""

    def __init__(self, first: psutil.Popen) -> None:
        self.first, self.members = first, {psutil.Process(first.pid)}

    def living(self) -> list[psutil.Process]:
        for member in list(self.members):
            with contextlib.suppress(psutil.Error):
                self.members.update(member.children(recursive=True))
        self.members = {member for member in self.members if member.is_running()}
        return list(self.members)

    def megabytes(self) -> float:
        """Shared pages count once."""
        total = 0
        for member in self.living():
            with contextlib.suppress(psutil.Error):
                total += getattr(info := member.memory_full_info(), "pss", info.uss)
        return total / 1e6

    def peak_until(self, done: Callable[[], bool]) -> float:
        """Or until all have ended. `bernstein run` can exit before its daemon has made the last merges."""
        peak, deadline = 0.0, time.monotonic() + PATIENCE
        while not done() and (self.first.poll() is None or self.living()) and time.monotonic() < deadline:
            peak = max(peak, self.megabytes())
            time.sleep(0.25)
        return peak

    def end(self) -> None:
        for signal in (psutil.Process.suspend, psutil.Process.kill):  # or a watchdog would start the others again
            for member in self.living():
                with contextlib.suppress(psutil.NoSuchProcess):
                    signal(member)
        self.first.wait()


@contextlib.contextmanager
def started(place: Stage, argv: list[str]) -> Iterator[Family]:
    with (place.home / "output").open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        family = Family(psutil.Popen(argv, cwd=place.root, env=place.env, **streams))
    try:
        yield family
    finally:
        family.end()


def last_words(place: Stage) -> str:
    return (place.home / "output").read_text()[-1000:]


def our_megabytes(place: Stage) -> float:
    place.configure(f"sleep 2; {WRITE}")
    with started(place, command(place, LAYERED, JOBS)) as family:
        peak = family.peak_until(lambda: family.first.poll() is not None)
        if family.first.poll() != 0:
            raise NotMeasured(f"crew did not verify the run:\n{last_words(place)}")
    return peak


def start_up(ours: Stage, theirs: Stage, word: str) -> bool:
    rounds = [(ours.seconds(CREW, word), theirs.seconds(BERNSTEIN, word)) for _ in range(ROUNDS)]
    return show(f"crew {word} / bernstein {word}", *map(statistics.median, zip(*rounds, strict=True)), 1)


def compare(ours: Stage, theirs: BernsteinStage) -> list[bool]:
    if not Path(BERNSTEIN).exists():
        raise NotMeasured("Bernstein is not installed; run `make bench`")
    seconds, megabytes = wall(LAYERED, JOBS, "sleep 2"), our_megabytes(ours)
    met = [show("12 tasks of 2 s in 3 layers / critical path", seconds, CRITICAL_PATH, 1.15)]
    with started(theirs, theirs.prepare()) as family:
        began = time.perf_counter()
        their_megabytes = family.peak_until(lambda: theirs.merged() == len(LAYERED))
        their_seconds = time.perf_counter() - began
        if theirs.merged() < len(LAYERED):
            progress = f"{theirs.merged()} of {len(LAYERED)} tasks in {their_seconds:.0f} s"
            raise NotMeasured(f"Bernstein merged only {progress}:\n{last_words(theirs)}")
        met.append(show("12 tasks of 2 s in 3 layers / Bernstein", seconds, their_seconds, 1))
        met.append(show("memory of all processes / Bernstein", megabytes, their_megabytes, 1, "MB"))
        met.append(start_up(ours, theirs, "status"))  # which asks its server, so that has to be up
    return [*met, start_up(ours, theirs, "--help")]


if __name__ == "__main__":
    with stage() as ours, stage() as other:
        try:
            sys.exit(not all(compare(ours, BernsteinStage(other.root, other.home))))
        except NotMeasured as reason:
            sys.exit(f"not measured: {reason}")
