"""The orchestrator prompt, and working beside oh-my-claudecode."""

import itertools

import pytest

from proofcrew.hosts.claude import orchestrator
from proofcrew.model.errors import CrewError
from proofcrew.model.host_settings import ClaudeSettings
from proofcrew.model.roles import Role
from tests.support.hooks import Conversation, context

WITH_OMC = b'{\r\n "enabledPlugins": {"oh-my-claudecode@omc" : true, "other@x": true}\r\n}'


@pytest.fixture
def prompt(project):
    agent = "---\nname: {}\ndescription: LONG DESCRIPTION\n---\n"
    project.write({f".claude/agents/{name}.md": agent.format(name) for name in ("backend-dev", "code-reviewer")})
    return (project.root / ".claude/crew.md").read_text


@pytest.fixture
def global_settings(home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_bytes(WITH_OMC)
    return home / ".claude/settings.json"


def test_it_names_categories_and_gaps_and_defers(crew, prompt, project):
    project.write({".crew/config.toml": '[claude.agents]\nBackend-Dev = "docs"'})
    assert crew("init")["agents"] == 2
    assert "review (code-reviewer); docs (backend-dev)" in prompt()
    assert "no agent covers design, build, test," in prompt()
    assert "CLAUDE.md come before" in prompt()
    assert "LONG DESCRIPTION" not in prompt()


def test_the_more_claude_md_says_the_shorter_it_is(crew, prompt, project):
    sizes = []
    for level in ("full", "LOW", "medium", "high"):
        crew("init", "--maturity", level)
        sizes.append(len(prompt()))
    assert sizes == sorted(set(sizes), reverse=True)
    assert crew("refresh")["maturity"] == "high"
    assert crew("refresh", "--maturity", "auto", "--output", "inline")["maturity"] == "low"
    assert crew("refresh")["maturity"] == "low"  # our own words do not count
    project.write({"CLAUDE.md": "Workflow: delegate to subagents, backend-dev -> code-reviewer."})
    assert crew("refresh")["maturity"] == "high"


def test_its_size_is_bounded():
    words = ["architect", "dev", "test", "review", "security", "debug", "docs", "research"]
    agents = [Role(f"{word}-{number:030}", "") for word in words for number in range(25)]
    for mode, some in itertools.product(["standalone", "omc-only", "integrated"], [[], agents[:100], agents]):
        text = orchestrator.prompt(some, ClaudeSettings(mode=mode), "full", beside_omc=True, with_rules=True)
        assert len(text.encode()) <= orchestrator.LARGEST


def test_an_agents_name_cannot_import_a_file():
    agents = [Role("dev @~/.ssh/id_rsa", "")]
    assert "@" not in orchestrator.prompt(agents, ClaudeSettings(), "full", beside_omc=False, with_rules=True)


def test_switching_takes_effect_at_once(crew, prompt, project, global_settings):
    talk = Conversation(project.root)
    assert crew("init")["omc"]
    assert "never oh-my-claudecode's" in prompt()
    assert context(talk.says("ulw: go"))
    crew("switch", "integrated")
    assert "|build|backend-dev|\n|test|oh-my-claudecode:test-engineer|" in prompt()
    assert talk.says("ralph: go") == talk.write("app.py") == {}
    crew("switch", "omc-only")
    assert "backend-dev" in prompt()
    assert "oh-my-claudecode" not in prompt()
    assert talk.says("ralph: go") == {}
    crew("switch", "standalone")
    assert context(talk.says("ralph: go"))
    assert global_settings.read_bytes() == WITH_OMC


def test_disabling_asks_first_and_can_be_undone(crew, global_settings, snapshot):
    before = snapshot()
    for reply in ("", "n\n"):
        with pytest.raises(CrewError, match="nothing was changed"):
            crew("omc", "disable", stdin=reply)
    assert snapshot() == before
    crew("omc", "disable", stdin="y\n")
    assert global_settings.read_bytes() == WITH_OMC.replace(b" : true", b" : false")
    crew("omc", "disable", "--yes")
    crew("omc", "enable", "--yes")
    assert snapshot() == before
