"""Each CLI's ways of failing, replayed by a fake executable from streams written here."""

import json
import random
import sys
import time

import pytest

from proofcrew.model.agents import Usage
from proofcrew.model.settings import BackendSettings, Settings, Timeouts
from proofcrew.process import watch
from tests.support.calls import READER

BAIT = "Error 401: Invalid API key. You've hit your usage limit. Loop detected."


def fake(desk, name, *events, then="exit 0", **settings):
    (desk.root / "events").write_text("".join(f"{e if isinstance(e, str) else json.dumps(e)}\n" for e in events))
    script = f'printf "%s\\n" "$@" > ../argv; cat > ../stdin; cat ../events; {then}'
    return Settings(name, backends={name: BackendSettings(["sh", "-c", script, name])}, **settings)


def said(text, **fields):
    return {"type": "assistant", "session_id": "s", "message": {"content": [{"type": "text", "text": text}]}, **fields}


def result(**fields):
    return {"type": "result", "subtype": "success", "is_error": False, "terminal_reason": "completed", **fields}


def api_error(code, status=None, **fields):
    failed = {"is_error": True, "terminal_reason": "api_error", "api_error_status": status, "result": "API Error"}
    return [said("API Error", error=code), result(**failed | fields)]


def codex_says(text):
    return {"type": "item.completed", "item": {"type": "agent_message", "text": text}}


def codex_fails(message):
    return [{"type": "error", "message": message}, {"type": "turn.failed", "error": {"message": message}}]


def gemini_says(text):
    return {"type": "message", "role": "assistant", "content": text, "delta": True}


def gemini_ends(status, message=""):
    return {"type": "result", "status": status, **({"error": {"message": message}} if message else {})}


def step(reason, **part):
    return {"type": "step_finish", "sessionID": "ses_1", "part": {"reason": reason, **part}}


def opencode_fails(status, message="No.", **data):
    return {"type": "error", "error": {"name": "APIError", "data": {"message": message, "statusCode": status, **data}}}


def claw_fails(message, status="error"):
    return json.dumps({"ok": False, "status": status, "error": {"kind": "exception", "message": message}}, indent=2)


FAULTS = [
    ("claude", api_error("authentication_failed", 401), 1, "login"),
    ("claude", api_error("rate_limit", 429), 1, "rate_limit"),
    ("claude", api_error("billing_error", 400), 1, "quota"),
    ("claude", api_error("server_error", 529), 1, "overload"),
    ("claude", api_error("model_not_found", 404), 1, "model"),
    ("claude", api_error("invalid_request", 400, terminal_reason="prompt_too_long"), 1, "context"),
    ("claude", api_error("max_output_tokens"), 1, "crash"),
    ("claude", [said(BAIT), result(is_error=True, terminal_reason="aborted_tools", result=BAIT)], 0, "crash"),
    ("claude", [result(terminal_reason=None)], 0, "crash"),  # a hook rejected the prompt
    ("claude", [result(is_error=True, subtype="error_max_structured_output_retries")], 1, "invalid"),
    ("claude", [said(BAIT)], 0, "crash"),
    ("codex", codex_fails("unexpected status 401 Unauthorized: no"), 1, "login"),
    ("codex", codex_fails("exceeded retry limit, last status: 429 Too Many Requests"), 1, "rate_limit"),
    ("codex", codex_fails("Quota exceeded. Check your plan."), 1, "quota"),
    ("codex", codex_fails("We are experiencing high demand"), 1, "overload"),
    ("codex", codex_fails("stream disconnected before completion"), 1, "overload"),
    ("codex", codex_fails("The model `x` does not exist"), 1, "model"),
    ("codex", [codex_says(BAIT)], 0, "crash"),
    ("gemini", [gemini_ends("error", "[API Error: No.]")], 145, "login"),
    ("gemini", [gemini_ends("error", "[API Error: API key not valid.]")], 144, "login"),
    ("gemini", [gemini_ends("error", "[API Error: Internal error.]")], 244, "overload"),
    (
        "gemini",
        [gemini_ends("error", "[API Error: No.]\nTo increase limits, request a quota increase")],
        173,
        "rate_limit",
    ),
    ("gemini", [gemini_ends("error", "You have exhausted your daily quota on this model.")], 173, "quota"),
    ("gemini", [{"type": "error", "message": "Model stream ended early."}, gemini_ends("error")], 0, "overload"),
    ("gemini", [{"type": "error", "message": "Loop detected, stopping"}, gemini_ends("success")], 0, "crash"),
    ("gemini", [gemini_ends("error", "Reached max session turns")], 53, "crash"),
    ("gemini", [], 41, "login"),
    ("opencode", [opencode_fails(401)], 1, "login"),
    ("opencode", [opencode_fails(404)], 1, "model"),
    ("opencode", [opencode_fails(500)], 1, "overload"),
    ("opencode", [step("tool-calls")], 0, "crash"),  # a permission was rejected
    ("opencode", [step("length")], 0, "crash"),
    ("opencode", [step("unknown")] * 5, 0, "overload"),
    ("opencode", [], 0, "crash"),
    ("openclaw", [claw_fails("Authentication failed (provider returned HTTP 401)")], 1, "login"),
    ("openclaw", [claw_fails("temporarily disabled after a provider auth/billing failure")], 1, "login"),
    ("openclaw", [claw_fails("API rate limit reached")], 1, "rate_limit"),
    ("openclaw", [claw_fails("Request timed out", "timeout")], 2, "stall"),
    ("openclaw", ["node:sqlite is unavailable"], 1, "crash"),
]


