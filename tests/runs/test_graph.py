"""Several tasks: order, merges and conflicts."""

from tests.support.bench import statuses
from tests.support.fake import WRITE, await_signal, reply, signal


def test_a_task_gets_the_code_and_summaries_of_those_it_needs(bench):
    bench.fake.script(a=f"{WRITE}; {reply(status='done', summary='A-SUMMARY')}", b="cp a.txt b.txt")
    result = bench.quick(*bench.plan("a", "b:a"))
    assert bench.read(result, "b.txt") == "a 1"
    assert "A-SUMMARY" in bench.fake.calls(task="b")[0].prompt
    assert bench.project.git("log", "--format=%s", f"main..{result['branch']}").splitlines() == ["Add b", "Add a"]


def test_there_are_no_waves(bench):
    bench.fake.script(long=f"{await_signal('chain-done')}; {WRITE}", c=f"{signal('chain-done')}; {WRITE}")
    assert bench.quick(*bench.plan("long", "a", "b:a", "c:b"))["status"] == "verified"


def test_the_longest_path_goes_first(bench):
    bench.quick(*bench.plan("lone", "a", "b:a"), "--jobs", "1")
    assert bench.fake.calls()[0].task == "a"


def test_a_failed_branch_of_a_diamond_fails_the_run(bench):
    bench.configure("test ! -f left.txt")
    plan = bench.plan("top", "left:top", "right:top", "bottom:left,right")
    done = bench.project.crew("run", "--recipe", "quick", *plan)
    assert done.returncode == 1
    assert "crew resume" in done.stdout
    states = statuses(bench.project.json("show", exits=1))
    assert states == {"top": "done", "left": "failed", "right": "done", "bottom": "skipped"}
    assert bench.fake.calls(task="bottom") == []


def both_start_first(name, other, then=WRITE):
    return f"{signal(name)}; {await_signal(other)}; {then}"


def test_green_apart_and_red_together_fails(bench):
    bench.configure("! { test -f a.txt && test -f b.txt; }")
    bench.fake.script(a=both_start_first("a", "b"), b=both_start_first("b", "a"))
    result = bench.quick(*bench.plan("a", "b"), exits=1)
    assert sorted(statuses(result).values()) == ["done", "failed"]
    assert bench.project.git("branch", "--list", "crew/*") == ""


def test_a_conflict_goes_to_an_agent_and_through_the_checks(bench):
    bench.configure("! grep -q '<<<' README.md")
    resolve = "grep -q '^<<<<<<<' README.md && echo both > README.md"
    a, b = both_start_first("a", "b", "echo a > README.md"), both_start_first("b", "a", "echo b > README.md")
    bench.fake.script(a_1=a, b_1=b, executor=resolve)
    assert bench.read(bench.quick(*bench.plan("a", "b")), "README.md") == "both"
    assert "README.md" in bench.fake.calls()[2].prompt


def test_markers_left_in_a_file_never_merge(bench):
    a, b = both_start_first("a", "b", "echo a > README.md"), both_start_first("b", "a", "echo b > README.md")
    bench.fake.script(a_1=a, b_1=b)
    assert "conflicts are unresolved" in bench.quick(*bench.plan("a", "b"), exits=1)["reason"]


def test_many_conflicts_on_one_file_each_cost_one_attempt(bench):
    names = "abcde"
    append = f"{signal('$CREW_TASK')}; {'; '.join(map(await_signal, names))}; echo $CREW_TASK >> README.md"
    bench.fake.script(**{f"{name}_1": append for name in names}, executor="sed -i.bak '/^[<=>]/d' README.md; rm *.bak")
    result = bench.quick(*bench.plan(*names), "--jobs", "5", "--attempts", "2")
    assert sorted(bench.read(result, "README.md").splitlines()[1:]) == list(names)


def test_a_red_base_may_take_several_tasks_to_mend(bench):
    bench.configure("test -f a.txt && test -f b.txt")
    assert bench.quick(*bench.plan("a", "b:a"))["status"] == "verified"
    assert "already red" in bench.log()


def test_a_task_has_to_pass_its_own_check(bench):
    task = {"id": "a", "goal": "Add a", "check": "grep -q 'a 2' a.txt"}
    assert bench.quick(*bench.plan(task))["tasks"][0]["attempts"] == 2


def test_one_blocked_task_does_not_hold_up_the_others(bench):
    bench.fake.script(a_1=reply(status="blocked", summary="why"), b_1=reply(status="blocked", summary="why"))
    assert statuses(bench.quick(*bench.plan("a", "b", "c"), exits=3)) == {"a": "waiting", "b": "waiting", "c": "done"}
    assert "--task" in bench.project.crew("approve").stderr
    assert statuses(bench.project.json("approve", "--task", "a", exits=3))["a"] == "done"
    assert bench.project.json("approve")["status"] == "verified"


def test_runs_at_once_do_not_disturb_each_other(bench):
    bench.fake.script(executor='echo "$CREW_RUN" > "$CREW_TASK.txt"')
    plan = bench.plan("a", "b", "c:a")
    runs = [bench.project.start("run", "--recipe", "quick", *plan) for _ in range(8)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0] * 8
    for run in bench.project.json("status")["runs"]:
        assert {bench.project.git("show", f"crew/{run['run']}:{name}.txt") for name in "abc"} == {run["run"]}
