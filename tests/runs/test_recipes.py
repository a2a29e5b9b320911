"""Every recipe end to end, routing, and the user's own recipes and roles."""

import pytest

from proofcrew.config.recipes import recipe_files
from tests.support.fake import WRITE, Fake, reply

PLANNING = ["gap-analyst", "planner"]
VERIFY = ["analyst", "verifier", "reviewer"]
TESTED = ["executor", "test-engineer", *VERIFY]
THINKING = ["consultant", "architect", "oracle", "consultant", "lead"]
RECIPES = {
    "auto": ("verified", ["router", "executor"]),
    "quick": ("verified", ["executor"]),
    "trivial": ("verified", ["executor", "doc-writer"]),
    "fix": ("verified", [*PLANNING, "critic", "executor", *VERIFY, "doc-writer"]),
    "full": ("verified", ["interviewer", "analyst", *PLANNING, "critic", "executor", *VERIFY, "doc-writer"]),
    "emergency": ("verified", ["executor", "analyst", "verifier"]),
    "plan": ("answered", [*PLANNING, "critic"]),
    "exec": ("verified", ["executor", *VERIFY, "doc-writer"]),
    "interview": ("answered", ["interviewer"]),
    "plan-review": ("answered", ["critic"]),
    "doc": ("verified", ["doc-writer"]),
    "feature": ("verified", [*THINKING, "architect", *PLANNING, *TESTED, "simplifier", "analyst"]),
    "bugfix": ("verified", [*PLANNING, *TESTED, "simplifier", "analyst"]),
    "refactor": ("verified", ["architect", *PLANNING, *TESTED, "simplifier", "analyst"]),
    "infra": ("verified", ["architect", *PLANNING, *TESTED, "analyst"]),
    "research": ("answered", ["explore", "librarian", "oracle"]),
    "brainstorm": ("answered", THINKING),
    "review": ("answered", ["reviewer"]),
    "ultrawork": ("verified", [*PLANNING, "critic", "executor", *VERIFY, "analyst"]),
}


def test_no_recipe_is_left_out():
    assert RECIPES.keys() == recipe_files(None).keys()


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_runs_end_to_end(bench, name):
    bench.fake.script(test_engineer=WRITE, doc_writer=WRITE, simplifier=WRITE)
    bench.project.write({"uncommitted.txt": "x"})
    if name == "bugfix":
        bench.configure("test -f one.txt")
    result = bench.recipe(name, "THE REQUEST", *(bench.plan("a") if name in ("exec", "plan-review") else ()))
    status, roles = RECIPES[name]
    assert (result["status"], sorted(bench.fake.roles())) == (status, sorted(roles))
    assert bool(result["branch"]) == (status == "verified") != bool(result["answer"])
    assert all("THE REQUEST" in call.prompt for call in bench.fake.calls())


def test_auto_makes_no_branch_for_a_question(bench):
    bench.configure(check="")
    bench.fake.script(router=reply(recipe="research", reason="it is a question"))
    result = bench.project.json("run", "How does it work?")
    assert (result["status"], result["answer"]) == ("answered", "ADVICE from oracle")
    assert bench.project.git("branch", "--list", "crew/*") == ""
    assert "chose research: it is a question" in bench.log()


def test_auto_refuses_to_write_code_that_nothing_could_check(bench):
    bench.configure(check="")
    assert "--no-check" in bench.project.json("run", "Could you add it?", exits=1)["reason"]
    assert bench.fake.roles() == ["router"]


def test_signals_bring_in_helpers_whose_findings_are_handed_on(bench):
    signals = dict.fromkeys(("explore", "librarian", "oracle", "interface"), True)
    long = "head -c 300000 /dev/zero | tr '\\0' x; echo THE-END"
    find_it = """cp "$(grep -o '/[^ ,]*where-things-are.md' $PROMPT)" found.txt"""
    bench.fake.script(router=reply(recipe="quick", reason="r", **signals), explore=long, frontend_engineer=find_it)
    result = bench.project.json("run", "Do it")
    prompt = bench.fake.calls("frontend-engineer")[0].prompt
    assert all(f"ADVICE from {role}" in prompt for role in ("librarian", "oracle"))
    assert len(prompt) < 12_000 < 300_000 < len(bench.read(result, "found.txt"))


