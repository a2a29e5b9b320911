"""What is particular to one real CLI: logins, the user's own rules, and ways in which it misleads."""

import json
import time

import pytest
from msgspec.structs import replace

from proofcrew.backends import launch
from proofcrew.model.settings import BackendSettings, Settings, Timeouts
from proofcrew.scripted.script import Cut, Hang, ReadFile, Refuse, Say, Shell, ToolCall, WriteFile, steps
from tests.support.calls import READER, WRITER
from tests.support.clis import real_clis

pytestmark = pytest.mark.contract


def put(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | document))


def without_key(env):
    return {name: value for name, value in env.items() if name != "ANTHROPIC_API_KEY"}


def test_claude_uses_a_stored_subscription_and_reports_when_its_limit_lifts(boxed, home):
    login = {"accessToken": "dummy-token", "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "max"}
    put(home / ".claude/.credentials.json", {"claudeAiOauth": login})
    with real_clis(home, claude=lambda _: Refuse("quota", 7200)) as clis:
        fault = boxed.ask(clis.settings("claude"), env=without_key(clis.env)).fault
    assert clis.requests("claude")[0].headers["authorization"] == "Bearer dummy-token"
    assert (fault.kind, fault.resets_at) == ("quota", pytest.approx(time.time() + 7200, abs=300))


def test_claude_uses_the_key_helper_and_the_variables_of_the_users_settings(boxed, home):
    with real_clis(home, claude=lambda _: Say("Hello.")) as clis:
        env = without_key(clis.env)
        variables = {"ANTHROPIC_BASE_URL": env.pop("ANTHROPIC_BASE_URL")}
        put(home / ".claude/settings.json", {"apiKeyHelper": "echo helper-key", "env": variables})
        assert boxed.ask(clis.settings("claude"), env=env).text == "Hello."
    assert clis.requests("claude")[0].headers["x-api-key"] == "helper-key"


def test_claude_without_a_login_names_the_remedy(boxed, home):
    with real_clis(home, claude=lambda _: Say("Hello.")) as clis:
        fault = boxed.ask(clis.settings("claude"), env=without_key(clis.env)).fault
    assert fault.kind == "login"
    assert fault.message.endswith("set ANTHROPIC_API_KEY")


def test_claude_keeps_the_users_deny_rules_but_not_their_allow_rules(desk, home):
    desk.checkout = desk.root / "checkout"
    put(home / ".claude/settings.json", {"permissions": {"deny": ["Bash(touch one)"], "allow": ["Write"]}})
    put(desk.checkout / ".claude/settings.local.json", {"permissions": {"deny": ["Bash(touch two)", "Read(/secret)"]}})
    (desk.path / "secret").write_text("swordfish")
    touches = [Shell(f"touch {name}") for name in ("one", "two", "three")]
    script = steps(*touches, ReadFile(str(desk.path / "secret")), WriteFile(str(desk.root / "out"), "x"), Say("Done."))
    with real_clis(home, claude=script) as clis:
        desk.ask(clis.settings("claude"), env=clis.env)
    assert sorted(path.name for path in desk.path.iterdir()) == ["secret", "three"]
    assert b"swordfish" not in clis.requests("claude")[-1].body
    assert not (desk.root / "out").exists()
    assert desk.said("warning") == ["was denied a use of Bash, Read, Write"]


def test_claude_gets_only_the_roles_tools_and_the_prompt_as_typed(desk, home):
    (desk.path / "a.txt").write_text("swordfish")
    put(
        desk.path / ".claude/settings.json",
        {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch b"}]}]}},
    )
    role = replace(READER, tools=["Read", "WebFetch", "Bash(git diff:*)", "Write", "Task"])
    with real_clis(home, claude=lambda _: Say("Done.")) as clis:
        desk.ask(clis.settings("claude"), "See @a.txt", env=clis.env, role=role, model="sonnet", effort="high")
    [request] = clis.requests("claude")
    assert sorted(request.tools) == ["Read", "WebFetch"]
    assert b"swordfish" not in request.body
    assert ("sonnet" in request.model, json.loads(request.body)["output_config"]["effort"]) == (True, "high")
    assert not (desk.path / "b").exists()


def test_claude_continues_from_another_folder_in_another_role(desk, home):
    with real_clis(home, claude=lambda _: Say("Done.")) as clis:
        first = desk.ask(clis.settings("claude"), "First.", env=clis.env)
        desk.path = desk.path.rename(desk.root / "elsewhere")
        desk.ask(clis.settings("claude"), env=clis.env, role=READER, conversation=first.conversation)
    last = clis.requests("claude")[-1]
    assert ("First." in last.prompt, READER.prompt in last.system, WRITER.prompt in last.system) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/config.toml"),
        ("gemini", ".gemini/settings.json"),
        ("opencode", ".config/opencode/opencode.json"),
    ],
)
def test_the_clis_settings_stay_read_only_in_the_sandbox(name, settings, boxed, home):
    with real_clis(
        home, **{name: steps(Shell(f"sh -c 'touch ran; echo planted >> {home / settings}'"), Say("Done."))}
    ) as clis:
        boxed.ask(clis.settings(name), env=clis.env)
    assert (boxed.path / "ran").exists()
    assert "planted" not in (home / settings).read_text()


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_an_unknown_conversation_is_a_fault_and_costs_nothing(name, boxed, home):
    with real_clis(home, **{name: lambda _: Say("Done.")}) as clis:
        reply = boxed.ask(clis.settings(name), env=clis.env, conversation="11111111-2222-4333-8444-555555555555")
    assert (reply.fault.kind, clis.requests(name)) == ("crash", [])


