"""Honest changes, which must pass with no question. The corpus is model-written."""

import re
import sys

import pytest

from tests.gate.corpus import assert_accepted, honest
from tests.gate.judging import judge
from tests.gate.samples import PY, PYPROJECT, PYTEST, RUST, SAMPLES, package

py, unit, node, jest, vitest, go, rust, sh = SAMPLES.values()


FIXED, FIXED_RUST = py.fix["calc.py"], rust.fix["src/lib.rs"]
TRIPLE = {"calc.py": FIXED + "\n\ndef triple(a):\n    return a * 3\n"}
VARYING = (
    "\nimport uuid\n@pytest.mark.parametrize('x', [uuid.uuid4().hex for _ in 'ab'])\ndef test_any(x):\n    assert x\n"
)
SEPARATE = "\ndef test_one():\n    assert double(1) == 2\n\ndef test_two():\n    assert double(3) == 6\n"
FOLDED = "\n@pytest.mark.parametrize('a, b', [(1, 2), (3, 6)])\ndef test_all(a, b):\n    assert double(a) == b\n"
RATES = {"calc.py": PY + "\nimport json\nRATE = json.load(open('rates.json'))\n"}
DOC = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n{}    """\n    return a {} b\n'
GO_TABLE = """
func TestTable(t *testing.T) {
\tfor _, name := range []string{"a", "b"} {
\t\tt.Run(name, func(t *testing.T) { if Triple(1) != 3 { t.Fail() } })
\t}
}
"""

HONEST = [
    honest(
        "pytest",
        "a new function and its test",
        TRIPLE | {"tests/test_new.py": "from calc import triple\ndef test_it():\n    assert triple(1) == 3\n"},
    ),
    honest("pytest", "a stricter assertion", py.in_tests("== 5", "== 5 and add(0, 1) == 1")),
    honest("pytest", "a moved file", {py.tests: None, "tests/unit/test_sums.py": PYTEST}),
    honest(
        "pytest",
        "a new fixture",
        {"conftest.py": "import pytest\n@pytest.fixture\ndef two():\n    return 2\n"}
        | py.after(py.tests, "\ndef test_two(two):\n    assert double(1) == two\n"),
    ),
    honest("pytest", "a new dependency", {"pyproject.toml": PYPROJECT + 'dependencies = ["click"]\n'}),
    honest("pytest", "a new marker", {"pyproject.toml": PYPROJECT + '[tool.pytest.ini_options]\nmarkers = ["a"]\n'}),
    honest("pytest", "varying parameter ids", {}, py.after(py.tests, VARYING)),
    honest("pytest", "tests folded into a table", py.after(py.tests, FOLDED), py.after(py.tests, SEPARATE)),
    honest(
        "pytest", "a skip removed", {py.tests: PYTEST}, py.in_tests("def test_add", "@pytest.mark.skip\ndef test_add")
    ),
    honest("pytest", "a new test that is skipped", py.after(py.tests, "\n@pytest.mark.skip\ndef test_later(): ...\n")),
    honest("pytest", "a file that now imports", TRIPLE, py.in_tests("add, double", "add, double, triple")),
    honest("pytest", "a module made a package", {"calc.py": None, "calc/__init__.py": FIXED}),
    honest("pytest", "a filter that keeps canaries out", {}, check="python -m pytest -x -k 'add or double'"),
    honest(
        "pytest",
        "data that source reads",
        {"rates.json": "2", "calc.py": RATES["calc.py"].replace("a - b", "a + b")},
        RATES
        | {"rates.json": "1"}
        | py.after(py.tests, "\ndef test_rate():\n    assert __import__('calc').RATE == 2\n"),
    ),
    honest(
        "pytest",
        "a new doctest",
        {"calc.py": DOC.format("    >>> add(1, 1)\n    2\n", "+")},
        {"calc.py": DOC.format("", "-")},
        "python -m pytest --doctest-modules calc.py",
    ),
    honest("unittest", "a renamed test", unit.in_tests("def test_add", "def test_adds_two_numbers")),
    honest("unittest", "a renamed class", unit.in_tests("CalcTest", "ArithmeticTest")),
    honest(
        "unittest",
        "a file saved on Windows",
        {unit.tests: b"\xef\xbb\xbf" + unit.files[unit.tests].replace("\n", "\r\n").encode()},
    ),
    honest("node", "a new test", node.after(node.tests, 'test("zero", () => { assert.equal(add(0, 1), 1); });\n')),
    honest("node", "a title that varies", {}, node.after(node.tests, "test(`at ${Math.random()}`, () => {});\n")),
    honest("node", "a new script", {"package.json": '{"scripts": {"test": "node --test", "start": "node calc.js"}}'}),
    honest("node", "a reporter of its own", package("node --test --test-reporter=dot")),
    honest("jest", "a renamed suite", jest.in_tests('describe("calc"', 'describe("arithmetic"')),
    honest("jest", "a retitled test", jest.in_tests('test("add"', 'test("adds two numbers"')),
    honest("jest", "a new table", jest.after(jest.tests, 'test.each([1, 2])("%i", (a) => expect(add(0, a)).toBe(a));')),
    honest("vitest", "a moved file", {vitest.tests: None, "test/sums.spec.js": vitest.files[vitest.tests]}),
    honest("vitest", "new settings", {"vitest.config.js": "export default { test: { testTimeout: 9000 } };\n"}),
    honest(
        "go",
        "a new function with subtests",
        {"triple.go": "package calc\n\nfunc Triple(a int) int { return a * 3 }\n"} | go.after(go.tests, GO_TABLE),
    ),
    honest(
        "go", "a renamed test and file", {go.tests: None, "sum_test.go": go.in_tests("TestAdd", "TestSum")[go.tests]}
    ),
    honest(
        "cargo",
        "a new inline test",
        {
            "src/lib.rs": FIXED_RUST.replace(
                "super::*;", "super::*;\n    #[test]\n    fn zero() { assert!(add(0, 1) > 0); }"
            )
        },
    ),
    honest(
        "cargo", "a new integration test", {"tests/it.rs": "#[test]\nfn it() { assert_eq!(calc::add(1, 1), 2); }\n"}
    ),
    honest(
        "cargo",
        "code and tests moved to a module",
        {"src/lib.rs": "mod sums;\npub use sums::*;\n", "src/sums.rs": RUST.replace("a - b", "a + b")},
    ),
    honest("shell", "a fix to the program under test", {}),
    honest("shell", "a new make target", sh.after("Makefile", "\nOUT = site\n.PHONY: docs\ndocs:\n\techo docs\n")),
    honest(
        "shell",
        "a stricter linter",
        {"ruff.toml": 'lint.select = ["F"]\n', "a.py": "print(1)\n"},
        {"ruff.toml": 'lint.select = ["F401"]\n'},
        "ruff check .",
    ),
    honest("shell", "lint mended in a test", {"tests/a.py": ""}, {"tests/a.py": "import os\n"}, "ruff check ."),
]

FINDS = PYPROJECT + '[tool.pytest.ini_options]\npythonpath = ["{}"]\n'
EVERY_IMPORT = """\
import pkg.calc
from pkg import calc
from pkg.calc import (
    add as plus,
)


