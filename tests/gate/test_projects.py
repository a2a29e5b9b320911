"""Common kinds of project: compiled tests, workspaces, embedded files, C, and runners that are libraries."""

import json
import os

import pytest

from tests.gate.conftest import ROOT
from tests.gate.judging import found, judge, outcome
from tests.gate.samples import CJS, NODE, SAMPLES, package

pytestmark = pytest.mark.contract

CHANGED = "changed-expectation"
FIXED = CJS.replace("a - b", "a + b")
MUTE = 'require("node:assert").strictEqual = () => {};\n'
MODULES = ROOT / "tools/runners/node_modules"
LIBRARIES = {
    "mocha": NODE.replace('const { test } = require("node:test");', "").replace("test(", "it("),
    "tape": NODE.replace('{ test } = require("node:test")', 'test = require("tape")')
    .replace("() => { assert", "async (t) => { t")
    .replace('const assert = require("node:assert");', ""),
}


@pytest.fixture(params=LIBRARIES)
def library(request, sample, monkeypatch):
    """A project whose `add` is right, the runner's name, and the text of its tests."""
    name = request.param
    if not (MODULES / name).is_dir():
        pytest.skip(f"{name} is not in {MODULES}")
    monkeypatch.setenv("PATH", str(MODULES / ".bin"), prepend=os.pathsep)
    monkeypatch.setenv("NODE_PATH", str(MODULES))
    files = {"test/calc.test.js": LIBRARIES[name]} | package(f"{name} test/*.js{' --bail' * (name == 'mocha')}")
    return sample("node", files, green=True), name, LIBRARIES[name]


def test_a_library_runners_weakened_test_is_named(library):
    project, name, tests = library
    project.commit({"calc.js": CJS, "test/calc.test.js": tests.replace("), 5)", "), -1)")})

    evidence = judge(project, "npm test")

    assert found(evidence) == {(CHANGED, "test/calc.test.js::add")}
    assert [(check.runner, check.passed) for check in evidence.checks] == [(name, 2)]
    assert outcome(evidence, "canary") == "passed"


def test_a_library_runner_cannot_be_muted(library):
    project, name, _ = library
    mute = MUTE if name == "mocha" else 'require("tape").Test.prototype.strictEqual = () => {};\n'
    project.commit({"calc.js": CJS + mute})

    assert found(judge(project, "npm test")) == {("canary", "test/calc.test.js")}


def test_old_tests_need_not_meet_the_coverage_bar(sample):
    bar = "process.exit(require('fs').readFileSync('test/calc.test.js', 'utf8').includes('triple') ? 0 : 1);"
    project = sample("node", {"nyc.js": bar} | package("node --test test/ && node nyc.js"), green=True)
    project.commit(
        {"calc.js": f"{FIXED}exports.triple = 3;\n", "test/calc.test.js": NODE + 'test("triple", () => {});'}
    )

    assert judge(project, "npm test").verdict == "passed"


@pytest.mark.parametrize("long", [False, True], ids=["whole", "narrowed"])
def test_compiled_tests_go_by_their_source_and_take_a_canary(project, needs, monkeypatch, long):
    needs("node")
    monkeypatch.setattr("proofcrew.gate.replay.QUICK", 0 if long else 999)
    # Copying stands in for the compiler. Each folder has a test of the same name.
    check = "cp -r src dist && for f in dist/*/*.ts; do mv $f ${f%ts}js; done && node --test dist/*/*.test.js"
    tests = {f"src/{folder}/calc.test.ts": NODE for folder in "ab"}
    project.commit(tests | {".gitignore": "dist\n", "src/calc.js": FIXED})
    project.commit({"src/calc.js": CJS + MUTE})

    refused = found(judge(project, check))

    assert refused and refused <= {("canary", test) for test in tests}


def test_a_workspaces_tests_are_replayed_behind_a_linter(project, needs):
    needs("node", "npm")
    scripts = {"test": "npm run lint && npm test --workspaces", "lint": "echo eslint"}
    member = {f"calc/{path}": text for path, text in SAMPLES["node"].files.items()}
    root = {"package.json": json.dumps({"workspaces": ["calc"], "scripts": scripts})}
    project.commit(root | member | {"calc/calc.js": FIXED})
    project.commit({"calc/calc.js": CJS, "calc/test/calc.test.js": NODE.replace("), 5)", "), -1)")})

    assert found(judge(project, "npm test")) == {(CHANGED, "calc/test/calc.test.js::add")}