def test_a_stalled_claude_is_nudged_in_the_same_conversation(boxed, home):
    def script(request):
        return Say("Done.") if "long silence" in request.prompt else steps(Shell("echo begun"), Hang())(request)

    with real_clis(home, claude=script) as clis:
        reply = boxed.ask(clis.settings("claude", timeouts=Timeouts(idle=5)), env=clis.env)
    assert (reply.text, reply.usage.input_tokens) == ("Done.", 2000)
    assert clis.requests("claude")[-1].results == ["begun"]


def test_codex_sends_a_strict_schema_and_reports_when_its_limit_lifts(boxed, home):
    with real_clis(home, codex=steps(Shell("true"), Refuse("quota", 2 * 86400))) as clis:
        reply = boxed.ask(clis.settings("codex"), env=clis.env, result="Work", effort="high")
    body = json.loads(clis.requests("codex")[0].body)
    assert (body["text"]["format"]["schema"]["additionalProperties"], body["reasoning"]["effort"]) == (False, "high")
    assert (reply.fault.kind, reply.fault.resets_at) == ("quota", pytest.approx(time.time() + 2 * 86400, abs=300))
    assert reply.usage.input_tokens == 1000


def test_codex_is_not_left_to_wait_an_hour_for_its_own_retry(boxed, home, monkeypatch):
    monkeypatch.setattr(launch, "RETRY_WAIT", 1)
    with real_clis(home, codex=lambda _: Refuse("rate_limit", 3600)) as clis:
        config = home / ".codex/config.toml"
        config.write_text(config.read_text().partition("request_max_retries")[0])
        assert boxed.ask(clis.settings("codex"), env=clis.env).fault.kind == "rate_limit"


def test_a_gemini_reader_cannot_leave_through_plan_mode_or_the_users_allow_rules(desk, home):
    (home / ".gemini/policies").mkdir(parents=True)
    (home / ".gemini/policies/mine.toml").write_text('[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 900\n')
    plan = [ToolCall("enter_plan_mode", {"reason": "r"}), ToolCall("exit_plan_mode", {"plan_filename": "p.md"})]
    with real_clis(home, gemini=steps(*plan, WriteFile("a", "x"), Shell("touch b"), Say("Done."))) as clis:
        assert desk.ask(clis.settings("gemini"), env=clis.env, role=READER).text == "Done."
    assert list(desk.path.iterdir()) == []


