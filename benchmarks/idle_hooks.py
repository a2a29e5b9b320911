"""Each hook event with no active run or mode: the 95th percentile of its wall time, over that of bare Python."""

import json
import statistics
import subprocess
import sys
import time

from stage import CREW, Stage, show, stage

ROUNDS = 100
EACH_TURN, ONCE = 2, 15  # the start of a conversation opens the journal, and happens once
EVENTS = {
    "SessionStart": (ONCE, {"source": "startup"}),
    "UserPromptSubmit": (EACH_TURN, {"prompt": "Why does the login test fail?"}),
    "PreToolUse": (EACH_TURN, {"tool_name": "Bash", "tool_input": {"command": "git status --short"}}),
    "PostToolUse": (EACH_TURN, {"tool_name": "TodoWrite", "tool_input": {"todos": []}}),
    "Stop": (EACH_TURN, {}),
    "SessionEnd": (EACH_TURN, {}),
}


def milliseconds(place: Stage, argv: list[str], stdin: str) -> float:
    started = time.perf_counter()
    subprocess.run(argv, cwd=place.root, env=place.env, input=stdin, capture_output=True, text=True, check=True)
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    with stage() as place:
        place.configure("echo An answer.")
        place.run(CREW, "init")
        place.run(CREW, "run", "--recipe", "research", "Why?")
        hook = json.loads(place.run(CREW, "hook", "--print-command", "--json"))
        common = {"session_id": "benchmark", "cwd": str(place.root)}
        launches = [([sys.executable, "-I", "-S", "-c", ""], "")]
        launches += [(hook, json.dumps(common | own | {"hook_event_name": name})) for name, (_, own) in EVENTS.items()]
        rounds = [[milliseconds(place, *launch) for launch in launches] for _ in range(ROUNDS)]
    bare, *slowest = (statistics.quantiles(times, n=20)[-1] for times in zip(*rounds, strict=True))
    pairs = zip(EVENTS.items(), slowest, strict=True)
    met = [show(f"{name}, p95 / bare Python", spent, bare, limit, "ms") for (name, (limit, _)), spent in pairs]
    sys.exit(not all(met))
