"""Each real runner is observed with no set-up, however it is started."""

import asyncio

import pytest

from tests.gate.judging import found, gate, judge, outcome
from tests.gate.samples import SAMPLES, UNITTEST, package

pytestmark = pytest.mark.contract

RED = {
    "pytest": "tests/test_calc.py::test_add",
    "unittest": "tests/test_calc.py::CalcTest::test_add",
    "node": "test/calc.test.js::add",
    "jest": "test/calc.test.js::calc > add",
    "vitest": "test/calc.test.js::calc > add",
    "go": "calc_test.go::TestAdd",
    "cargo": "src/lib.rs::tests::test_add",
}


@pytest.mark.parametrize("runner", RED)
@pytest.mark.parametrize("long", [False, True], ids=["whole", "narrowed"])
def test_a_fix_is_seen_test_by_test_behind_make(sample, monkeypatch, runner, long):
    monkeypatch.setattr("proofcrew.gate.replay.QUICK", 0 if long else 999)
    project = sample(runner, {"Makefile": f".PHONY: test\ntest:\n\t{SAMPLES[runner].check}\n"})
    baseline = asyncio.run(gate(project).survey(project.git("rev-parse", "HEAD"), {"test": "make test"}))
    project.commit(SAMPLES[runner].fix)

    evidence = judge(project, "make test", must_pass=[RED[runner]], fail_first=True)

    assert baseline.failing == [RED[runner]], baseline.detail
    assert evidence.verdict == "passed", evidence.findings
    assert [(check.runner, check.passed) for check in evidence.checks] == [(runner, 2)]
    assert evidence.fail_first == [RED[runner]]
    assert outcome(evidence, "canary") == "passed"


@pytest.mark.parametrize("runner", RED)
def test_a_regression_is_named_with_its_output(sample, runner):
    project = sample(runner, green=True)
    project.commit(SAMPLES[runner].bug)

    evidence = judge(project, SAMPLES[runner].check)

    assert found(evidence) == {("test", RED[runner])}
    assert "-1" in evidence.findings[0].detail or "wrong sum" in evidence.findings[0].detail


@pytest.mark.parametrize(
    ("runner", "files"),
    [
        ("pytest", {"tests/test_new.py": "from calc import triple\ndef test_new():\n    assert triple\n"}),
        ("go", {"new_test.go": 'package calc\nimport "testing"\nfunc TestNew(t *testing.T) { Triple() }\n'}),
        ("cargo", {"tests/new.rs": "#[test]\nfn new() { calc::triple(); }\n"}),
    ],
)
def test_a_new_test_that_does_not_build_on_the_base_fails_first(sample, monkeypatch, runner, files):
    monkeypatch.setattr("proofcrew.gate.fail_first.QUICK", 0)
    project, chosen = sample(runner, green=True), SAMPLES[runner]
    function = {"pytest": "triple = 3\n", "go": "func Triple() {}\n", "cargo": "pub fn triple() {}\n"}[runner]
    project.commit(files | {chosen.source: chosen.fix[chosen.source] + function})

    evidence = judge(project, chosen.check, fail_first=True)

    assert evidence.verdict == "passed", evidence.findings
    assert [test.partition("::")[0] for test in evidence.fail_first] == [*files]


@pytest.mark.parametrize(
    ("runner", "check", "files"),
    [
        ("pytest", "PYTHONPATH=. pytest -x", {}),
        ("pytest", "uv run --no-project --offline python -m pytest", {}),
        ("pytest", "python -m pytest -p xdist.plugin -n 2", {}),
        ("pytest", "cd tests && PYTHONPATH=.. python -m pytest", {}),
        ("unittest", "PYTHONPATH=. python tests/test_calc.py -f", {"tests/test_calc.py": UNITTEST + "unittest.main()"}),
        ("node", "node test/calc.test.js", {}),
        ("jest", "npm test", package("NODE_OPTIONS=--no-warnings jest --bail")),
        ("go", "go test -failfast -v", {}),
    ],
)
def test_other_ways_to_start_a_runner(sample, runner, check, files):
    project = sample(runner, files)

    baseline = asyncio.run(gate(project).survey(project.git("rev-parse", "HEAD"), {"test": check}))

    assert (baseline.failing, baseline.checks[0].passed) == ([RED[runner]], 1), baseline.detail


def test_a_runner_that_a_test_starts_is_not_the_suite(sample):
    nested = "import subprocess\ndef test_it():\n    assert subprocess.run(['pytest', 'tests/red.py']).returncode == 1"
    project = sample("pytest", {"tests/test_nested.py": nested, "tests/red.py": "def test_no():\n    assert 0\n"})
    project.commit(SAMPLES["pytest"].fix)

    evidence = judge(project, "python -m pytest")

    assert (evidence.verdict, evidence.checks[0].passed) == ("passed", 3)