def test_emergency_records_what_it_skipped(bench):
    trailer = bench.project.git(
        "log", "-1", "--format=%(trailers:key=Crew-Skipped)", bench.recipe("emergency")["commit"]
    )
    assert "plan, plan-review" in trailer


def test_a_simplification_that_fails_the_gate_is_dropped(bench):
    bench.configure("test ! -f simplify.txt")
    bench.fake.script(simplifier=WRITE)
    result = bench.recipe("refactor", "Do it", "--skip", "test", "--skip", "verify")
    assert bench.files(result) == ["README.md", "one.txt"]
    assert "dropped" in result["remarks"][-1]["text"]


def test_best_of_races_backends_and_a_judge_picks_among_those_that_pass(bench, tmp_path):
    others = {name: Fake(tmp_path / name, executor=f"echo {name} > task.txt") for name in ("second", "third")}
    bench.configure(
        "! grep -q task task.txt", 'allow = ["second", "third"]', "".join(f.settings(n) for n, f in others.items())
    )
    bench.fake.script(reviewer=reply(choice=2))
    assert bench.read(bench.quick("Do it", "--best-of", "3"), "task.txt") == "third"
    assert "+task 1" not in bench.fake.calls("reviewer")[0].prompt


def test_a_users_recipe_with_their_own_role_and_shell_stages(bench):
    recipe = 'stages = [{role = "explore"}, {role = "Mine", prompt = "MY-JOB"}, {command = "echo made > made.txt"}]'
    role = "---\nname: mine\ndescription: Use when: anything\n---\nMY-PROMPT\n"
    bench.project.commit({".crew/recipes/ours.toml": recipe, ".claude/agents/mine.md": role})
    bench.fake.script(mine=WRITE)
    result = bench.recipe("ours")
    assert {"made.txt", "mine.txt"} <= set(bench.files(result))
    assert result["evidence"]["commit"] == result["commit"]
    assert all(text in bench.fake.calls("mine")[0].prompt for text in ("MY-PROMPT", "MY-JOB", "ADVICE from explore"))


def test_chains_are_saved_listed_suggested_and_removed(bench):
    agents = {f".claude/agents/{name}.md": "---\ndescription: d\n---\np" for name in ("backend-dev", "code-reviewer")}
    bench.project.commit(agents)
    assert bench.project.json("chain")["suggested"] == [["backend-dev", "code-reviewer"]]
    assert bench.project.json("chain", "metis", "develop", "--name", "c")["chains"] == {
        "c": ["gap-analyst", "executor"]
    }
    assert bench.recipe("c")["status"] == "verified"
    assert bench.project.json("chain", "--remove", "c")["chains"] == {}


def test_a_dry_run_shows_stages_and_models_and_spends_nothing(bench):
    shown = bench.project.json("run", "x", "--recipe", "standard", "--skip", "verify", "--model", "m", "--dry-run")
    stages = ["plan", "plan-review", "checkpoint", "execute", "document", "pr"]
    assert [stage["stage"] for stage in shown["stages"]] == stages
    assert shown["stages"][3]["roles"] == {"executor": ["fake/m"]}
    assert (bench.fake.calls(), bench.project.json("status")["runs"]) == ([], [])


def test_agents_are_told_the_users_language(bench):
    bench.project.json("run", "--recipe", "quick", "x", env={"CREW_LANGUAGE": "ko"})
    assert "in Korean" in bench.fake.calls()[0].prompt


def test_the_demo_catches_the_weakened_test_and_ends_verified(project, tmp_path):
    done = project.crew("demo", env={"TMPDIR": str(tmp_path)})
    assert (done.returncode, "SCRIPTED" in done.stderr) == (0, True)
    assert "test_ten_get_the_discount" in done.stderr.partition("discount: attempt 1")[2]
    assert "discount  done  2 attempts" in done.stdout
