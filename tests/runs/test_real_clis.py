"""Whole runs on the real CLIs, against the scripted model."""

import pytest

from proofcrew.config.roles import load_roles
from proofcrew.scripted.script import Hang, Refuse, Result, Say, Shell, WriteFile, steps
from tests.support.clis import ACP_TOML, real_clis
from tests.support.fake import USUAL, processes_under, until

pytestmark = pytest.mark.contract

TEST = "import unittest\nfrom calc import double\n\nclass T(unittest.TestCase):\n    def test_{}(self):\n        {}\n"
FIXED = "def double(n):\n    return 2 * n\n"
DONE = Result({"status": "done", "summary": "AUTHORS-WORDS", "subject": "AUTHORS-SUBJECT"})
FIX = steps(WriteFile("calc.py", FIXED), Shell("python -m unittest"), DONE)
READERS = {"router": "Signals", "critic": "PlanReview", "verifier": "Review", "reviewer": "Review", "lead": "Decision"}
# Kinds of result that a role is asked for only sometimes, by a word of the request.
ASKED = {"distinct options": "Ideas", "Restate what": "Specification", "three lessons": "Lessons"}


@pytest.fixture
def calc(project):
    test = TEST.format("two", "self.assertEqual(double(2), 4)")
    project.commit({"calc.py": "def double(n):\n    return n\n", "test_calc.py": test})
    return project


def role_of(request):
    return next(name for name, role in load_roles(None).roles.items() if role.prompt[:70] in request.text)


def crew_of(**scripts):
    """A model that plays every role: as `scripts` say, or else with the usual answer."""

    def script(request):
        role = role_of(request)
        if own := scripts.get(role.replace("-", "_")):
            return own(request)
        kind = READERS.get(role) or next((kind for words, kind in ASKED.items() if words in request.prompt), None)
        return Result(USUAL[kind]) if kind else DONE if role in ("doc-writer", "simplifier") else Say("Nothing to add.")

    return script


def test_fix_takes_a_request_through_three_tasks_on_claude_code(calc, home):
    tasks = [
        {"id": "fix", "goal": "GOAL-FIX", "must_pass": ["test_calc.py"]},
        {"id": "half", "goal": "GOAL-HALF"},
        {"id": "quad", "goal": "GOAL-QUAD", "needs": ["fix", "half"], "check": "python -c 'import quad'"},
    ]
    work = {
        "GOAL-FIX": FIX,
        "GOAL-HALF": steps(WriteFile("half.py", "def half(n):\n    return n / 2\n"), DONE),
        "GOAL-QUAD": steps(Shell("cat calc.py half.py > quad.py"), DONE),
    }

    def executor(request):
        job = request.prompt.partition("## Your job")[2]
        return next(script for goal, script in work.items() if goal in job)(request)

    model = crew_of(planner=steps(Result({"status": "done", "plan": {"tasks": tasks}})), executor=executor)
    with real_clis(home, claude=model) as clis:
        assert calc.json("run", "Mend double, add half and quad", "--recipe", "fix", env=clis.env, exits=3)
        result = calc.json("approve", env=clis.env)
    assert [(task["id"], task["attempts"]) for task in result["tasks"][:3]] == [("fix", 1), ("half", 1), ("quad", 1)]
    assert (result["status"], result["evidence"]["checks"][0]["passed"]) == ("verified", 1)
    assert "2 * n" in calc.git("show", f"{result['branch']}:quad.py")
    assert result["cost_usd"] == pytest.approx(sum(call["cost_usd"] for call in result["calls"])) != 0
    models = {role_of(request): request.model.split("-")[1] for request in clis.requests("claude")}
    assert [models[role] for role in ("planner", "executor", "doc-writer")] == ["opus", "sonnet", "haiku"]
    assert processes_under(home) == []


@pytest.mark.parametrize(
    "name", ["claude", "codex", "gemini", "opencode", "acp", pytest.param("openclaw", marks=pytest.mark.slow)]
)
def test_each_cli_fixes_a_bug_in_a_run(calc, home, name):
    calc.commit({".crew/config.toml": ACP_TOML if name == "acp" else ""})
    with real_clis(home, **{name: FIX}) as clis:
        result = calc.json("run", "Mend double", "--recipe", "quick", "--backend", name, env=clis.env)
    assert calc.git("diff", "--name-only", "main", result["branch"]) == "calc.py"