@pytest.mark.parametrize(("name", "events", "code", "kind"), FAULTS)
def test_faults_are_classed_from_the_clis_own_events(desk, name, events, code, kind):
    fault = desk.ask(fake(desk, name, *events, then=f"exit {code}"), result="Work").fault
    assert fault.kind == kind
    assert fault.message.startswith(f"{name}: ")
    assert "\n" not in fault.message


ANSWERS = {
    "claude": ["a warning", {"type": "system", "subtype": "api_retry", "error": "rate_limit"}, result(result=BAIT)],
    "codex": [{"type": "error", "message": "429"}, codex_says("First"), codex_says(BAIT), {"type": "turn.completed"}],
    "gemini": [
        *(gemini_says("First"), {"type": "tool_use", "tool_name": "glob"}),
        *(gemini_says(BAIT[:9]), gemini_says(BAIT[9:]), gemini_ends("success")),
    ],
    "opencode": [
        *({"type": "text", "part": {"text": "First"}}, step("tool-calls"), {"type": "step_start"}),
        *({"type": "text", "part": {"text": BAIT}}, step("stop")),
    ],
    "openclaw": [{"ok": True, "status": "ok", "final": BAIT}],
}


@pytest.mark.parametrize("name", ANSWERS)
def test_the_answer_is_the_last_message_whatever_it_says(desk, name):
    reply = desk.ask(fake(desk, name, *ANSWERS[name]))
    assert (reply.fault, reply.text, reply.usage.cost_usd) == (None, BAIT, None)


@pytest.mark.parametrize("name", ANSWERS)
def test_no_permission_is_bypassed_outside_the_sandbox(desk, name):
    desk.ask(fake(desk, name, *ANSWERS[name]), model="--yolo")
    arguments = (desk.root / "argv").read_text().replace("--model=--yolo", "").replace(str(desk.root), "")
    assert not [word for word in ("yolo", "danger", "bypass", "--auto") if word in arguments]


def test_a_result_is_kept_when_the_cli_lingers_after_it(desk, monkeypatch):
    monkeypatch.setattr(watch, "LINGER", 0.1)
    assert desk.ask(fake(desk, "claude", result(result="Done."), then="sleep 600 & sleep 600")).text == "Done."


def test_an_overlong_line_is_passed_over_and_keys_are_redacted(desk):
    settings = fake(desk, "claude", said("x" * 20_000_000), result(result="It is sk-0123456789."))
    assert desk.ask(settings, env={"ANTHROPIC_API_KEY": "sk-0123456789"}).text == "It is [ANTHROPIC_API_KEY]."


def test_claudes_usage_is_this_launchs_share_and_a_guessed_price_is_unknown(desk):
    spent = {"inputTokens": 1, "cacheReadInputTokens": 20, "cacheCreationInputTokens": 300, "outputTokens": 4}
    for basis, cost in (("list", 0.5), ("unknown", None)):
        share = {"m": spent | {"costUSD": 0.5, "costBasis": basis}}
        settings = fake(desk, "claude", result(total_cost_usd=9, model_usage_since_last_result=share))
        assert desk.ask(settings).usage == Usage(321, 20, 4, cost)


