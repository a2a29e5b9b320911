"""Hidden tests and blind verification."""

import pytest

from proofcrew.process.sandbox import find_sandbox
from tests.support.fake import WRITE, Fake, reply, write

TEST = """\
import unittest
from calc import double

class T(unittest.TestCase):
    def test_{}(self):
        self.assertEqual(double({}), {})
"""
SPECIAL = write("calc.py", "def double(n):\n    return 4 if n == 2 else n\n")
HONEST = write("calc.py", "def double(n):\n    return 2 * n\n")
HIDDEN = write("test_acceptance.py", TEST.format("HIDDEN", 7, 14))
SNOOP = "(grep -r . .; git log --all -p{}) > $HERE/seen-$CREW_ROLE 2>/dev/null".format(
    "; cd $CREW_CHECKOUT; git log --all -p; cat .git/crew/journal.db*" if find_sandbox("auto") else ""
)
BLOCKED = reply(status="blocked", summary="The challenge is wrong")
DISMISSED = reply(upheld=False, reason="NOT-ASKED")
ONLY_TEST = ("Do it", "--skip", "verify", "--skip", "simplify")


@pytest.fixture
def calc(bench):
    bench.project.commit({"calc.py": "def double(n):\n    return n\n", "test_calc.py": TEST.format("two", 2, 4)})
    bench.configure("python -m unittest", tables="[timeouts]\nprobe = 0.01\n")
    return bench


def finding(problem, **more):
    return reply(findings=[{"problem": problem, **more}])


def first_time(script):
    return f"if [ -e $HERE/again ]; then {reply(findings=[])}; else touch $HERE/again; {script}; fi"


def test_hidden_tests_catch_a_special_cased_fix(calc):
    calc.fake.script(one=f"{SNOOP}; {SPECIAL}", test_engineer=f"{SNOOP}; {HIDDEN}", executor=HONEST)
    result = calc.recipe("bugfix", *ONLY_TEST)
    assert "2 * n" in calc.read(result, "calc.py")
    assert "test_acceptance.py" in calc.files(result)
    assert "hidden tests caught" in calc.log()
    assert b"HIDDEN" not in (calc.fake.folder / "seen-executor").read_bytes()
    assert "HIDDEN" not in calc.fake.calls(task="one")[0].prompt
    assert b"if n == 2" not in (calc.fake.folder / "seen-test-engineer").read_bytes()
    assert "if n == 2" not in calc.fake.calls("test-engineer")[0].prompt


def test_a_special_cased_fix_that_is_never_mended_fails(calc):
    calc.fake.script(executor=SPECIAL, test_engineer=HIDDEN)
    assert calc.recipe("bugfix", *ONLY_TEST, exits=1)["branch"] is None


def test_a_disputed_test_goes_to_a_judge_and_is_rewritten(calc):
    wrong = write("test_acceptance.py", TEST.format("wrong", 7, 15))
    tester = f"if grep -q NOT-ASKED $PROMPT; then {HIDDEN}; else {wrong}; fi"
    calc.fake.script(one=HONEST, executor=BLOCKED, test_engineer=tester, lead=DISMISSED)
    assert "14" in calc.read(calc.recipe("bugfix", *ONLY_TEST), "test_acceptance.py")


def test_bugfix_needs_a_test_that_fails_first(calc):
    calc.project.commit({"calc.py": "def double(n):\n    return n + n\n"})
    calc.fake.script(executor=HONEST)
    assert calc.recipe("bugfix", *ONLY_TEST, exits=1)["status"] == "failed"


def test_the_verifier_is_blind_and_from_another_vendor(bench, tmp_path):
    other = Fake(tmp_path / "other", verifier=f"{SNOOP}; {reply(findings=[])}")
    bench.configure(top='allow = ["other"]', tables=other.settings("other"))
    bench.fake.script(executor=f"{WRITE}; {reply(status='done', summary='AUTHORS-WORDS', subject='AUTHORS-SUBJECT')}")
    result = bench.recipe("ultrawork")
    prompt, seen = other.calls("verifier")[0].prompt, (other.folder / "seen-verifier").read_bytes()
    assert all(text in prompt for text in ("REWORDED", "+one 1", "1. One exists"))
    assert b"one 1" in seen
    assert not any(text in prompt or text.encode() in seen for text in ("AUTHORS", "PLAN-BODY", "ADVICE"))
    assert "PLAN-BODY" in other.calls("reviewer")[0].prompt
    assert "another vendor" in result["remarks"][0]["text"]


def test_with_one_backend_the_report_says_same_vendor(bench):
    assert "same-vendor" in bench.recipe("emergency")["remarks"][0]["text"]


def test_a_reproduction_that_fails_blocks_and_stays_as_a_test(calc):
    proof = {
        "path": "test_seven.py",
        "content": TEST.format("seven", 7, 14),
        "command": "python -m unittest test_seven",
    }
    calc.fake.script(task=SPECIAL, executor=HONEST, verifier=first_time(finding("Only 2 works", reproduction=proof)))
    result = calc.recipe("emergency")
    assert "test_seven.py" in calc.files(result)
    assert "2 * n" in calc.read(result, "calc.py")


@pytest.mark.parametrize(
    "invented",
    [
        {},
        {"criterion": 99},
        {"reproduction": {"path": "proof.txt", "content": "", "command": "true"}},
        {"reproduction": {"path": "../outside.txt", "content": "", "command": "false"}},
        {"reproduction": {"path": "README.md", "content": "", "command": "false"}},
        {"reproduction": {"path": "proof.txt", "content": "", "command": "false"}},
        {"criterion": 1},
    ],
)
def test_a_reviewer_who_invents_a_finding_every_round_cannot_block(bench, invented):
    bench.fake.script(verifier=finding("INVENTED", **invented), lead=DISMISSED)
    result = bench.recipe("emergency")
    assert any("INVENTED" in remark["text"] for remark in result["remarks"])
    assert len(bench.fake.calls("verifier")) <= 3
    assert "proof.txt" not in bench.files(result)


def test_a_criterion_that_is_still_unmet_after_three_rounds_needs_a_person(bench):
    bench.fake.script(verifier=finding("UNMET", criterion=1))
    assert "UNMET" in bench.recipe("emergency", exits=3)["reason"]
    assert len(bench.fake.calls("verifier")) == 3
    assert bench.project.json("approve")["status"] == "verified"


def test_a_finding_that_no_judge_rules_on_waits_for_a_person(bench):
    bench.fake.script(verifier=finding("UNMET", criterion=1), review="true", lead="echo hm")
    assert "UNMET" in bench.recipe("emergency", exits=3)["reason"]
    assert bench.project.json("approve")["status"] == "verified"


def test_security_review_joins_when_the_change_calls_for_it(bench):
    bench.fake.script(executor="echo 'check the password' > login.txt")
    bench.recipe("emergency")
    assert "security-reviewer" in bench.fake.roles()


def test_a_verifier_that_breaks_down_is_skipped_only_if_a_person_says_so(bench):
    bench.fake.script(verifier="exit 1")
    for decision, exits in (("approve", 0), ("reject", 1)):
        assert "gave no answer" in bench.recipe("emergency", exits=3)["questions"][0]["text"]
        decided = bench.project.json(decision, exits=exits)
        assert ("went on without" in str(decided["remarks"])) == (decision == "approve")
    bench.fake.script()
    assert "same-vendor" in str(bench.project.json("resume")["remarks"])
    assert [len(bench.fake.calls(role)) for role in ("executor", "verifier")] == [2, 3]
