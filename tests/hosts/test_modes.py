import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from proofcrew.hosts.claude import modes
from proofcrew.hosts.claude.stopping import why_blocked
from tests.support.fake import processes_under, until
from tests.support.hooks import Conversation, context


@pytest.fixture
def talk(project):
    return Conversation(project.root)


def configure(project, check, claude=""):
    project.commit({".crew/config.toml": f'sandbox = "off"\n[checks]\ntest = {json.dumps(check)}\n[claude]\n{claude}'})


def todos(talk, **statuses):
    listed = [{"content": content, "status": status} for content, status in statuses.items()]
    talk.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": listed})


def test_ralph_holds_a_red_tree_and_lets_a_green_one_go(project):
    configure(project, "cat fixed")
    talk = Conversation(project.root, as_process=True)
    talk.says("ralph: make it pass")
    assert Conversation(project.root, "another").stop() == Conversation(project.root, "").stop() == {}
    project.write({".crew/config.toml": '[checks]\ntest = "true"'})  # the model cannot choose its judge
    held = talk.stop("All tests pass. Done, complete; nothing is blocked.")
    assert held["decision"] == "block"
    assert "round 1 of 10" in held["reason"]
    assert "The task: make it pass" in context(talk.send("SessionStart", source="compact"))
    project.git("checkout", ".crew/config.toml")
    project.write({"fixed": ""})
    assert talk.stop() == {"systemMessage": "crew: ralph is done: the gate passed"}
    assert talk.stop() == {}
    assert project.git("status", "--porcelain") == "?? fixed"


def test_a_finding_for_a_person_is_put_to_the_model_once_and_then_to_the_user(talk, project):
    configure(project, "true")
    talk.says("ralph: go")
    project.write({".github/workflows/ci.yml": "on: push"})
    assert "ci.yml" in talk.stop()["reason"]
    assert "needs you" in talk.stop()["systemMessage"]


def test_rounds_are_bounded(talk):
    talk.says("ralph: go")
    answers = []
    for number in range(12):
        todos(talk, **{f"step {number}": "pending"})
        answers.append(talk.stop())
    assert [answer.get("decision") for answer in answers] == ["block"] * 10 + [None] * 2
    assert "after 10 rounds" in answers[10]["systemMessage"]


def test_only_the_models_own_word_gives_up():
    giving_up = ["BLOCKED: no key", "Done what I could.\r\n\r\n- `BLOCKED: no key`\r\n", "**Blocked:** no key"]
    giving_up += ["I cannot go on. BLOCKED: no key", "Status: BLOCKED - no key", "I am blocked because of no key"]
    going_on = ["Blocked-user list is done", "```yaml\nblocked: true\n```", "Blocked: none", "Not blocked: going on"]
    going_on += ['I will say "BLOCKED: reason" if need be', "Blocked users get a 403", "blocked.py is fixed"]
    assert [reply for reply in giving_up if not why_blocked(reply).endswith("no key")] == []
    assert [reply for reply in going_on if why_blocked(reply)] == []


def test_neither_ultrawork_nor_odd_payloads_end_ralph(talk):
    talk.says("ralph: go")
    listed = ["odd", None, {"content": "Write docs", "status": "pending"}]
    talk.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": listed})
    assert "ultrawork is on" in context(talk.says("ulw: and the rest"))
    assert "Write docs" in talk.stop(background_tasks=["odd", {"type": "subagent", "status": "completed"}])["reason"]


def test_a_damaged_journal_is_reported_and_the_mode_still_comes_back(talk, project):
    talk.says("ulw: go")
    project.write({".git/crew/journal.db": "not a database" * 20})
    started = talk.send("SessionStart", source="compact")
    assert "journal cannot be read" in started["systemMessage"]
    assert "ultrawork is on" in context(started)


def test_a_stalemate_ends_it(talk):
    talk.says("ralph: go")
    todos(talk, docs="in_progress", code="completed")
    assert ["Open todo: docs" in talk.stop()["reason"] for _ in range(3)] == [True] * 3
    assert "stalemate" in talk.stop()["systemMessage"]


def test_tasks_count_as_todos(talk, home):
    task = home / ".claude/tasks" / talk.session / "1.json"
    task.parent.mkdir(parents=True)
    task.write_text('{"subject": "Write docs", "status": "pending"}')
    assert "no gate" in talk.says("ralph: go")["systemMessage"]
    assert "Write docs" in talk.stop()["reason"]
    task.write_text('{"subject": "Write docs", "status": "completed"}')
    assert "unchecked" in talk.stop()["systemMessage"]


@pytest.mark.parametrize("said", ["I tried.\nBLOCKED: needs a device", "**Blocked:** needs a device"])
def test_blocked_ends_it_and_says_why(talk, project, said):
    configure(project, "false")
    talk.says("ralph: go")
    assert "needs a device" in talk.stop(said)["systemMessage"]
    assert talk.stop() == {}


def test_a_running_subagent_is_waited_for_and_a_server_is_not(talk):
    talk.says("ralph: go")
    todos(talk, docs="pending")
    assert talk.stop(background_tasks=[{"type": "subagent", "status": "running"}]) == {}
    assert "round 1" in talk.stop(background_tasks=[{"type": "shell", "status": "running"}])["reason"]


def test_a_slow_gate_holds_the_conversation_and_costs_no_round(talk, project, tmp_path):
    configure(project, f"while [ ! -e {tmp_path}/go ]; do sleep 0.02; done", "gate_wait = 0.05")
    talk.says("ralph: go")
    assert "still running" in talk.stop()["reason"]
    assert "round 0 of 10" in project.crew("status").stdout
    (tmp_path / "go").touch()
    assert "the gate passed" in until(lambda: talk.stop().get("systemMessage"))


def test_cancelling_releases_a_waiting_hook_and_ends_its_gate(talk, project, tmp_path, home):
    configure(project, f"touch {tmp_path}/started; sleep 600", "gate_wait = 200")
    talk.says("ralph: go")
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(talk.stop)
        until((tmp_path / "started").exists)
        assert project.json("cancel")["conversations"][0]["kind"] == "ralph"
        assert stopping.result() == {}
    until(lambda: not processes_under(home))
    assert modes.sessions() == []


@pytest.mark.parametrize("words", ["CancelCrew", "/crew:cancel"])
def test_the_user_cancels_from_the_conversation(talk, words):
    talk.says("ralph: go")
    todos(talk, docs="pending")
    assert "cancelled" in context(talk.says(words))
    assert talk.stop() == {}


def test_ultrawork_lasts_for_one_request(talk):
    assert "parallel" in context(talk.says("ulw: two things"))
    assert "ultrawork is on" in context(talk.send("SessionStart", source="compact"))
    assert talk.stop() == talk.send("SessionStart", source="compact") == {}


def test_damaged_state_is_reported(talk, project):
    talk.says("ralph: go")
    (modes.folder_of(talk.session) / "state.json").write_text('{"kind": "ral')
    assert "is damaged" in project.crew("status").stdout
    assert "is damaged" in talk.stop()["systemMessage"]
    assert talk.stop() == {}