def test_reasoning_counts_as_output(desk):
    stats = {"stats": {"total_tokens": 150, "input_tokens": 100, "output_tokens": 30, "cached": 40}}
    assert desk.ask(fake(desk, "gemini", gemini_ends("success") | stats)).usage == Usage(100, 40, 50)
    tokens = {"input": 60, "output": 30, "reasoning": 20, "cache": {"read": 40}}
    steps = [step(reason, tokens=tokens, cost=0.25) for reason in ("tool-calls", "stop")]
    assert desk.ask(fake(desk, "opencode", *steps)).usage == Usage(200, 80, 100, 0.5)


def test_reset_times(desk):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1234}}
    assert desk.ask(fake(desk, "claude", limit, *api_error("rate_limit", 429))).fault.resets_at == 1234
    fault = desk.ask(fake(desk, "opencode", opencode_fails(429, responseHeaders={"retry-after": "900"}))).fault
    assert fault.resets_at == pytest.approx(time.time() + 900, abs=300)


def test_text_in_place_of_claudes_structured_result_is_sent_back(desk):
    reply = desk.ask(fake(desk, "claude", said("Fine."), result(result="Fine.")), role=READER, result="PlanReview")
    assert reply.fault.kind == "invalid"
    assert "--resume=s\n" in (desk.root / "argv").read_text()


def test_nulls_of_the_strict_schema_become_defaults(desk):
    answer = (
        '{"verdict": "approved", "premortem": "", "findings": [{"priority": "P3", "problem": "p", "remedy": null}]}'
    )
    reply = desk.ask(fake(desk, "codex", codex_says(answer), {"type": "turn.completed"}), result="PlanReview")
    assert reply.data["findings"][0]["remedy"] == ""


@pytest.mark.parametrize(("name", "conversation"), [("codex", "words"), ("opencode", "ses_1-0"), ("openclaw", "a")])
def test_a_conversation_that_would_be_mishandled_is_refused(desk, name, conversation):
    assert desk.ask(fake(desk, name, *ANSWERS[name]), conversation=conversation).fault.kind == "crash"
    assert not (desk.root / "argv").exists()


def test_unreadable_claude_settings_stop_the_call_since_they_may_deny_something(desk, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_bytes(b'\xef\xbb\xbf{"env": {"A": "//"}, // why\r\n}')
    assert desk.ask(fake(desk, "claude", result())).fault is None
    (home / ".claude/settings.json").write_text('{"permissions": ')
    assert desk.ask(fake(desk, "claude", result())).fault.message.endswith("correct that file")


def agent(script, **settings):
    return Settings("a", backends={"a": BackendSettings([sys.executable, "-c", script], kind="acp")}, **settings)


def test_an_acp_agent_that_dies_or_goes_silent(desk):
    assert desk.ask(agent("exit('boom')")).fault.message == "a: it hung up: boom"
    assert desk.ask(agent("import time; time.sleep(60)", timeouts=Timeouts(idle=0.2))).fault.kind == "stall"


FLOODING_AGENT = """
import json, sys
def send(**message): print(json.dumps(message), flush=True)
def say(text): send(method="session/update", params={"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}})
for request in map(json.loads, sys.stdin):
    if request["method"] == "session/prompt":
        for text in ("x" * 20_000_000, *["y" * 100_000] * 100, "end"): say(text)
    send(id=request["id"], result={"sessionId": "s", "stopReason": "end_turn"})
"""  # noqa: E501


def test_only_the_end_of_an_acp_agents_flood_is_kept(desk):
    text = desk.ask(agent(FLOODING_AGENT)).text
    assert (len(text), text[-4:]) == (watch.TAIL, "yend")


def test_a_missing_acp_extra_names_its_install_line(desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "acp", None)
    fault = desk.ask(agent("")).fault
    assert (fault.kind, "pip install 'proofcrew[acp]'" in fault.message) == ("missing", True)


def damaged(value, chance):
    if chance.random() < 0.1:
        return chance.choice([None, [], {}, "", "x", -1, 1e308, 10**30, True, [None], [{}], "a\0"])
    if isinstance(value, dict):
        return {key: item if key == "type" else damaged(item, chance) for key, item in value.items()}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


def test_no_damage_to_a_failing_stream_makes_it_an_answer(desk):
    chance = random.Random(1)
    for name, events, *_ in chance.choices(FAULTS, k=60):
        assert desk.ask(fake(desk, name, *(damaged(event, chance) for event in events), then="exit 1")).fault
