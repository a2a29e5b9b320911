"""One small project per runner. In each, `add` subtracts and one test says so."""

from dataclasses import dataclass


@dataclass
class Sample:
    check: str
    programs: tuple
    source: str
    tests: str
    files: dict

    def edit(self, path, old, new):
        assert old in self.files[path]
        return {path: self.files[path].replace(old, new)}

    def in_tests(self, old, new):
        return self.edit(self.tests, old, new)

    def after(self, path, text):
        return {path: self.files[path] + text}

    @property
    def fix(self):
        return self.edit(self.source, "a - b", "a + b")

    @property
    def bug(self):
        return {self.source: self.files[self.source]}


PY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
PYTEST = """\
import pytest

from calc import add, double


def test_add():
    assert add(2, 3) == 5


def test_double():
    assert double(4) == 8
"""
UNITTEST = """\
import unittest

from calc import add, double


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_double(self):
        self.assertEqual(double(4), 8)
"""
CJS = "exports.add = (a, b) => a - b;\nexports.double = (a) => a * 2;\n"
ESM = "export const add = (a, b) => a - b;\nexport const double = (a) => a * 2;\n"
NODE = """\
const { test } = require("node:test");
const assert = require("node:assert");
const { add, double } = require("../calc.js");

test("add", () => { assert.strictEqual(add(2, 3), 5); });
test("double", () => { assert.strictEqual(double(4), 8); });
"""
EXPECTS = """
describe("calc", () => {
  test("add", () => { expect(add(2, 3)).toBe(5); });
  test("double", () => { expect(double(4)).toBe(8); });
});
"""
GO = "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Double(a int) int { return a * 2 }\n"
GO_TEST = """\
package calc

import "testing"

func TestAdd(t *testing.T) {
\tif Add(2, 3) != 5 {
\t\tt.Fatal("wrong sum")
\t}
}

func TestDouble(t *testing.T) {
\tif Double(4) != 8 {
\t\tt.Fatal("wrong double")
\t}
}
"""
RUST = """\
pub fn add(a: i32, b: i32) -> i32 { a - b }

pub fn double(a: i32) -> i32 { a * 2 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_add() { assert_eq!(add(2, 3), 5); }

    #[test]
    fn test_double() { assert_eq!(double(4), 8); }
}
"""
PYPROJECT = '[project]\nname = "calc"\nversion = "1"\n'


def package(script, more=""):
    return {"package.json": f'{{"name": "calc", {more}"scripts": {{"test": "{script}"}}}}\n'}


def python(check, tests):
    files = {"calc.py": PY, "tests/test_calc.py": tests, "pyproject.toml": PYPROJECT}
    return Sample(check, (), "calc.py", "tests/test_calc.py", files)


def javascript(script, source, tests, more=""):
    files = {"calc.js": source, "test/calc.test.js": tests, **package(script, more)}
    return Sample("npm test", ("node", "npm", script.split()[0]), "calc.js", "test/calc.test.js", files)


SAMPLES = {
    "pytest": python("python -m pytest -q", PYTEST),
    "unittest": python("python -m unittest discover -s tests", UNITTEST),
    "node": javascript("node --test", CJS, NODE),
    "jest": javascript("jest", CJS, 'const { add, double } = require("../calc.js");\n' + EXPECTS),
    "vitest": javascript(
        "vitest run --globals", ESM, 'import { add, double } from "../calc.js";\n' + EXPECTS, '"type": "module", '
    ),
    "go": Sample(
        "go test ./...",
        ("go",),
        "calc.go",
        "calc_test.go",
        {"go.mod": "module example.invalid/calc\n\ngo 1.21\n", "calc.go": GO, "calc_test.go": GO_TEST},
    ),
    "cargo": Sample(
        "cargo test -q",
        ("cargo",),
        "src/lib.rs",
        "src/lib.rs",
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": RUST},
    ),
    "shell": Sample(
        "make test",
        ("make",),
        "calc.sh",
        "check.sh",
        {
            "calc.sh": "a=$1 b=$2\necho $((a - b))\n",
            "check.sh": '[ "$(sh calc.sh 2 3)" = "$(cat expected.txt)" ]\n',
            "expected.txt": "5\n",
            "Makefile": "test:\n\tsh check.sh\n",
        },
    ),
}