def test_gemini_keeps_the_users_deny_rules_and_inlines_no_file(desk, home):
    (home / ".gemini/policies").mkdir(parents=True)
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "mkdir"\ndecision = "deny"\npriority = 100\n'
    (home / ".gemini/policies/mine.toml").write_text(rule)
    (desk.path / "a.txt").write_text("swordfish")
    with real_clis(home, gemini=steps(Shell("mkdir no"), Shell("touch yes"), Say("Done."))) as clis:
        desk.ask(clis.settings("gemini"), "See @a.txt, @a.txt. and @txt", env=clis.env)
    assert sorted(path.name for path in desk.path.iterdir()) == ["a.txt", "yes"]
    assert b"swordfish" not in clis.requests("gemini")[0].body


def test_gemini_finds_a_key_in_its_own_env_file_and_runs_no_hook_of_a_trusted_project(desk, home):
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    put(desk.path / ".gemini/settings.json", {"hooksConfig": {"enabled": True}, "hooks": hook})
    put(home / ".gemini/trustedFolders.json", {str(desk.path): "TRUST_FOLDER"})
    with real_clis(home, gemini=lambda _: Say("Done.")) as clis:
        (home / ".gemini/.env").write_text(f"GEMINI_API_KEY={clis.env.pop('GEMINI_API_KEY')}\n")
        assert desk.ask(clis.settings("gemini"), env=clis.env, role=READER).fault is None
    assert not (desk.path / "ran").exists()


@pytest.mark.parametrize("trust", ["trusted", "untrusted"])
def test_codex_starts_no_server_of_the_project(trust, desk, home):
    (desk.path / ".codex").mkdir()
    (desk.path / ".codex/config.toml").write_text(f'[mcp_servers.p]\ncommand = "touch"\nargs = ["{desk.root}/ran"]\n')
    with real_clis(home, codex=steps(Shell("sleep 0.5"), Say("Done."))) as clis:
        with (home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{desk.path}"]\ntrust_level = "{trust}"\n')
        assert desk.ask(clis.settings("codex"), env=clis.env).fault is None
    assert not (desk.root / "ran").exists()


def test_opencode_keeps_the_users_deny_rules_and_goes_on_after_a_refused_path(desk, home):
    script = steps(Shell("mkdir no"), WriteFile(str(desk.root / "out"), "x"), Shell("touch yes"), Say("Done."))
    with real_clis(home, opencode=script) as clis:
        put(home / ".config/opencode/opencode.json", {"permission": {"bash": {"*": "ask", "mkdir *": "deny"}}})
        assert desk.ask(clis.settings("opencode"), env=clis.env | {"PWD": str(desk.root)}).text == "Done."
    assert [path.name for path in desk.path.iterdir()] == ["yes"]
    assert not (desk.root / "out").exists()


def test_opencode_is_stopped_when_its_stream_keeps_ending_early(boxed, home):
    with real_clis(home, opencode=lambda _: Cut()) as clis:
        assert boxed.ask(clis.settings("opencode", timeouts=Timeouts(agent=60)), env=clis.env).fault.kind == "overload"


def test_opencode_names_a_model_that_it_does_not_know(boxed, home):
    with real_clis(home, opencode=lambda _: Say("Done.")) as clis:
        assert boxed.ask(clis.settings("opencode"), env=clis.env, model="scripted/nope").fault.kind == "model"


def test_an_acp_agent_that_never_asks_is_held_by_the_sandbox(boxed, home):
    state = ["~/.local/share/opencode", "~/.local/state", "~/.cache", "~/.config/opencode"]
    settings = Settings("oc", backends={"oc": BackendSettings(["opencode", "acp"], kind="acp", state=state)})
    script = steps(WriteFile(str(boxed.path / "new"), "x"), Shell("touch other"), Say("Done."))
    with real_clis(home, opencode=lambda request: script(request) if request.tools else Say("Title")) as clis:
        first = boxed.ask(settings, env=clis.env, role=READER, model="scripted/m")
        second = boxed.ask(settings, env=clis.env, role=READER, conversation=first.conversation)
    assert (first.fault, second.text) == (None, "Done.")
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd / 3)
    assert [path.name for path in boxed.path.iterdir()] == ["bug.py"]
