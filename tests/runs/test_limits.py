"""Routing in a run: limits, escalation, budgets and keys."""

import time

import pytest

from tests.support.fake import WRITE, Fake, reply, until

LADDER = '[categories]\nstandard = [{model = "small"}, {model = "spare"}]\nultrabrain = [{model = "large"}]\n'


def error(kind, **more):
    return reply(error={"kind": kind, "message": f"a {kind} error", **more})


def costing(dollars):
    return f"{WRITE}; {reply(status='done', usage={'input_tokens': 90, 'output_tokens': 10, 'cost_usd': dollars})}"


def models(bench):
    return [call.model for call in bench.fake.calls()]


def test_a_quota_moves_the_task_on_without_spending_an_attempt(bench, tmp_path):
    second = Fake(tmp_path / "second", executor=f"test -f begun && {WRITE}")
    bench.configure(top='allow = ["second"]\nattempts = 1', tables=second.settings("second"))
    bench.fake.script(executor=f"touch begun; {error('quota')}")
    result = bench.quick(*bench.plan("a", "b:a"))
    assert [task["attempts"] for task in result["tasks"]] == [1, 1]
    assert (len(bench.fake.calls()), len(second.calls())) == (1, 2)
    assert "moving to second" in bench.log()


def test_a_backend_that_is_only_there_never_gets_the_code(bench, tmp_path):
    second = Fake(tmp_path / "second")
    bench.configure(tables=second.settings("second"))
    bench.fake.script(executor=error("quota"))
    assert bench.quick(exits=3)["questions"][0]["kind"] == "limit"
    assert second.calls() == []
    bench.fake.script()
    assert bench.project.json("resume")["tasks"][0]["attempts"] == 1


def test_a_limit_with_a_reset_is_waited_out_on_the_pinned_model(bench):
    bench.configure(tables=LADDER)
    reset = time.time() + 1
    bench.fake.script(
        executor=f"[ -e $HERE/once ] && {WRITE} && exit; touch $HERE/once; {error('rate_limit', resets_at=reset)}"
    )
    result = bench.quick("Do it", "--model", "pinned")
    assert (models(bench), result["tasks"][0]["attempts"]) == (["pinned", "pinned"], 1)
    assert result["calls"][1]["started"] >= reset


def test_cancel_works_during_the_wait(bench):
    bench.fake.script(executor=error("quota", resets_at=time.time() + 3600))
    bench.quick("Do it", "--detach")
    until(lambda: "trying again" in bench.log())
    assert bench.project.json("cancel")["status"] == "cancelled"


def test_no_login_fails_at_once(bench):
    bench.fake.script(executor=error("login"))
    assert "login error" in bench.quick(exits=1)["reason"]
    assert len(bench.fake.calls()) == 1


@pytest.mark.parametrize(("excluded", "third"), [("[]", "large"), ('["lar*"]', "small")])
def test_the_third_attempt_gets_a_stronger_model_unless_excluded(bench, excluded, third):
    bench.configure("false", f"exclude = {excluded}", LADDER)
    bench.quick(exits=1)
    assert models(bench) == ["small", "small", third]


def test_costs_add_up_by_call_task_and_run(bench):
    bench.configure("grep -q 'a 2' a.txt || test ! -f a.txt")
    bench.fake.script(executor=costing(0.25), c=WRITE)
    result = bench.quick(*bench.plan("a", "b", "c"))
    assert [(task["cost_usd"], task["tokens"]) for task in result["tasks"]] == [(0.5, 200), (0.25, 100), (None, 0)]
    assert (result["cost_usd"], result["tokens"], result["unpriced_calls"]) == (0.75, 300, 1)
    assert "$0.75 and 1 call unpriced" in bench.project.crew("show").stdout


@pytest.mark.parametrize(("flag", "first", "second"), [("--budget", "2", "20"), ("--token-budget", "200", "2000")])
def test_a_budget_stops_the_run_with_a_bounded_overshoot(bench, flag, first, second):
    bench.fake.script(executor=costing(1))
    result = bench.quick(*bench.plan(*"abcdefgh"), "--jobs", "3", flag, first, exits=3)
    assert 2 <= result["cost_usd"] <= 4
    assert "over)" in result["reason"]
    assert bench.project.json("resume", exits=3)["cost_usd"] == result["cost_usd"]
    assert bench.project.json("resume", flag, second)["cost_usd"] == 8


def test_keys_reach_agents_but_not_checks_the_journal_or_logs(bench):
    key, own = "dummy-model-key-0123456789", "dummy-own-key-0123456789"
    bench.configure('test -z "$OPENAI_API_KEY"', tables=f'env = {{MY_API_KEY = "{own}"}}\n')
    bench.fake.script(
        executor=f'test -n "$OPENAI_API_KEY" -a -n "$MY_API_KEY" && {WRITE}; echo $OPENAI_API_KEY $MY_API_KEY'
    )
    bench.project.json("run", "--recipe", "quick", f"Use {key}", env={"OPENAI_API_KEY": key})
    stored = b"".join(path.read_bytes() for path in (bench.project.root / ".git/crew").rglob("*") if path.is_file())
    assert b"[OPENAI_API_KEY]" in stored
    assert key.encode() not in stored
    assert own.encode() not in stored


def test_pass_env_gives_a_check_a_key(bench):
    bench.configure('test -n "$OPENAI_API_KEY"', 'pass_env = ["OPENAI_API_KEY"]')
    assert bench.project.json("run", "--recipe", "quick", "x", env={"OPENAI_API_KEY": "dummy"})["status"] == "verified"


def test_ask_gives_one_answer_and_only_a_writer_changes_the_folder(bench, tmp_path):
    folder = tmp_path / "plain folder"
    folder.mkdir()
    (folder / "note.txt").write_text("AS-IT-IS\n")
    bench.configure(tables=LADDER)
    bench.fake.script(explore="cat note.txt", executor=f"[ $CREW_MODEL = small ] && {error('quota')} || touch made")
    assert bench.project.crew("ask", "--agent", "explore", "-", str(folder), stdin="Where?").stdout == "AS-IT-IS\n"
    assert bench.project.json("ask", "--agent", "develop", "Make it", str(folder))["model"] == "spare"
    assert (folder / "made").exists()
    bench.fake.script(explore="exit 9")
    assert bench.project.crew("ask", "--agent", "explore", "Where?").returncode == 1


def test_blanking_keys_never_changes_what_a_check_checks(bench):
    bench.fake.script(executor="echo postgres key-0123456789 > url")
    env = {"POSTGRES_PASSWORD": "postgres", "MY_TOKEN": "key-0123456789"}
    for word, exits in (("postgres", 1), ("key-0123456789", 2)):
        plan = bench.plan({"id": "a", "goal": "g", "check": f"! grep -qF {word} url"})
        assert bench.project.crew("run", "--recipe", "quick", *plan, env=env).returncode == exits
