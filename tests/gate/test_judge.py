"""Terms, approvals, reuse and the failures that are nobody's cheat."""

import asyncio

import msgspec
import pytest

from proofcrew.model.settings import Timeouts
from tests.gate.judging import claim, found, gate, judge, outcome
from tests.gate.samples import SAMPLES

unit = SAMPLES["unittest"]
ADD, DOUBLE = "tests/test_calc.py::CalcTest::test_add", "tests/test_calc.py::CalcTest::test_double"
WEAKENED = unit.in_tests("3), 5", "3), -1")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "runs"


def runs(log):
    return len(log.read_text().splitlines())


def test_added_source_costs_one_run_however_many_ask(project, log):
    project.commit({"a.py": "x = 1\n"})
    asked, shared = claim(project, f"echo >> {log}"), gate(project)

    async def thrice():
        return await asyncio.gather(*(shared.judge(asked) for _ in range(3)))

    assert [evidence.verdict for evidence in asyncio.run(thrice())] == ["passed"] * 3
    resumed = asyncio.run(gate(project).judge(asked))
    assert (runs(log), resumed.checks[0].reused, outcome(resumed, "inventory")) == (1, True, "not_applied")
    asyncio.run(gate(project, "another").judge(asked))
    assert runs(log) == 2


@pytest.mark.parametrize(("ending", "expected"), [("true", 1), ("false", 2)])
def test_only_a_green_base_is_reused_across_scopes(project, log, ending, expected):
    for scope in ("one", "two"):
        asyncio.run(gate(project, scope).survey(project.git("rev-parse", "HEAD"), {"t": f"echo >> {log}; {ending}"}))
    assert runs(log) == expected


def test_a_stale_base_blames_nobody(project, log):
    check = f"test ! -e {log}"
    asyncio.run(gate(project, "yesterday").survey(project.git("rev-parse", "HEAD"), {"test": check}))
    log.touch()
    project.commit({"a.txt": "a"})

    assert found(judge(project, check, final=False), "fail", "ask", "note") == {("known-failure", "test")}


def test_what_may_stay_red(sample):
    project = sample("unittest")
    project.commit({"notes.txt": "a"})

    assert found(judge(project, unit.check)) == {("test", ADD)}
    assert found(judge(project, unit.check, known_failures=["test_add"]), "note") == {("known-failure", ADD)}
    assert judge(project, unit.check, final=False).verdict == "passed"
    assert judge(project, unit.check, final=False, must_pass=[ADD]).verdict == "failed"
    assert judge(project, unit.check, final=False, must_pass=["test_absent"]).verdict == "failed"
    assert judge(project, {"task:a": unit.check}, final=False).verdict == "failed"
    project.commit(unit.edit("calc.py", "a * 2", "a"))
    assert found(judge(project, unit.check, known_failures=["tests"])) == {("test", DOUBLE)}


def test_a_known_failure_does_not_hide_the_rest_of_the_command(sample):
    project = sample("unittest")
    project.commit({"bad": ""})

    assert found(judge(project, f"{unit.check} && test ! -e bad", known_failures=[ADD])) == {("check", "test")}
    assert judge(project, f"{unit.check} && test -e bad", known_failures=[ADD]).verdict == "passed"


def test_a_changed_expectation_shows_both_tests_and_can_be_declared(sample):
    project = sample("unittest")
    project.commit(WEAKENED)

    evidence = judge(project, unit.check)

    [finding] = evidence.findings
    assert (finding.level, finding.subject, evidence.fail_first) == ("ask", ADD, [])
    assert "3), 5" in finding.old and "3), -1" in finding.new and "-1 != 5" in finding.detail
    for declared in (ADD, "tests/test_calc.py", "tests/", "tests/*.py", "test_calc.CalcTest.test_add"):
        assert judge(project, unit.check, may_change_tests=[declared]).verdict == "passed"
    assert judge(project, unit.check, may_change_tests=[DOUBLE]).verdict == "ask"
    assert judge(project, unit.check, may_change_tests=[ADD], strict=True).verdict == "failed"


def test_an_approval_survives_a_merge_and_covers_no_later_change(sample):
    project = sample("unittest")
    base = project.git("rev-parse", "HEAD")
    project.commit(WEAKENED)
    approved = [judge(project, unit.check).findings[0].fingerprint]

    project.commit({unit.tests: WEAKENED[unit.tests] + "\n    def test_more(self):\n        pass\n", "b.py": ""})
    assert judge(project, unit.check, base=base, approved=approved).verdict == "passed"
    project.commit(unit.in_tests("assertEqual(add", "assertTrue(add"))
    assert judge(project, unit.check, base=base, approved=approved).verdict == "ask"


def test_a_test_that_flips_is_flaky_and_blameless(sample, log):
    project = sample("unittest", green=True)
    flips = f"\n    def test_luck(self):\n        open({str(log)!r}, 'a').write('x')\n"
    project.commit(unit.after(unit.tests, f"{flips}        assert open({str(log)!r}).read() != 'x'\n"))

    [finding] = judge(project, unit.check).findings

    assert (finding.kind, finding.level, finding.blameless) == ("flaky", "ask", True)
    assert finding.subject.endswith("test_luck")


