"""The CPU time of the hooks on one tool call, and of the status line, against bare Python and a rival.

Run it as `tools/offline python benchmarks/hooks.py`, after `npm ci --ignore-scripts --prefix benchmarks/rivals/hooks`.
Each tool is installed in a scratch project, and a call costs whatever that tool registered for it.
"""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RIVAL = Path(__file__).resolve().parent / "rivals/hooks/node_modules/.bin/omcsa"
ROUNDS = 60
MOST_OF_BARE, LEAST_UNDER_RIVAL, MOST_FOR_STATUS_LINE = 1.6, 4, 3
CALLS = {
    "shell call": ("Bash", {"command": "python -m pytest -q tests/test_app.py 2>&1 | tail -20"}),
    "edit call": ("Edit", {"file_path": "{project}/src/app.py", "old_string": "a", "new_string": "b"}),
    "parsed shell call": (
        "Bash",
        {"command": "cd build && rm -rf * && cmake .."},
    ),  # not ordinary: the screen cannot clear it
}
Launch = tuple[list[str], Path, bytes]


def installed(folder: Path, *init: str) -> Path:
    (folder / ".claude/agents").mkdir(parents=True)
    (folder / ".claude/agents/dev.md").write_text("---\nname: dev\ndescription: Builds features.\n---\nBuild it.\n")
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["git", "init"], ["git", "add", "-A"], ["git", *who, "commit", "-m", "Start"], init):
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return folder


def settings_of(project: Path) -> dict:
    return json.loads(next(project.glob(".claude/settings*.json")).read_text())


def argv_of(handler: dict) -> list[str]:
    return [handler["command"], *handler["args"]] if "args" in handler else ["sh", "-c", handler["command"]]


def hooks_on(project: Path, tool: str, arguments: dict[str, str]) -> list[Launch]:
    """A handler with an `if` is for plan files, and Claude Code does not start it for these calls."""
    given = {key: value.replace("{project}", str(project)) for key, value in arguments.items()}
    call = {"session_id": "benchmark", "cwd": str(project), "tool_name": tool, "tool_input": given}
    return [
        (argv_of(handler), project, json.dumps(call | {"hook_event_name": event}).encode())
        for event in ("PreToolUse", "PostToolUse")
        for group in settings_of(project)["hooks"].get(event, [])
        if group.get("matcher", "") in ("", "*") or re.fullmatch(group["matcher"], tool)
        for handler in group["hooks"]
        if "if" not in handler
    ]


def status_line_of(project: Path) -> list[Launch]:
    """With a finished run in the journal, which the status line then has to open."""
    (project / ".crew").mkdir()
    (project / ".crew/config.toml").write_text('backend = "echo"\n[backends.echo]\ncommand = ["echo", "An answer."]\n')
    run = [sys.executable, "-m", "proofcrew", "run", "--recipe", "research", "Why?"]
    subprocess.run(run, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    payload = {"session_id": "benchmark", "cwd": str(project), "model": {"display_name": "Opus"}}
    return [(argv_of(settings_of(project)["statusLine"]), project, json.dumps(payload).encode())]


def cpu_ms(launches: list[Launch]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for argv, project, payload in launches:
        env = os.environ | {"CLAUDE_PROJECT_DIR": str(project)}
        subprocess.run(argv, cwd=project, env=env, input=payload, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def measure(scratch: Path) -> dict[str, float]:
    ours = installed(scratch / "ours", sys.executable, "-m", "proofcrew", "init")
    rival = installed(scratch / "rival", str(RIVAL), "init")
    cases = {"bare": [([sys.executable, "-I", "-S", "-c", "pass"], ours, b"")], "status line": status_line_of(ours)}
    for name, call in CALLS.items():
        cases |= {name: hooks_on(ours, *call), f"rival's {name}": hooks_on(rival, *call)}
    rounds = [{name: cpu_ms(launches) for name, launches in cases.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(one[name] for one in rounds) for name in cases}


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=scratch)
        ms = measure(Path(scratch))
    print(f"{'python -I -S':18}{ms['bare']:6.1f} ms")
    met = ms["status line"] <= MOST_FOR_STATUS_LINE * ms["bare"]
    for name in CALLS:
        of_bare, under_rival = ms[name] / ms["bare"], ms[f"rival's {name}"] / ms[name]
        print(f"{name:18}{ms[name]:6.1f} ms  {of_bare:.2f}x bare  {under_rival:.1f}x less than the rival")
        met &= name.startswith("parsed") or (of_bare <= MOST_OF_BARE and under_rival >= LEAST_UNDER_RIVAL)
    print(f"{'status line':18}{ms['status line']:6.1f} ms  {ms['status line'] / ms['bare']:.2f}x bare")
    print(f"targets: ordinary calls at most {MOST_OF_BARE}x bare and {LEAST_UNDER_RIVAL}x less than the rival;", end="")
    print(f" the status line at most {MOST_FOR_STATUS_LINE}x bare")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
