"""A scripted `command` backend. What it does is shell, by role or by task."""

import json
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

USUAL = {
    "Signals": {"recipe": "quick", "reason": "a small fix"},
    "Draft": {"plan": {"tasks": [{"id": "one", "goal": "Add one"}], "criteria": ["One exists"], "body": "PLAN-BODY"}},
    "PlanReview": {"verdict": "approved", "premortem": "It was rushed."},
    "Enquiry": {"questions": [], "brief": "BRIEF"},
    "Ideas": {"options": [{"title": "OPTION", "summary": "One way."}]},
    "Decision": {"decision": "DECISION"},
    "Specification": {"text": "REWORDED", "criteria": ["It works"]},
    "Review": {"findings": []},
    "Ruling": {"upheld": True, "reason": "It is asked for."},
    "Pick": {"choice": 1},
    "Lessons": {"lessons": []},
}
# A field that tells each kind of result from those after it.
TELLING = {"Signals": "librarian", "Draft": "must_pass", "PlanReview": "premortem", "Enquiry": "questions"}
TELLING |= {"Decision": "settled", "Ideas": "options", "Specification": "criteria", "Review": "reproduction"}
TELLING |= {"Ruling": "upheld", "Pick": "choice", "Lessons": "lessons"}
WRITE = 'echo "$CREW_TASK $CREW_ATTEMPT" > "$CREW_TASK.txt"'


def reply(document=None, **fields):
    return f"printf '%s\\n' {shlex.quote(json.dumps(document or fields))}"


def write(path, text):
    return f"mkdir -p {shlex.quote(str(Path(path).parent))}; printf %s {shlex.quote(text)} > {shlex.quote(path)}"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@dataclass
class Call:
    role: str
    task: str
    attempt: int
    model: str
    prompt: str


class Fake:
    """`scripts` are tried by `task-attempt`, task, role, then kind of result. `$HERE` is a folder to signal in."""

    def __init__(self, folder, **scripts):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "calls").touch()
        self.script(**scripts)

    def script(self, **scripts):
        scripts = {name.replace("_", "-"): body for name, body in scripts.items()}
        scripts = {"executor": WRITE, **{kind: reply(usual) for kind, usual in USUAL.items()}, **scripts}
        kinds = " ".join(f"""*'"{field}"'*) KIND={kind};;""" for kind, field in TELLING.items())
        cases = "\n".join(f"{name})\n{body}\nexit;;" for name, body in scripts.items())
        (self.folder / "agent.sh").write_text(
            f'HERE={shlex.quote(str(self.folder))}\ncat > "$HERE/$$"\nPROMPT="$HERE/$$"\n'
            'echo "$CREW_ROLE,$CREW_TASK,$CREW_ATTEMPT,$CREW_MODEL,$$" >> "$HERE/calls"\n'
            f'case $(cat "$CREW_RESULT_SCHEMA") in {kinds} esac\n'
            f'for name in "$CREW_TASK-$CREW_ATTEMPT" "$CREW_TASK" "$CREW_ROLE" "$KIND"; do\n'
            f"case $name in\n{cases}\nesac; done\n"
            'echo "ADVICE from $CREW_ROLE"\n'
        )

    def settings(self, name="fake"):
        return f"[backends.{name}]\ncommand = {json.dumps(['sh', str(self.folder / 'agent.sh')])}\n"

    def calls(self, role=None, task=None):
        rows = (line.split(",") for line in (self.folder / "calls").read_text().splitlines())
        calls = [Call(r, t, int(attempt), model, (self.folder / pid).read_text()) for r, t, attempt, model, pid in rows]
        return [call for call in calls if role in (None, call.role) and task in (None, call.task)]

    def roles(self):
        return [call.role for call in self.calls()]

    def signal(self, name):
        (self.folder / name).touch()

    def saw(self, name):
        return (self.folder / name).exists()


def await_signal(name):
    return f'while [ ! -e "$HERE/{name}" ]; do sleep 0.02; done'


def signal(name):
    return f'touch "$HERE/{name}"'


def plan_file(folder, *tasks, body="Context.", **fields):
    """A task is a dict, or `id` or `id:need,need`."""

    def task(given):
        name, _, needs = given.partition(":")
        return {"id": name, "goal": f"Add {name}", "needs": needs.split(",") if needs else []}

    front = {"tasks": [task(one) if isinstance(one, str) else one for one in tasks], **fields}
    (folder / "plan.md").write_text(f"---\n{yaml.safe_dump(front)}---\n{body}\n")
    return str(folder / "plan.md")


def processes_under(home):
    """Every live process that was started with this scratch HOME, other than the test itself."""
    found = psutil.process_iter(["environ", "status"])
    return [
        process
        for process in found
        if (process.info["environ"] or {}).get("HOME") == str(home) and process.info["status"] != "zombie"
    ]
