"""The slash commands that ship, typed into the real Claude Code. The scripted model runs what each one asks for."""

import pytest

from proofcrew.scripted.script import Say, Shell, steps
from tests.hosts.test_claude_code import claude
from tests.support.clis import real_clis

pytestmark = pytest.mark.contract


@pytest.fixture
def types(bench, home):
    """Gives the model's last request."""
    bench.project.json("init")
    bench.project.commit({"pyproject.toml": '[project]\nname = "w"\nversion = "1.0.0"\n'})
    with real_clis(home, claude=steps(Say("Hello."))) as clis:

        def run(prompt, *commands):
            clis.servers["claude"].script = steps(*map(Shell, commands), Say("Done."))
            claude(bench.project, clis, prompt)
            return clis.requests("claude")[-1]

        yield run


def test_pr(bench, remote, types):
    result = bench.quick()
    heard = types(f"/crew:pr {result['run']}", f"crew pr {result['run']}")
    assert "crew pr" in heard.text and f"arguments: {result['run']}" in heard.text
    assert remote.git("rev-parse", result["branch"]) == result["commit"]


def test_a_loop_outlives_the_conversation_and_the_next_is_told(bench, types):
    bench.fake.script(scout="""echo '{"status": "done"}'""")
    heard = types("/crew:loop 1h read `app.log`", "crew loop 1h --detach - <<'EOF'\nread `app.log`\nEOF")
    assert "--detach" in heard.text and "1h read `app.log`" in heard.text
    state = bench.project.json("loop", "status")
    assert (state["task"], state["alive"]) == ("read `app.log`", True)
    assert "Loop 'default' is active" in types("/crew loop cancel", "crew loop cancel").text
    assert bench.project.json("loop", "status")["status"] == "cancelled"


def test_a_release_goes_out_only_on_the_users_own_yes(remote, types):
    heard = types("/crew:release minor", "crew release minor --dry-run", "crew release minor --yes")
    assert "--dry-run" in heard.text and "1.0.0 to 1.1.0" in heard.results[0]
    assert "Only the user" in heard.results[1] and remote.git("tag") == ""
    types("/crew:release minor --yes", "crew release minor --yes")
    assert remote.git("tag") == "v1.1.0"


def test_feedback(bench, types):
    bench.configure(top='feedback_url = "https://example.invalid/acme/crew"')
    heard = types("/crew:feedback it's slow", "crew feedback - <<'EOF'\nit's slow\nEOF", "crew feedback slow --yes")
    assert "crew feedback" in heard.text and "issues/new?title=it%27s+slow" in heard.results[0]
    assert "Only the user" in heard.results[1]


def test_setup(types):
    heard = types("/crew:setup terse", "crew doctor", "crew refresh && echo REFRESHED")
    assert "arguments: terse" in heard.text and "crew/profile.md" in heard.text
    assert "checks" in heard.results[0] and "REFRESHED" in heard.results[1]
