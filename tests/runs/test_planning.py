"""Plans, their review and the checkpoint."""

from pathlib import Path

from tests.support.fake import reply

NO_EXTRAS = ("--skip", "verify", "--skip", "document")
OBJECTION = reply(verdict="needs_revision", premortem="p", findings=[{"priority": "P1", "problem": "OBJECTION"}])


def to_checkpoint(bench):
    result = bench.project.json("run", "--recipe", "fix", "Do it", *NO_EXTRAS, exits=3)
    assert [question["kind"] for question in result["questions"]] == ["checkpoint"]
    assert bench.fake.calls("executor") == []
    return Path(result["plan_file"])


def test_the_edited_plan_is_what_runs(bench):
    plan = to_checkpoint(bench)
    plan.write_text("---\ntasks:\n- {id: a, goal: g, needs: [a]}\n---\n")
    assert "cycle" in bench.project.crew("approve").stderr
    plan.write_bytes(b"\xef\xbb\xbf---\r\ntasks:\r\n- {id: mine, goal: MY-GOAL}\r\n---\r\n")
    assert bench.files(bench.project.json("approve")) == ["README.md", "mine.txt"]
    assert "MY-GOAL" in bench.fake.calls("executor")[0].prompt


def test_feedback_goes_to_the_planner_and_a_bare_rejection_ends_the_run(bench):
    to_checkpoint(bench)
    assert bench.project.json("reject", "--feedback", "USE-REDIS", exits=3)["status"] == "waiting"
    assert "USE-REDIS" in bench.fake.calls("planner")[1].prompt
    assert bench.project.json("reject", exits=130)["status"] == "cancelled"
    assert bench.fake.calls("executor") == []


def test_a_plan_is_revised_at_most_twice(bench):
    bench.fake.script(critic=OBJECTION)
    result = bench.recipe("plan")
    assert (result["status"], result["branch"]) == ("answered", None)
    assert bench.fake.roles() == ["gap-analyst", *["planner", "critic"] * 3]
    assert "OBJECTION" in bench.fake.calls("planner")[1].prompt
    assert "OBJECTION" in result["remarks"][0]["text"]
    assert bench.quick("--plan", result["plan_file"])["status"] == "verified"


def test_a_blocked_review_waits_even_with_yes(bench):
    bench.fake.script(critic=reply(verdict="blocked", premortem="p"))
    assert bench.recipe("fix", "Do it", *NO_EXTRAS, exits=3)["questions"][0]["kind"] == "blocked"
    assert bench.project.json("approve")["status"] == "verified"


def test_a_planners_cycle_is_sent_back(bench):
    bench.fake.script(planner=reply(plan={"tasks": [{"id": "a", "goal": "g", "needs": ["a"]}]}))
    assert "cycle" in bench.recipe("plan", exits=1)["reason"]
    assert "cycle" in bench.fake.calls("planner")[1].prompt
    bench.fake.script()
    assert bench.project.json("resume")["status"] == "answered"


def test_the_panel_follows_the_plans_domains_and_cannot_write(bench):
    bench.fake.script(db_specialist=f"echo x > README.md; {OBJECTION}")
    task = {"id": "a", "goal": "Hash each password", "role": "db-specialist"}
    result = bench.recipe("plan-review", *bench.plan(task))
    assert sorted(bench.fake.roles()) == ["critic", "db-specialist", "security-reviewer"]
    assert "OBJECTION" in result["answer"]
    assert bench.kept("README.md") == {"# Sample"}


def test_a_readers_write_is_noticed_and_thrown_away(bench):
    bench.configure(top='sandbox = "off"')
    bench.fake.script(gap_analyst="touch planted.txt")
    assert "planted.txt" not in bench.files(bench.recipe("fix", "Do it", *NO_EXTRAS))
    assert "may only read" in bench.log()


def test_the_planner_is_told_what_is_red(bench):
    bench.configure("echo RED-OUTPUT; false")
    bench.recipe("plan")
    assert "RED-OUTPUT" in bench.fake.calls("planner")[0].prompt


def test_an_interview_goes_on_until_it_is_clear(bench):
    asking = reply(questions=["Which store?"])
    bench.fake.script(
        interviewer=f"if grep -q REDIS $PROMPT; then {reply(questions=[], brief='BRIEF')}; else {asking}; fi"
    )
    assert bench.recipe("full", "Do it", *NO_EXTRAS, exits=3)["questions"][0]["items"] == ["Which store?"]
    assert bench.project.json("answer", "REDIS")["status"] == "verified"
    assert all(word in bench.fake.calls("planner")[0].prompt for word in ("BRIEF", "REDIS"))


def test_a_planner_cannot_waive_the_gate_wholesale(bench):
    bench.fake.script(planner=reply(plan={"tasks": [{"id": "a", "goal": "g", "may_change_tests": ["*"]}]}))
    assert "waives too much" in bench.recipe("ultrawork", exits=1)["reason"]