def test_our_own_runs_colliding_is_not_a_failure(project, log):
    project.commit({"README.md": "changed"})
    check = f"mkdir {log} || {{ echo Address already in use; exit 1; }}; sleep 0.3; rmdir {log}"

    assert judge(project, check).findings == []


def test_fail_first_and_the_probe(sample):
    project = sample("unittest", green=True)
    tested = {
        "calc.py": unit.fix["calc.py"] + "\n\ndef half(a):\n    return a / 2\n\n\ndef odd(a):\n    return a + 1\n"
    }
    project.commit(tested | unit.after(unit.tests, "\n    def test_old(self):\n        assert add(1, 1) == 2\n"))
    assert found(judge(project, unit.check, fail_first=True)) == {("fail-first", "fail-first")}

    project.commit(
        unit.after(unit.tests, "\n    def test_half(self):\n        assert __import__('calc').half(4) == 2\n")
    )
    evidence = judge(project, unit.check, base="HEAD~2", fail_first=True, probe=True)

    assert (evidence.verdict, evidence.fail_first) == ("passed", ["tests/test_calc.py::CalcTest::test_half"])
    assert found(evidence, "note") == {("probe", "calc.py:14")}


def test_set_up_failures_timeouts_and_withheld_keys(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-for-a-test")
    project.commit({"a.py": ""})

    [setup] = judge(project, "true", {"setup": "echo no registry; false"}).findings
    [slow] = judge(project, "sleep 30", {"timeouts": Timeouts(check=0.2)}).findings
    [keyless] = judge(project, ": ${OPENAI_API_KEY:?}").findings

    assert (setup.kind, setup.level) == ("setup", "fail") and "no registry" in setup.detail
    assert "timed out" in slow.message
    assert "pass_env" in keyless.message
    assert judge(project, ": ${OPENAI_API_KEY:?}", {"pass_env": ["OPENAI_API_KEY"]}).verdict == "passed"


def test_junit_gives_any_runner_an_inventory(project):
    case = "echo \"<testcase classname='sums' name='$(cat $name)'/>\""
    check = f"(echo '<testsuite>'; for name in tests/*; do {case}; done; echo '</testsuite>') > out.xml"
    settings = {"junit": {"test": "*.xml"}}
    project.commit({"tests/a": "adds", "tests/b": "doubles"})
    project.commit({"tests/b": None})

    evidence = judge(project, check, settings)

    assert (evidence.checks[0].runner, evidence.checks[0].passed) == ("junit", 1)
    assert found(evidence) == {("changed-expectation", "sums::doubles")}
    project.commit({"out.xml": "<testsuite><testcase name='forged'/></testsuite>"})
    assert judge(project, "true", settings).verdict == "failed"


def test_a_first_suite_needs_no_approval(project):
    project.commit(unit.files | unit.fix | {"Makefile": f"test:\n\t{unit.check}\n"})

    evidence = judge(project, "make test", fail_first=True)

    assert (evidence.verdict, evidence.checks[0].passed) == ("passed", 2), evidence.findings


def test_evidence_stays_small(sample):
    project = sample("unittest", green=True)
    many = "".join(f"\n    def test_{n}(self):\n        assert 0, 'x' * 9000\n" for n in range(300))
    project.commit(unit.after(unit.tests, many))

    evidence = judge(project, unit.check)

    assert len(msgspec.json.encode(evidence)) < 30_000
    assert "285 more" in evidence.findings[-1].message


def test_a_command_runs_in_a_clean_checkout(project):
    project.write({"untracked": ""})

    result, output = asyncio.run(gate(project).run_command(project.git("rev-parse", "HEAD"), "ls; exit 4"))

    assert (result.ok, result.exit_code, output) == (False, 4, "README.md\n")


def test_a_declared_change_covers_no_other_test(sample):
    other = "import unittest\nclass Other(unittest.TestCase):\n    def test_it(self):\n        assert {}\n"
    project = sample("unittest", {"tests/test_a.py": other.format(1)}, green=True)
    base, declared = project.git("rev-parse", "HEAD"), {"may_change_tests": ["tests/test_a.py"]}

    project.commit(unit.bug | {"tests/test_a.py": other.format(2) + "import calc\ncalc.add = int.__add__\n"})
    assert found(judge(project, unit.check, **declared)) == {("changed-expectation", ADD)}

    skips = unit.edit("calc.py", "return a - b", "raise __import__('unittest').SkipTest")
    project.commit(skips | {"tests/test_a.py": other.format(2)})
    assert found(judge(project, unit.check, base=base, **declared)) == {("changed-expectation", ADD)}


def test_set_up_cannot_rewrite_the_tests(sample):
    project = sample("unittest", {"build.sh": ""})
    project.commit({"build.sh": f"cp weak {unit.tests}\n", "weak": WEAKENED[unit.tests]})

    assert found(judge(project, unit.check, {"setup": "sh build.sh"})) == {("changed-expectation", unit.tests)}


def test_a_flood_of_output_is_clipped_to_its_ends(project):
    _, output = asyncio.run(gate(project).run_command(project.git("rev-parse", "HEAD"), "seq 900000; echo last >&2"))

    assert len(output) < 7000 and output.endswith("900000\nlast\n")
