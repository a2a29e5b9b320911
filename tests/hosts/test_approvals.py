from tests.support.hooks import Conversation, context, denial

REFUSED = [
    "crew approve",
    "cd . && /opt/bin/crew approve my-run --all",
    "python3 -m proofcrew approve",
    "uv run crew approve",
    "sh -c 'crew approve'",
    "crew check --approve 1a2b",
    "crew check --approve=1a2b",
    "crew run fix --yes",
    "crew run fix -y",
    "crew run fix --no-check",
    "crew run fix --may-change-tests tests/test_a.py",
    "CREW_KNOWN_FAILURES=test_a crew check",
    "export CREW_MAY_TOUCH=ci.yml; crew check",
    "crew resume --budget 50",
    "crew notes promote 3",
]
ORDINARY = [
    "crew run --budget 5 --detach - <<'EOF'\nmake crew approve --yes work\nEOF",
    "crew run 'add a --yes flag'",
    "crew answer 'I approve'",
    "crew reject --feedback smaller",
    "crew approve --help",
    "echo crew approve",
    "apt-get install --yes crew",
]


def test_the_model_cannot_approve(project):
    talk = Conversation(project.root)
    assert [command for command in REFUSED + ORDINARY if denial(talk.shell(command))] == REFUSED
    assert denial(talk.shell("crew approve", agent_id="a1"))
    assert denial(talk.send("PreToolUse", tool_name="CronCreate", tool_input={"prompt": "/crew:approve"}))
    assert not talk.send("PreToolUse", tool_name="CronCreate", tool_input={"prompt": "/crew:status"})


def test_it_may_pass_on_just_what_the_user_typed_until_their_next_prompt(project):
    talk = Conversation(project.root)
    talk.says("/crew:run fix the user's login --yes --may-change-tests tests/test_a.py")
    talk.says("<task-notification>/crew:run --no-check</task-notification>")
    assert not talk.shell("crew run -y --may-change-tests=tests/test_a.py 'fix'")
    assert denial(talk.shell("crew run --may-change-tests tests 'fix'"))
    assert denial(talk.shell("crew run --no-check 'fix'"))
    assert denial(Conversation(project.root, "another").shell("crew run --yes 'fix'"))
    talk.says("and never pass --yes")
    assert denial(talk.shell("crew run --yes 'fix'"))


def test_a_yes_for_one_thing_publishes_and_drops_nothing_else(project):
    talk = Conversation(project.root)
    commands = ["crew run fix --yes", "crew release major --yes", "crew gc --unlanded -y", "crew feedback hi --yes"]
    for typed, allowed in (("/crew:plan fix --yes", commands[0]), ("/crew release major -y", commands[1])):
        talk.says(typed)
        assert [command for command in commands if not denial(talk.shell(command))] == [allowed]


def test_the_user_approves_from_the_conversation(bench):
    talk = Conversation(bench.project.root, as_process=True)
    assert "nothing was approved" in talk.says("/crew:approve")["systemMessage"]
    run = bench.project.json("run", "Add one", "--recipe", "fix", "--skip", "verify", exits=3)["run"]
    assert f"Run {run} ('Add one') is waiting" in context(talk.send("SessionStart", source="startup"))
    said = context(talk.says(f"/crew approve {run}"))
    assert "approval is recorded" in said
    assert "crew wait RUN" in said
    assert bench.project.json("wait")["status"] == "verified"
