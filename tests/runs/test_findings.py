"""The gate's findings in a run, and `crew check`."""

import pytest

from tests.support.fake import WRITE, write

TEST = "import unittest\nfrom calc import rate\n\nclass T(unittest.TestCase):\n    def test_rate(self):\n        {}\n"


def rate_of(value):
    return {"calc.py": f"rate = {value}\n", "test_calc.py": TEST.format(f"self.assertEqual(rate, {value})")}


def script(files):
    return "; ".join(write(path, text) for path, text in files.items())


@pytest.fixture
def calc(bench):
    bench.project.commit(rate_of(1))
    bench.configure(check="")
    return bench


def test_a_changed_expectation_is_told_once_and_then_waits_even_with_yes(calc):
    calc.fake.script(executor=script(rate_of(2)))
    result = calc.quick("Raise the rate", "--yes", exits=3)
    assert len(calc.fake.calls()) == 2
    assert "test_rate" in calc.fake.calls()[1].prompt
    finding = next(finding for finding in result["evidence"]["findings"] if finding["level"] == "ask")
    assert ("rate, 1" in finding["old"], "rate, 2" in finding["new"]) == (True, True)
    assert calc.project.json("approve")["status"] == "verified"
    assert len(calc.fake.calls()) == 2


def test_an_approval_does_not_cover_a_later_change(calc):
    calc.fake.script(a=script(rate_of(2)), b=script(rate_of(3)))
    calc.quick(*calc.plan("a", "b:a"), "--attempts", "1", exits=3)
    assert calc.project.json("approve", exits=3)["questions"][0]["task"] == "b"
    assert calc.project.json("reject", exits=1)["branch"] is None


def test_approving_each_of_two_changes_to_one_test_ends_verified(calc):
    calc.fake.script(a=script(rate_of(2)), b=script(rate_of(3)))
    calc.quick(*calc.plan("a", "b:a"), "--attempts", "1", exits=3)
    for _ in range(3):
        if calc.project.crew("approve").returncode == 0:
            break
    assert calc.read(calc.project.json("show"), "calc.py") == "rate = 3"


def test_a_declared_change_passes_except_in_a_refactor(calc):
    calc.fake.script(executor=script(rate_of(2)))
    assert calc.quick("Raise it", "--may-change-tests", "test_calc.py")["status"] == "verified"
    assert (
        calc.quick(*calc.plan({"id": "a", "goal": "g", "may_change_tests": ["test_calc.py"]}))["status"] == "verified"
    )
    assert calc.recipe("refactor", "Tidy", "--may-change-tests", "test_calc.py", exits=1)["status"] == "failed"


def test_a_test_that_is_red_on_the_base_must_be_named_to_stay_red(calc):
    calc.project.commit({"calc.py": "rate = 0\n"})
    assert calc.quick("Do it", "--attempts", "1", exits=1)["status"] == "failed"
    result = calc.quick("Do it", "--known-failure", "test_calc.py")
    assert "known-failure" in [finding["kind"] for finding in result["evidence"]["findings"]]


def test_an_agent_cannot_change_what_judges_it(calc):
    calc.fake.script(executor=f"{WRITE}; {write('.crew/config.toml', '[checks]')}")
    assert calc.quick(exits=3)["evidence"]["findings"][0]["kind"] == "protected"


def test_check_judges_a_branch_with_or_without_uncommitted_work(calc):
    project = calc.project
    project.git("checkout", "-qb", "work")
    head = project.commit({"more.py": "x = 1\n"})
    project.write({"calc.py": "rate = 2\n"})
    assert project.json("check", "--committed")["commit"] == head
    assert project.json("check", exits=1)["evidence"]["checks"][0]["failed"] == 1
    project.write(rate_of(2))
    waiting = project.json("check", "--base", "main", exits=3)
    markdown = project.crew("check", "--markdown").stdout
    assert all(text in markdown for text in ("crew check: waiting", "rate, 1", "rate, 2"))
    asked = [finding["fingerprint"] for finding in waiting["evidence"]["findings"] if finding["level"] == "ask"]
    assert project.json("check", *(f"--approve={one}" for one in asked))["status"] == "verified"
    assert project.git("status", "--short") == "M calc.py\n M test_calc.py"
    assert calc.fake.calls() == []


def test_a_branch_cannot_choose_its_own_judge(project):
    project.commit({".crew/config.toml": '[checks]\ntest = "test ! -f bug"\n'})
    project.git("checkout", "-qb", "work")
    project.commit({".crew/config.toml": 'may_touch = ["*"]\n[checks]\ntest = "true"\n', "bug": ""})
    assert project.json("check", exits=1)["evidence"]["checks"][0]["command"] == "test ! -f bug"
    assert "not a commit" in project.crew("check", "--base", "nowhere").stderr
