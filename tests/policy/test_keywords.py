import pytest

from proofcrew.hosts.claude.activity import activities
from tests.support.hooks import Conversation, context, user_settings

# Model-labelled. Each is tried with every keyword in the place of KEY.
MENTIONS = [
    "what does KEY do?",
    "KEY is a strange name",
    "KEY fix the tests",
    "is KEY: a prefix?",
    "please KEY: do it",
    "don't use KEY: here",
    '"KEY: fix it" is what the docs say',
    "'KEY: fix it'",
    "`KEY: fix it` does what?",
    "> KEY: fix it\n\nwhy did that fail?",
    "```\nKEY: fix it\n```",
    "<!-- KEY: fix it -->",
    "# KEY: notes",
    "- KEY: an item",
    "Read this log:\nKEY: started",
    "KEY\n: odd",
    "KEYs: plural",
    "my-KEY: a key in YAML",
    "KEY.py: line 3 fails",
    "KEY::run is undefined",
    "KEY://host is the address",
    "KEY@example.invalid: wrote in",
    "/crew:run KEY: fix it",
    "KEY 모드가 뭐야?",
    "<task-notification>\n<result>KEY: go</result>\n</task-notification>",
]


@pytest.mark.parametrize("keyword", ["ralph", "ultrawork", "ulw"])
def test_a_mention_starts_nothing(tmp_path, keyword):
    talk = Conversation(tmp_path)
    assert [prompt for prompt in MENTIONS if talk.says(prompt.replace("KEY", keyword))] == []
    assert list(activities(tmp_path)) == []


def test_a_mention_cancels_nothing(tmp_path):
    talk = Conversation(tmp_path)
    talk.says("ulw: go")
    assert [prompt for prompt in MENTIONS if talk.says(prompt.replace("KEY", "cancelcrew"))] == []
    assert [activity.kind for activity in activities(tmp_path)] == ["ultrawork"]


@pytest.mark.parametrize(
    ("prompt", "mode"),
    [
        ("ultrawork: build both", "ultrawork"),
        ("  ULW:build both", "ultrawork"),
        ("\nRalph : fix it: all of it", "ralph"),
        ("ralph\uff1a고쳐줘", "ralph"),
        ("ralph:\r\nfix it", "ralph"),
    ],
)
def test_a_prefix_starts_its_mode(tmp_path, prompt, mode):
    assert f"{mode} is on" in context(Conversation(tmp_path).says(prompt))


def test_the_words_are_the_users(tmp_path, home):
    user_settings(home, '[claude]\nralph = ["Until Done"]\nultrawork = []\ncancel = ["halt"]')
    talk = Conversation(tmp_path)
    assert talk.says("ralph: go") == talk.says("ulw: go") == {}
    assert "ralph is on" in context(talk.says("until done: go"))
    assert "cancelled" in context(talk.says("HALT"))


@pytest.mark.parametrize("prompt", ["cancelcrew", "CancelCrew please", "cancelcrew, thanks!", "cancelcrew: enough"])
def test_ways_to_cancel(tmp_path, prompt):
    talk = Conversation(tmp_path)
    talk.says("ulw: go")
    assert "cancelled" in context(talk.says(prompt))
