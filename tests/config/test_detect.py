import json

import pytest

from proofcrew.config.detect import Files, detect

PYTEST = {"tests/test_a.py": "def test(): ..."}
NODE = {"package.json": json.dumps({"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}})}
UV = {"uv.lock": "", "pyproject.toml": '[project.optional-dependencies]\ndev = ["pytest"]'}
BUILT = {"test/a.js": "const a = require('../dist/a');"}
INSTALL = "npm install --no-package-lock"


def package(path="package.json", main=None, workspaces=None, **scripts):
    return {path: json.dumps({"name": path, "main": main, "workspaces": workspaces, "scripts": scripts})}


@pytest.mark.parametrize(
    ("files", "checks", "setup"),
    [
        (PYTEST, ["python -m pytest -q"], ""),
        ({"tests/test_a.py": "class T(unittest.TestCase): ..."}, ["python -m unittest discover -s tests"], ""),
        ({"manage.py": "", "shop/tests.py": ""}, ["python manage.py test"], ""),
        (PYTEST | UV, ["uv run python -m pytest -q"], "uv sync --extra dev"),
        (PYTEST | {"pyproject.toml": "[tool.poetry]"}, ["poetry run python -m pytest -q"], "poetry install"),
        (NODE | {"package-lock.json": ""}, ["npm test"], "npm ci"),
        (NODE | {"pnpm-lock.yaml": ""}, ["pnpm test"], "pnpm install"),
        (NODE | {"yarn.lock": ""}, ["yarn test"], "yarn install"),
        ({"package.json": '{"scripts": {"test": "node --test", "lint": "x"}}'}, ["npm test", "npm run lint"], ""),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, [], ""),
        ({"package.json": "{broken", "pyproject.toml": "[broken"}, [], ""),
        (BUILT | package(build="tsc", test="mocha"), ["npm run build && npm test"], ""),
        (package(build="tsc", test="node --test build/"), ["npm run build && npm test"], ""),
        (
            {"a.test.js": "import a from '..'"} | package(main="./lib/a.js", build="tsc", test="jest"),
            ["npm run build && npm test"],
            "",
        ),
        ({"a.test.ts": "import a from './a'"} | package(main="dist/a.js", build="tsc", test="jest"), ["npm test"], ""),
        (BUILT | package(build="tsc", pretest="npm run build", test="mocha"), ["npm test"], ""),
        (BUILT | package(build="tsc", prepare="tsc", test="mocha"), ["npm test"], ""),
        (BUILT | {"dist/a.js": ""} | package(build="tsc", test="mocha"), ["npm test"], ""),
        (
            package(workspaces=["*"]) | package("a/package.json", test="jest"),
            ["npm run test --workspaces --if-present"],
            INSTALL,
        ),
        (
            {"pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "b/b.test.js": "import a from 'a/package.json'"}
            | package("a/package.json", main="dist/a.js", build="tsc", test="jest"),
            ["pnpm -r run build && pnpm -r run test"],
            "pnpm install",
        ),
        (package() | package("example/package.json", test="jest"), [], ""),
        ({"go.mod": "", "go.sum": ""}, ["go test ./..."], "go mod download"),
        ({"Cargo.toml": "[package]"}, ["cargo test"], ""),
        (PYTEST | UV | {"Makefile": "test := 1\nall test: x\r\n"}, ["make test"], "uv sync --extra dev"),
        ({"Makefile": "test := 1\n.PHONY: test\n"}, [], ""),
        (PYTEST | NODE, ["python -m pytest -q", "npm test"], "npm install --no-package-lock"),
    ],
)
def test_checks_and_set_up_are_found(files, checks, setup):
    found = detect(Files(frozenset(files), files.__getitem__))
    assert (list(found.checks.values()), found.setup) == (checks, setup)
