import json
import os

import pytest

from proofcrew.hosts.claude.delegations import read_log
from proofcrew.hosts.claude.status_line import status_line
from proofcrew.hosts.claude.wire import Event
from proofcrew.process.hook_command import hook_command
from tests.support.hooks import Conversation, context, denial, raw

AGENT = "---\nname: {}\ndescription: Does it.\n---\nDo it.\n"
STATUS = {
    "model": {"display_name": "Opus\x1b[2J 5"},
    "cost": {"total_cost_usd": 1.234, "total_duration_ms": 125_000, "total_lines_added": 7},
    "context_window": {"used_percentage": 90},
    "rate_limits": {"five_hour": {"used_percentage": 23.5}},
}


@pytest.fixture
def talk(project):
    return Conversation(project.root)


def test_idle_hooks_say_nothing(talk, project):
    command = project.json("hook", "--print-command")
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd", "Unheard"]
    said = [raw(json.dumps(talk.payload(event, prompt="hi", tool_input=None)), command=command) for event in events]
    assert {(done.returncode, done.stdout, done.stderr) for done in said} == {(0, "", "")}


@pytest.mark.parametrize("stdin", ["", "[]", '{"hook_event_name": "Pre', '{"a" 1}', '{"a":' * 5000])
def test_input_that_is_no_payload_blocks_nothing(stdin):
    done = raw(stdin)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "", 1)


def test_a_moved_install_blocks_nothing(talk):
    done = raw(json.dumps(talk.payload("Stop")), command=[*hook_command()[:-1], "/moved/away"])
    assert (done.returncode, done.stdout) == (1, "")


def test_a_conversation_id_never_names_a_path(project, home):
    assert Conversation(project.root, "../../escape").says("ulw: go") == {}
    assert list(home.rglob("*escape*")) == []


@pytest.mark.parametrize(
    "call", [("Bash", "command", "pytest -q 2>&1 | tail -5 && git diff"), ("Edit", "file_path", "src/app.py")]
)
def test_an_ordinary_call_loads_no_library(talk, call):
    talk.write("src/app.py")
    python, *arguments = hook_command()
    payload = json.dumps(talk.payload("PreToolUse", tool_name=call[0], tool_input={call[1]: call[2]}))
    report = raw(payload, command=[python, "-X", "importtime", *arguments]).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "proofcrew.policy.screen" in loaded
    assert not loaded & {"re", "json", "typing", "site", "pathlib", "collections"}


def test_plans_are_checked_for_name_and_validity(talk, project):
    def written(text):
        project.write({".crew/plans/add-it.md": text})
        path = str(project.root / ".crew/plans/add-it.md")
        return talk.send("PostToolUse", tool_name="Write", tool_input={"file_path": path}).get("reason", "")

    assert "cannot name a plan" in denial(talk.write(".crew/plans/My Plan.txt"))
    assert talk.write(".crew/plans/2027-01-02-add-it.md") == {}
    assert "needs 'b'" in written("---\ntasks: [{id: a, goal: Add, needs: [b]}]\n---\n")
    assert "unknown role" in written("---\ntasks: [{id: a, goal: Add, role: nobody}]\n---\n")
    assert written("---\ntasks: [{id: a, goal: Add}]\n---\n") == ""


def test_a_chain_prompts_each_next_agent(talk, project):
    project.write({f".claude/agents/{name}.md": AGENT.format(name) for name in ("dev", "qa")})
    project.crew("chain", "dev", "qa", "reviewer")
    assert talk.delegate("qa") == {}
    assert "call qa" in context(talk.delegate("dev"))
    assert talk.delegate("general-purpose") == {}
    assert "chain dev-chain: 1 of 3, next qa" in project.crew("status").stdout
    assert "call reviewer" in context(talk.delegate("qa"))
    assert "the last" in context(talk.delegate("general-purpose", "reviewer"))
    assert "conversations" not in project.json("status")


def test_delegations_are_logged_without_their_prompts(talk, project, home):
    talk.delegate("dev", "Add \x1b[2Jlogin")
    (today,) = home.rglob("*.jsonl")
    assert "SECRET" not in today.read_text()
    today.with_name("2020-01-01.jsonl").write_text(today.read_text() + '{"at": 1')
    assert project.crew("status", "--logs").stdout.count("dev    opus   Add login") == 2
    assert project.json("status", "--clean-logs", "7") == {"removed_days": 1}
    assert len(read_log(project.root, 10)) == 1


def test_crew_is_put_on_the_path_of_a_conversation_that_lacks_it(talk, tmp_path):
    exports = tmp_path / "exports"
    raw(json.dumps(talk.payload("SessionStart")), env={"PATH": os.defpath, "CLAUDE_ENV_FILE": str(exports)})
    done = raw("", env={"PATH": os.defpath}, command=["sh", "-c", f". {exports}; crew --version"])
    assert done.stdout.startswith("crew")


def test_the_status_line(bench):
    project = bench.project
    project.json("run", "Add one", "--recipe", "fix", exits=3)
    project.write({"new.txt": ""})
    payload = json.dumps({"cwd": str(project.root), **STATUS})
    first, second = raw(payload, "status-line", "full").stdout.splitlines()
    bar, quota = "\x1b[31m█████████░ 90%\x1b[0m", "\x1b[32m5h 24%\x1b[0m"
    assert first.split(" │ ") == ["Opus[2J 5", "2m05s", bar, "$1.23", quota, "main ±1", "crew checkpoint (waiting)"]
    assert "+7 -0 lines" in second


def test_the_status_line_needs_no_field_and_no_repository(tmp_path):
    fields = {"cwd": str(tmp_path), "context_window": {"used_percentage": None}, "cost": "free"}
    assert "░░░░░░░░░░ 0%" in status_line(Event(fields), full=False)


def test_a_status_line_that_the_user_sets_later_wins(project, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"statusLine": {"command": "grep -o Opus"}}')
    assert status_line(Event({"cwd": str(project.root), **STATUS}), full=False) == "Opus"
