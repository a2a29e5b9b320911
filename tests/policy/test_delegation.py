import pytest

from tests.support.hooks import Conversation, context, denial, user_settings

EDITS = [
    "echo 'x = 1' > src/app.py",
    "cd src && cat >> app.py <<'EOF'\nx = 1\nEOF",
    "sed -i s/a/b/ src/app.ts",
    "echo x | tee main.go",
    "cp /tmp/new.rs src/lib.rs",
    "python3 - <<'EOF'\nopen('src/app.py', 'w').write('')\nEOF",
    "git apply <<'EOF'\n--- a/app.py\n+++ b/app.py\nEOF",
    "rm src/app.py",
    "git mv old.py new.py",
    "find src -name '*.py' -exec sed -i s/a/b/ {} +",
    "find src -name '*.py' | xargs sed -i s/a/b/",
]
OTHERS = ["pytest tests/test_app.py > out.log", "sed -n 1p app.py", "echo x > /tmp/try.py", "echo app.py >> notes.md"]
OTHERS += ["git rm --cached app.py", "find . -name '*.py' | xargs wc > sizes.txt"]


@pytest.fixture
def talk(project):
    return Conversation(project.root)


def test_it_warns_once_in_each_conversation(talk):
    assert talk.write("README.md") == talk.write("src/app.py", agent_id="a1") == {}
    warned = talk.write("src/app.py")
    assert "delegate" in context(warned)
    assert "permissionDecision" not in warned["hookSpecificOutput"]
    assert talk.write("src/other.py") == talk.shell(EDITS[0]) == {}
    assert "delegate" in context(Conversation(talk.folder, "another").shell(EDITS[0]))


def test_strict_denies_the_main_thread_alone(talk, project):
    project.write({".crew/config.toml": '[claude]\ndelegation = "strict"'})
    assert denial(talk.write("src/app.py", "Edit", agent_type="started-with-agent"))
    assert [command for command in EDITS + OTHERS if denial(talk.shell(command))] == EDITS
    assert [command for command in EDITS if talk.shell(command, agent_id="a1")] == []
    assert talk.write("docs/guide.md") == talk.write(".claude/hooks/mine.py") == {}


def test_a_link_to_the_project_is_the_project(talk, home):
    user_settings(home, '[claude]\ndelegation = "strict"')
    (home / "link").symlink_to(talk.folder)
    assert "may not edit app.py" in denial(talk.write(home / "link/app.py"))
    assert "may not edit app.py" in denial(Conversation(home / "link").write(talk.folder / "app.py"))


@pytest.mark.parametrize("settings", ['delegation = "off"', 'delegation = "strict"\nmode = "integrated"'])
def test_it_can_be_off_or_yield(talk, home, settings):
    user_settings(home, f"[claude]\n{settings}")
    assert talk.write("src/app.py") == talk.shell(EDITS[0]) == {}


def test_workers_are_left_alone(talk, monkeypatch):
    monkeypatch.setenv("CREW_CLAUDE_DELEGATION", "strict")
    assert denial(talk.write("src/app.py"))
    monkeypatch.setenv("CREW_RUN", "some-run")
    assert talk.write("src/app.py") == talk.says("ralph: go") == {}
