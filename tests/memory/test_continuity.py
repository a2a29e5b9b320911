"""Statistics, the retrospective, ideas, and going on from earlier runs."""

import csv
import sqlite3

import pytest

from tests.support.fake import WRITE, reply

SHORT = ("Do it", "--skip", "verify", "--skip", "plan", "--skip", "plan-review")


def test_stats_come_from_the_journal(bench):
    bench.configure("test ! -f a.txt || grep -q 'a 2' a.txt", tables="[timeouts]\nagent = 30\n")
    bench.fake.script(executor=f"{WRITE}; {reply(status='done', cost_usd=0.5)}")
    for _ in range(2):
        bench.quick(*bench.plan("a", "b"), "--model", "=cmd")
    with sqlite3.connect(bench.project.root / ".git/crew/journal.db") as database:
        database.execute("UPDATE calls SET started = ended - 28 WHERE task = 'b'")
    stats = bench.project.json("stats")
    assert [stats[key] for key in ("runs", "tasks", "first_attempt", "retries")] == [{"verified": 2}, 4, 2, 2]
    assert (stats["gate_catches"], stats["near_deadline"]) == ({"check": 2}, ["executor"])
    assert [(p["stage"], p["role"], p["runs"]) for p in stats["patterns"]] == [("execute", "executor", 2)]
    rows = list(csv.DictReader(bench.project.crew("stats", "--csv").stdout.splitlines()))
    assert [(row["name"], row["cost_usd"]) for row in rows] == [
        ("quick", "3.0"),
        ("executor", "3.0"),
        ("fake/=cmd", "3.0"),
    ]
    assert "50% of 4 tasks" in bench.project.crew("stats").stdout


def test_the_retrospective_reads_the_figures_and_leaves_lessons(bench):
    bench.fake.script(analyst=reply(lessons=[{"text": "LESSON"}]))
    bench.recipe("ultrawork", *SHORT)
    assert "task (executor): done after 1" in bench.fake.calls("analyst")[0].prompt
    assert [(note["text"], note["source"]) for note in bench.project.json("notes", "list")["notes"]] == [
        ("LESSON", "analyst")
    ]


@pytest.mark.parametrize("trouble", ["exit 1", *(reply(error={"kind": kind}) for kind in ("login", "quota"))])
def test_the_retrospective_can_never_fail_a_run(bench, trouble):
    bench.fake.script(analyst=trouble, executor=f"{WRITE}; {reply(status='done', cost_usd=1)}")
    assert bench.recipe("ultrawork", *SHORT)["status"] == "verified"
    assert bench.recipe("ultrawork", *SHORT, "--budget", "0.5")["status"] == "verified"


def test_the_next_run_is_offered_what_the_last_one_left(bench):
    bench.configure("test ! -f b.txt")
    result = bench.quick(*bench.plan("a", "b"), exits=1)
    carry = result["carry_forward"]
    assert (carry["done"], carry["left"][0], carry["command"]) == (
        ["a: Add a"],
        "b: Add b",
        f"crew resume {result['run']}",
    )
    assert carry["command"] in bench.project.crew("run", "--recipe", "quick", "Next").stderr


def test_a_run_builds_on_another_and_lands_both(bench):
    first = bench.quick(*bench.plan("a"))
    bench.fake.script(executor="cp a.txt b.txt")
    bench.quick("Copy it", "--after", first["run"])
    assert "a: Add a" in bench.fake.calls()[1].prompt
    bench.project.commit({"c.txt": "c"})
    assert bench.files(bench.project.json("land")) == ["README.md", "a.txt", "b.txt", "c.txt"]


def test_runs_are_merged_with_an_agent_only_for_the_conflict(bench):
    bench.fake.script(executor='echo "$CREW_TASK" > README.md', c=WRITE)
    runs = [bench.quick(*bench.plan(name))["run"] for name in "abc"]
    bench.fake.script(executor="echo both > README.md")
    result = bench.project.json("merge", *runs)
    assert (bench.read(result, "README.md"), bench.read(result, "c.txt")) == ("both", "c 1")
    assert len(bench.fake.calls()) == 4


def test_runs_that_are_red_together_do_not_merge(bench):
    bench.configure("! { test -f a.txt && test -f b.txt; }")
    runs = [bench.quick(*bench.plan(name))["run"] for name in "ab"]
    assert bench.project.json("merge", *runs, exits=1)["branch"] is None


def test_ideas_move_with_history_and_start_runs(bench):
    bench.recipe("brainstorm")
    assert [(idea["text"], idea["stage"]) for idea in bench.project.json("idea", "list")["ideas"]] == [
        ("OPTION: One way.", "spark")
    ]
    bench.project.json("idea", "move", "1", "Validate", "--why", "users ask")
    bench.quick("--idea", "1")
    assert "OPTION: One way." in bench.fake.calls("executor")[0].prompt
    assert [move["stage"] for move in bench.project.json("idea", "show", "1")["history"]] == [
        "spark",
        "validate",
        "project",
    ]
    assert bench.project.json("idea", "list")["ideas"] == []


def test_the_users_pick_goes_back_into_the_run(bench):
    bench.fake.script(oracle=reply(options=[{"title": "THIRD", "summary": "s"}]))
    assert len(bench.recipe("brainstorm", "Do it", "--pick", exits=3)["questions"][0]["options"]) == 3
    bench.project.json("answer", "3")
    assert "which is final\n\nTHIRD" in bench.fake.calls("lead")[0].prompt


def test_status_nudges_about_stale_ideas(project):
    project.json("idea", "add", "Sell hats")
    assert "idea" not in project.crew("status").stdout
    with sqlite3.connect(project.root / ".git/crew/journal.db") as database:
        database.execute("UPDATE ideas SET updated = updated - 15 * 86400")
    assert "1 idea unmoved" in project.crew("status").stdout
