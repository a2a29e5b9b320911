"""What an install costs in Claude Code, against two rivals: CPU time per tool call, and bytes in an idle request.

`make bench` installs the rivals and Claude Code, and runs this under `tools/offline`. Each tool is installed by its own
set-up command, with its defaults, in a scratch project and HOME. A call costs whatever that tool registered for it.
"""

import contextlib
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from stage import CREW, Stage, show, stage

from proofcrew.scripted.homes import prepare
from proofcrew.scripted.script import Say
from proofcrew.scripted.server import serve

HERE = Path(__file__).resolve().parent
CLAUDE = HERE.parent / "tools/clis/node_modules/.bin/claude"
RIVALS = {
    "oh-my-claude-sub-agents": [str(HERE / "rivals/hooks/node_modules/.bin/omcsa"), "init"],
    "oh-my-claude-sisyphus": [str(HERE / "rivals/sisyphus/node_modules/.bin/omc"), "setup"],
}
ROUNDS = 40
MOST_OF_BARE, LEAST_UNDER_RIVAL, MOST_FOR_STATUS_LINE, MOST_BYTES = 1.6, 4, 3, 2000
ORDINARY = {
    "shell call": ("Bash", {"command": "python -m pytest -q tests/test_app.py 2>&1 | tail -20"}),
    "edit call": ("Edit", {"file_path": "{project}/src/app.py", "old_string": "a", "new_string": "b"}),
}
# The screen cannot clear this one, so it is parsed, and only has to cost less than a rival's.
CALLS = ORDINARY | {"parsed shell call": ("Bash", {"command": "cd build && rm -rf * && cmake .."})}
AGENT = "---\nname: dev\ndescription: Builds features.\n---\nBuild it.\n"
NODE = shutil.which("node")
Launch = tuple[Stage, list[str], str]


def launch(place: Stage, argv: list[str], stdin: str = "", **variables: str) -> None:
    env = place.env | {"CLAUDE_PROJECT_DIR": str(place.root)} | variables
    env["PATH"] += f"{os.pathsep}{Path(NODE).parent}" if NODE else ""
    subprocess.run(argv, cwd=place.root, env=env, input=stdin, capture_output=True, text=True, check=True)


def bytes_added(place: Stage, install: list[str]) -> int:
    """Installs a tool between two greetings to the real Claude Code, and compares the requests that they make."""
    sizes = []
    with serve(lambda _: Say("Hello.")) as server:
        variables = prepare("claude", server.url, place.home)
        for argv in ([str(CLAUDE), "-p", "hi"], install, [str(CLAUDE), "-p", "hi"]):
            server.requests.clear()
            launch(place, argv, **variables)
            sizes += [len(request.body) for request in server.requests if request.tools][:1]
    before, after = sizes
    return after - before


def settings_of(place: Stage) -> list[dict]:
    files = [file for folder in (place.root, place.home) for file in folder.glob(".claude/settings*.json")]
    return [json.loads(file.read_text()) for file in files]


def argv_of(handler: dict) -> list[str]:
    return [handler["command"], *handler["args"]] if "args" in handler else ["sh", "-c", handler["command"]]


def hooks_on(place: Stage, tool: str, arguments: dict[str, str]) -> list[Launch]:
    """A handler with an `if` is for plan files, and Claude Code does not start it for these calls."""
    given = {key: value.replace("{project}", str(place.root)) for key, value in arguments.items()}
    call = {"session_id": "benchmark", "cwd": str(place.root), "tool_name": tool, "tool_input": given}
    return [
        (place, argv_of(handler), json.dumps(call | {"hook_event_name": event}))
        for settings in settings_of(place)
        for event in ("PreToolUse", "PostToolUse")
        for group in settings.get("hooks", {}).get(event, [])
        if group.get("matcher", "") in ("", "*") or re.fullmatch(group["matcher"], tool)
        for handler in group["hooks"]
        if "if" not in handler
    ]


def status_line_of(place: Stage) -> list[Launch]:
    """With a finished run in the journal, which the status line then has to open."""
    place.configure("echo An answer.")
    place.run(CREW, "run", "--recipe", "research", "Why?")
    payload = {"session_id": "benchmark", "cwd": str(place.root), "model": {"display_name": "Opus"}}
    return [
        (place, argv_of(one["statusLine"]), json.dumps(payload)) for one in settings_of(place) if "statusLine" in one
    ]


def cpu_ms(launches: list[Launch]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for one in launches:
        launch(*one)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def measure(installs: dict[str, list[str]]) -> tuple[dict[tuple[str, str], float], dict[str, int]]:
    """Milliseconds by tool and call, and bytes by tool. The tools take turns, so a busy moment costs them alike."""
    with contextlib.ExitStack() as stack:
        places = {tool: stack.enter_context(stage()) for tool in installs}
        for place in places.values():
            place.commit({".claude/agents/dev.md": AGENT})
        added = {tool: bytes_added(places[tool], install) for tool, install in installs.items()}
        cases = {(tool, name): hooks_on(places[tool], *call) for tool in installs for name, call in CALLS.items()}
        cases["crew", "status line"] = status_line_of(places["crew"])
        cases["python", "bare"] = [(places["crew"], [sys.executable, "-I", "-S", "-c", ""], "")]
        rounds = [{case: cpu_ms(launches) for case, launches in cases.items()} for _ in range(ROUNDS)]
    return {case: statistics.median(one[case] for one in rounds) for case in cases}, added


def main() -> int:
    for program in (CLAUDE, *(argv[0] for argv in RIVALS.values())):
        if not os.path.exists(program):
            sys.exit(f"not measured: {program} is not installed; run `make bench`")
    ms, added = measure({"crew": [CREW, "init"], **RIVALS})
    bare, met = ms["python", "bare"], []
    for name in CALLS:
        ours, of_rival = ms["crew", name], 1 / LEAST_UNDER_RIVAL if name in ORDINARY else 1
        if name in ORDINARY:
            met.append(show(f"hooks, {name} / bare Python", ours, bare, MOST_OF_BARE, "ms"))
        met += [show(f"hooks, {name} / {one}", ours, ms[one, name], of_rival, "ms") for one in RIVALS]
    met.append(show("status line / bare Python", ms["crew", "status line"], bare, MOST_FOR_STATUS_LINE, "ms"))
    met.append(show(f"added to an idle request / {MOST_BYTES:,} bytes", added["crew"], MOST_BYTES, 1, "B"))
    met += [show(f"added to an idle request / {one}", added["crew"], added[one], 1, "B") for one in RIVALS]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