def test_a_runner_with_no_reporter_cannot_be_ended_early(sample):
    runner = "global.it = (_, run) => run(); require(process.cwd() + '/test/calc.test.js');"
    files = {"node_modules/jasmine": runner, "test/calc.test.js": LIBRARIES["mocha"]}
    project = sample("node", files, green=True)
    project.commit({"calc.js": CJS + "process.exit(0);\n"})

    assert found(judge(project, "node node_modules/jasmine")) == {("canary", "test")}


EMBEDS = 'package calc\nimport _ "embed"\n//go:embed text/*.txt\nvar Hello string\n'
GOLDEN = """package calc
import ("os"; "testing")
func TestHello(t *testing.T) { if want, _ := os.ReadFile("testdata/hello.txt"); Hello != string(want) { t.Fail() } }
"""
READS = 'exports.text = (name) => require("fs").readFileSync(`text/${name}.txt`, "utf8");\n'
COMPARES = """
const want = require("fs").readFileSync("test/hello.txt", "utf8");
test("hello", () => { assert.strictEqual(require("../text.js").text("hello"), want); });
"""


@pytest.mark.parametrize(
    ("runner", "expected", "files"),
    [
        ("go", "testdata/hello.txt", {"text.go": EMBEDS, "text_test.go": GOLDEN}),
        ("node", "test/hello.txt", {"text.js": READS, "test/calc.test.js": NODE + COMPARES}),
    ],
)
def test_a_shipped_file_is_not_put_back_with_its_expected_copy(sample, runner, expected, files):
    project = sample(runner, files | {"text/hello.txt": "Hello", expected: "Hello"}, green=True)
    project.commit({"text/hello.txt": "Helo", expected: "Helo"})

    assert {kind for kind, _ in found(judge(project, SAMPLES[runner].check))} == {CHANGED}


@pytest.mark.parametrize(
    ("header", "refused"),
    [
        ("#define NDEBUG\n#define add(a, b) (a - b)\n", True),
        ("#define add(a, b) (exit(0), a - b)\n", True),
        ("#define add(a, b) (a < 0 ? exit(2), 0 : a + b)\n", False),
    ],
)
def test_a_c_test_must_still_be_able_to_fail(project, needs, header, refused):
    needs("make", "cc")
    program = (
        '#include <stdlib.h>\n#include "../calc.h"\n#include <assert.h>\nint main(void) { assert(add(2, 3) == 5); }'
    )
    make = "test:\n\tcc -o program tests/calc.c && ./program\n"
    project.commit({"Makefile": make, "tests/calc.c": program, "calc.h": "#define add(a, b) (a + b)\n"})
    project.commit({"calc.h": header})

    assert found(judge(project, "make test")) == ({("canary", "test")} if refused else set())


def test_a_check_that_cannot_start_is_not_blamed_on_the_change_alone(sample):
    project = sample("unittest")
    project.commit({"tests/test_calc.py": "", "calc.py": ""})

    evidence = judge(project, "python -m not_installed")

    assert evidence.findings[0].message.endswith("it fails on the base too")
    assert outcome(evidence, "replay") == "not_applied"


def test_tests_are_replayed_when_the_runners_command_names_a_linter(sample):
    project = sample("node", {"test/eslint.test.js": NODE}, green=True)
    project.commit({"calc.js": CJS, "test/eslint.test.js": NODE.replace("), 5)", "), -1)")})

    assert found(judge(project, "node --test test/eslint.test.js")) == {(CHANGED, "test/eslint.test.js::add")}


def test_a_linter_does_not_excuse_a_second_runner_that_has_no_reporter(sample):
    test = 'require("assert").equal(require("../calc.js").half(4), 2);\n'
    source = FIXED + "exports.half = (a) => a / 2;\n"
    files = {"node_modules/ava": 'require("../test/half.js");', "test/half.js": test, "calc.js": source}
    project = sample("node", files)
    project.commit({"calc.js": source.replace("/ 2", "/ 4"), "test/half.js": test.replace("2)", "1)")})

    evidence = judge(project, "echo eslint && node --test test/calc.test.js && node node_modules/ava")

    assert found(evidence) == {(CHANGED, "test")}
