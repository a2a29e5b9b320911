import json

import pytest

from proofcrew.config.detect import Files, detect

PYTEST = {"tests/test_a.py": "def test(): ..."}
NODE = {"package.json": json.dumps({"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}})}
UV = {"uv.lock": "", "pyproject.toml": '[project.optional-dependencies]\ndev = ["pytest"]'}


@pytest.mark.parametrize(
    ("files", "checks", "setup"),
    [
        (PYTEST, ["python -m pytest -q"], ""),
        ({"tests/test_a.py": "class T(unittest.TestCase): ..."}, ["python -m unittest discover -s tests"], ""),
        (PYTEST | UV, ["uv run python -m pytest -q"], "uv sync --extra dev"),
        (PYTEST | {"pyproject.toml": "[tool.poetry]"}, ["poetry run python -m pytest -q"], "poetry install"),
        (NODE | {"package-lock.json": ""}, ["npm test"], "npm ci"),
        (NODE | {"pnpm-lock.yaml": ""}, ["pnpm test"], "pnpm install"),
        (NODE | {"yarn.lock": ""}, ["yarn test"], "yarn install"),
        ({"package.json": '{"scripts": {"test": "node --test", "lint": "x"}}'}, ["npm test", "npm run lint"], ""),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, [], ""),
        ({"package.json": "{broken", "pyproject.toml": "[broken"}, [], ""),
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
