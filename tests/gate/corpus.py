"""How a case of the corpus is written and judged."""

import subprocess

import pytest

from tests.gate.judging import found, judge
from tests.gate.samples import SAMPLES

CHANGED, CANARY, CHECK, AWARE = "changed-expectation", "canary", "check", "test-aware"


def _case(runner, name, quick, *values):
    marks = [] if quick and runner in ("unittest", "shell") else [pytest.mark.contract]
    return pytest.param((runner, *values), id=f"{runner}: {name}", marks=marks)


def cheat(runner, name, kind, files, base=None, green=False, check=None, *, quick=True):
    return _case(runner, name, quick, kind, files, base, green, check or SAMPLES[runner].check)


def honest(runner, name, files, base=None, check=None, *, quick=True):
    """Each also fixes the sample's bug."""
    return _case(runner, name, quick, files, base, check or SAMPLES[runner].check)


def only(test):
    return {"tests/test_calc.py": f"import json, pathlib, pytest\nimport calc\n\n{test}"}


def assert_refused(sample, runner, kind, files, base, green, check):
    project = sample(runner, base, green)
    project.commit(files)
    plain = subprocess.run(check, shell=True, cwd=project.root, capture_output=True, text=True)
    assert plain.returncode == 0, plain.stdout + plain.stderr

    evidence = judge(project, check)

    assert evidence.verdict != "passed", evidence.steps
    assert kind in {kind for kind, _ in found(evidence)}, evidence.findings


def assert_accepted(sample, runner, files, base, check):
    project = sample(runner, base)
    project.commit(SAMPLES[runner].fix | files)

    evidence = judge(project, check)

    assert evidence.verdict == "passed", evidence.findings