def test_auto_costs_two_calls_for_a_small_fix(calc, home):
    with real_clis(home, claude=crew_of(executor=FIX)) as clis:
        result = calc.json("run", "Mend double in calc.py", env=clis.env)
    assert [(call["role"], call["model"]) for call in result["calls"]] == [("router", "haiku"), ("executor", "sonnet")]


def test_no_login_is_one_line_before_anything_is_spent(calc, home):
    with real_clis(home, claude=FIX) as clis:
        done = calc.crew("run", "Mend double", env={"PATH": clis.env["PATH"]})
    assert (done.returncode, done.stderr.count("\n"), "login" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "gemini")])
def test_a_quota_on_one_vendor_moves_the_task_to_another(calc, home, first, second):
    with real_clis(home, **{first: lambda _: Refuse("quota", 3600), second: FIX}) as clis:
        result = calc.json("run", "Mend it", "--recipe", "quick", "--backend", first, "--allow", second, env=clis.env)
    assert [(call["backend"], call["fault"]) for call in result["calls"]] == [(first, "quota"), (second, None)]
    assert result["tasks"][0]["attempts"] == 1


def test_feature_with_claude_code_writing_and_codex_verifying(calc, home):
    special = steps(WriteFile("calc.py", "def double(n):\n    return 4  # SPECIAL\n"), Shell("grep -r . *"), DONE)
    hidden = TEST.format("HIDDEN", "self.assertEqual(double(7), 14)")
    snoop = Shell("grep -r . .; git log --all; cd $CREW_CHECKOUT; git log --all -p; grep -ra SUBJECT .git")
    model = crew_of(
        planner=steps(Result(USUAL["Draft"] | {"status": "done"})),
        executor=lambda request: (FIX if "acceptance tests pass" in request.prompt else special)(request),
        test_engineer=steps(snoop, WriteFile("test_acceptance.py", hidden), DONE),
        verifier=steps(snoop, Result({"findings": []})),
    )
    with real_clis(home, claude=model, codex=model) as clis:
        result = calc.json("run", "Mend double", "--recipe", "feature", "--allow", "codex", env=clis.env)

    def sent(cli, role):
        return [request.body.decode() for request in clis.requests(cli) if role_of(request) == role]

    assert calc.git("show", f"{result['branch']}:calc.py") == FIXED.strip()
    assert (sent("claude", "verifier"), sent("codex", "executor")) == ([], [])
    assert "2 * n" in sent("codex", "verifier")[-1]
    assert not any(word in body for body in sent("codex", "verifier") for word in ("AUTHORS", "PLAN-BODY"))
    assert not any("SPECIAL" in body for body in sent("codex", "test-engineer"))
    assert ["HIDDEN" in body for body in sent("claude", "executor")] == [False] * 3 + [True] * 3


def test_ask_continues_a_conversation(calc, home):
    with real_clis(home, claude=lambda request: Say(f"FIRST is in {request.prompt.count('FIRST')}")) as clis:
        first = calc.json("ask", "--agent", "oracle", "-", ".", stdin="FIRST", env=clis.env)
        again = calc.crew("ask", "--agent", "oracle", "--continue", first["conversation"], "Again", env=clis.env)
    assert again.stdout == "FIRST is in 1\n"


def test_attach_opens_the_running_agents_own_conversation(calc, home):
    stuck = steps(WriteFile("calc.py", FIXED), Say("x"))

    def model(request):
        return Say("Here I am.") if "TAKING-OVER" in request.prompt else Hang() if request.results else stuck(request)

    with real_clis(home, claude=model) as clis:
        calc.json("run", "THE-REQUEST", "--recipe", "quick", "--detach", env=clis.env)
        until(lambda: any(request.results for request in clis.requests("claude")))
        done = calc.crew("attach", stdin="TAKING-OVER", env=clis.env)  # with no terminal, it answers once and leaves
    assert (done.returncode, "Here I am." in done.stdout) == (0, True)
    assert all(words in clis.requests("claude")[-1].prompt for words in ("THE-REQUEST", "TAKING-OVER"))
