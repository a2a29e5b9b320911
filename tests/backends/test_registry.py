import subprocess
import sys

import pytest

from proofcrew.backends.registry import login_problem, offers
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import BackendSettings, Route, Settings

PLUGIN = """
from proofcrew.backends.command import logged_out, state
from proofcrew.backends.contract import Traits
from proofcrew.model.agents import Reply

TRAITS = Traits(program=("true",), vendor="acme")

async def take(turn):
    return Reply(turn.prompt.upper())
"""


def test_built_ins_come_first_and_use_aliases():
    found = offers(Settings(backends={"mine": BackendSettings(["sh"]), "codex": BackendSettings(["true"])}))
    assert list(found) == ["claude", "codex", "gemini", "opencode", "openclaw", "mine"]
    assert [(offer.kind, offer.vendor) for offer in found.values() if offer.installed] == [
        ("codex", "openai"),
        ("command", "mine"),
    ]
    assert found["claude"].defaults["deep"] == Route("claude", "sonnet", "high")
    assert set(found["mine"].defaults.values()) == {Route("mine")}
    assert not [route for o in found.values() for route in o.defaults.values() if any(map(str.isdigit, route.model))]


@pytest.mark.parametrize(
    ("own", "remedy"),
    [
        (BackendSettings(), r"add command = .* to \[backends.mine\]"),
        (BackendSettings(kind="acp"), "add command"),
        (BackendSettings(["x"], kind="codx"), "did you mean 'codex'"),
    ],
)
def test_a_misconfigured_backend(own, remedy):
    with pytest.raises(CrewError, match=remedy):
        offers(Settings(backends={"mine": own}))


def test_offers_load_nothing_slow():
    script = "from proofcrew.backends.registry import *; import sys; offers(Settings('codex')); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"importlib.metadata", "pydantic", "acp", "psutil"}.intersection(loaded)


def test_a_third_party_plugs_in_through_an_entry_point(tmp_path, monkeypatch, desk):
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info/entry_points.txt").write_text("[proofcrew.backends]\nacme = acme_backend\n")
    (tmp_path / "acme_backend.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    assert offers(Settings(allow=["acme"]))["acme"].vendor == "acme"
    assert desk.ask(Settings("acme")).text.endswith("DO IT.")


@pytest.mark.skipif(sys.platform == "darwin", reason="the login may be in the keychain")
@pytest.mark.parametrize(
    ("name", "where", "value"),
    [
        ("claude", "ANTHROPIC_API_KEY", "dummy"),
        ("claude", "CLAUDE_CODE_OAUTH_TOKEN", "dummy"),
        ("claude", "CLAUDE_CODE_USE_BEDROCK", "1"),
        ("claude", ".claude/.credentials.json", "{}"),
        ("claude", ".claude/settings.json", '{"apiKeyHelper": "x"}'),
        ("claude", ".claude/settings.local.json", '{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}'),
        ("claude", ".claude.json", '{"primaryApiKey": "dummy"}'),
        ("codex", "CODEX_API_KEY", "dummy"),
        ("codex", ".codex/auth.json", "{}"),
        ("codex", ".codex/config.toml", 'model_provider = "mine"'),
        ("gemini", "GEMINI_API_KEY", "dummy"),
        ("gemini", "GOOGLE_GENAI_USE_VERTEXAI", "true"),
        ("gemini", ".gemini/.env", "GEMINI_API_KEY=dummy"),
        ("gemini", ".gemini/settings.json", '{"security": {"auth": {"selectedType": "oauth-personal"}}}'),
    ],
)
def test_any_sign_of_a_login_is_believed(name, where, value, home, monkeypatch):
    monkeypatch.chdir(home)
    assert login_problem(name, Settings()).startswith(f"{name} has no login; run `{name}")
    if where.isupper():
        monkeypatch.setenv(where, value)
    else:
        (home / where).parent.mkdir(exist_ok=True)
        (home / where).write_text(value)
    assert login_problem(name, Settings()) is None


def test_a_wrapper_or_a_command_is_never_refused():
    settings = Settings(backends={"claude": BackendSettings(["wrapper"]), "mine": BackendSettings(["sh"])})
    assert [login_problem(name, settings) for name in ("claude", "mine", "opencode")] == [None] * 3