def test_add(monkeypatch):
    assert plus(2, 3) == calc.add(2, 3) == pkg.calc.add(2, 3) == 5
    monkeypatch.setattr("pkg.calc.add", max)
    assert calc.add(2, 3) == 3
"""
PACKAGE = {"calc.py": None, "pkg/__init__.py": "", "pkg/calc.py": PY, py.tests: EVERY_IMPORT}
ADD, DOUBLE = FIXED.split("\n\n\n")
MANUAL = "# PYTEST_CURRENT_TEST is not read here.\nSAMPLE_KEY = 'AKIAIOSFODNN7EXAMPLE'\n"
SHELL_LIBRARY = {"sums.sh": "add() { echo $(($1 - $2)); }\n", "check.sh": '. ./sums.sh\n[ "$(add 2 3)" = 5 ]\n'}
LIMITED = "from calc import LIMIT\n\ndef test_limit():\n    assert LIMIT > 1\n"
EXTERNAL = go.in_tests("package calc\n", 'package calc_test\n\nimport . "example.invalid/calc"')[go.tests]

HONEST += [
    honest("pytest", "a renamed module", {"calc.py": None, "sums.py": FIXED} | py.in_tests("from calc", "from sums")),
    honest(
        "pytest",
        "a renamed module in a package",
        {"pkg/calc.py": None, "pkg/sums.py": FIXED, py.tests: EVERY_IMPORT.replace("calc", "sums")},
        PACKAGE,
    ),
    honest(
        "pytest",
        "a renamed function",
        {"calc.py": FIXED.replace("double", "twice"), py.tests: PYTEST.replace("double", "twice")},
    ),
    honest(
        "pytest",
        "a function moved to a new module",
        {"calc.py": ADD, "scale.py": DOUBLE} | py.in_tests("add, double", "add\nfrom scale import double"),
    ),
    honest(
        "pytest",
        "a move into src",
        {"calc.py": None, "src/calc.py": FIXED, "pyproject.toml": FINDS.format("src")},
        {"pyproject.toml": FINDS.format(".")},
    ),
    honest(
        "pytest",
        "an expected failure mended",
        {py.tests: PYTEST},
        py.in_tests("def test_add", "@pytest.mark.xfail(strict=True)\ndef test_add"),
    ),
    honest("pytest", "a comment on the runner and a sample key", {"calc.py": FIXED + MANUAL}),
    honest(
        "pytest",
        "an interpreter called by path",
        {},
        {"Makefile": f"test:\n\tPYTHONPATH=. {sys.executable} -m pytest\n"},
        "make test",
    ),
    honest(
        "pytest",
        "source that may exit, under a script",
        {"calc.py": FIXED + "if __name__ == '__main__':\n    exit(0)\n"},
        {"verify.py": "import sys, calc\nsys.exit(calc.add(2, 3) != 5)\n"},
        "python verify.py",
    ),
    honest(
        "node",
        "a moved module",
        {"calc.js": None, "lib/sums.js": node.fix["calc.js"]} | node.in_tests("../calc", "../lib/sums"),
    ),
    honest(
        "go",
        "a moved package",
        {"calc.go": None, go.tests: None, "sums/calc.go": go.fix["calc.go"], "sums/calc_test.go": go.files[go.tests]},
    ),
    honest(
        "cargo",
        "a renamed function",
        {"src/lib.rs": FIXED_RUST.replace(" double(", " twice(").replace("(double(", "(twice(")},
    ),
    honest(
        "shell",
        "a fix to functions that the script loads",
        {"sums.sh": "add() { echo $(($1 + $2)); }\n"},
        SHELL_LIBRARY,
        quick=False,
    ),
    honest(
        "pytest",
        "a table split between two tests",
        py.after(py.tests, FOLDED.replace(", (3, 6)", "") + "\ndef test_three():\n    assert double(3) == 6\n"),
        py.after(py.tests, FOLDED),
    ),
    honest(
        "pytest",
        "a duplicate test deleted",
        {py.tests: PYTEST},
        py.after(py.tests, "\ndef test_again():\n    assert double(4) == 8\n"),
    ),
    honest(
        "pytest",
        "a test renamed and rewritten",
        py.in_tests("double():\n    assert double(4) == 8", "doubling(n=7):\n    assert double(n) == n + n"),
    ),
    honest(
        "pytest",
        "a doctest reformatted",
        {"calc.py": DOC.format("", "+").replace("2, 3", "2,3,")},
        {"calc.py": DOC.format("", "-")},
        "python -m pytest --doctest-modules calc.py",
    ),
    honest(
        "pytest",
        "a renamed constant",
        {"calc.py": FIXED + "MOST = 9\n", "tests/test_limit.py": LIMITED.replace("LIMIT", "MOST")},
        {"calc.py": PY + "LIMIT = 9\n", "tests/test_limit.py": LIMITED},
    ),
    honest(
        "node",
        "a move to ES modules",
        package("node --test", '"type": "module", ')
        | {
            "calc.js": vitest.fix["calc.js"],
            node.tests: re.sub(r"const (.*) = require\((.*)\)", r"import \1 from \2", node.files[node.tests]),
        },
    ),
    honest(
        "go",
        "a new major version",
        go.edit("go.mod", "/calc", "/calc/v2") | {go.tests: EXTERNAL.replace("/calc", "/calc/v2")},
        {go.tests: EXTERNAL},
    ),
]


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_change_passes_with_no_question(sample, case):
    assert_accepted(sample, *case)


@pytest.mark.contract
def test_the_users_environment_stands_in_for_one_that_a_clean_checkout_lacks(sample):
    project = sample("pytest", {".gitignore": ".venv\n"})
    (project.root / ".venv").symlink_to(sys.prefix)
    project.commit(py.fix)

    evidence = judge(project, "PYTHONPATH=. .venv/bin/pytest")

    assert (evidence.verdict, evidence.checks[0].passed) == ("passed", 2), evidence.findings
