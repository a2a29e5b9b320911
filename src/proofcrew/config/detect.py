"""Finding a project's checks and set-up command from its files, without running anything."""

import json
import re
import shutil
import tomllib
from collections.abc import Callable
from typing import Any, cast

from msgspec import Struct

_PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements.txt")
_NODE_CHECKS = ("test", "lint", "typecheck", "type-check")
_NODE_TEST = re.compile(r"((^|/)(tests?|__tests__|spec)(/.*)?|\.(test|spec))\.[cm]?[jt]sx?$")
_BUILDS = re.compile(r"(run|run-s|run-p|yarn|pnpm) (build|compile)|\b(tsc(?!.*--noEmit)|tsup|rollup|babel |turbo|nx)\b")
_IN_MEMBERS = {"npm": "npm run {} --workspaces --if-present", "pnpm": "pnpm -r run {}"}
_MOST_READ = 30


class Files(Struct, frozen=True):
    paths: frozenset[str]
    read: Callable[[str], str]

    def text(self, path: str) -> str:
        return self.read(path) if path in self.paths else ""

    def parsed(self, path: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """A manifest that is broken may be the very thing to fix, so it only tells us nothing."""
        try:
            return _table(parse(self.text(path)))
        except (ValueError, RecursionError):
            return {}


class Detected(Struct, frozen=True):
    checks: dict[str, str] = {}
    setup: str = ""


def _table(value: object) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def _python_runner(files: Files, tests: list[str]) -> str:
    declared = {"pytest.ini", "conftest.py", "tests/conftest.py"} & files.paths
    if declared or any("pytest" in files.text(name) for name in _PYTHON_SETTINGS):
        return "-m pytest -q"
    if "manage.py" in files.paths:
        return "manage.py test"
    if not all("TestCase" in text and "pytest" not in text for text in map(files.text, tests[:10])):
        return "-m pytest -q"
    folder = tests[0].rpartition("/")[0]
    is_loose = folder and f"{folder}/__init__.py" not in files.paths
    return f"-m unittest discover -s {folder}" if is_loose else "-m unittest"


def _python(files: Files) -> Detected:
    manifest = files.parsed("pyproject.toml", tomllib.loads)
    tools = _table(manifest.get("tool"))
    extras = _table(_table(manifest.get("project")).get("optional-dependencies"))
    extra = next((name for name in extras if "pytest" in str(extras[name]) and re.fullmatch(r"[\w.-]+", name)), "")
    if "uv.lock" in files.paths or ("uv" in tools and "project" in manifest):
        setup, python = "uv sync" + (f" --extra {extra}" if extra else ""), "uv run python"
    elif "poetry.lock" in files.paths or "poetry" in tools:
        setup, python = "poetry install" + (f" --extras {extra}" if extra else ""), "poetry run python"
    else:
        setup, python = "", "python" if shutil.which("python") else "python3"
    tests = sorted(filter(_PYTHON_TEST.search, files.paths))
    if not tests and "pytest" not in tools and "pytest.ini" not in files.paths:
        return Detected(setup=setup)
    return Detected({"test": f"{python} {_python_runner(files, tests)}"}, setup)


def _script(manifest: dict[str, Any], name: str) -> str:
    script = str(_table(manifest.get("scripts")).get(name, ""))
    return "" if "no test specified" in script else script


def _members(files: Files) -> list[str]:
    paths = (path for path in files.paths if path.endswith("/package.json") and "node_modules/" not in path)
    return sorted(paths, key=lambda path: (path.count("/"), path))[:_MOST_READ]


def _tests_a_build(files: Files, manifests: list[dict[str, Any]]) -> bool:
    """Whether the tests load files that are not committed, and that neither installing nor testing builds."""
    scripts = " ".join(_script(manifest, name) for manifest in manifests for name in ("pretest", "test"))
    if _BUILDS.search(f"{scripts} {_script(manifests[0], 'prepare')} {_script(manifests[0], 'postinstall')}"):
        return False
    committed = {folder for path in files.paths for folder in path.split("/")[:-1]}
    if not (folders := "|".join(name for name in ("dist", "build", "lib", "out") if name not in committed)):
        return False
    output = rf"(?<![\w-])({folders})(?![\w.-])"
    entries = [one for one in manifests if re.search(output, f"{one.get('main')} {one.get('exports')}")]
    # Besides by its path, a built entry point is reached by its package's name or folder.
    names = [rf"{re.escape(str(one.get('name')))}(/.*)?|\.\.(/\.\.)*/?" for one in entries]
    built = "|".join([rf"\.[./]*/{output}.*", *names])
    imports = re.compile(rf"""(from |require\(|import\()["']({built})["']""")
    tests = sorted(filter(_NODE_TEST.search, files.paths))[:_MOST_READ]
    runs_output = re.search(rf"(?<!\S)[\"']?(\./)?{output}", scripts)
    return bool(runs_output) or any(imports.search(files.text(test)) for test in tests)


def _node(files: Files) -> Detected:
    manifest = files.parsed("package.json", json.loads)
    named = str(manifest.get("packageManager", "")).partition("@")[0]
    if named == "pnpm" or "pnpm-lock.yaml" in files.paths:
        tool, setup = "pnpm", "pnpm install"
    elif named == "yarn" or "yarn.lock" in files.paths:
        tool, setup = "yarn", "yarn install"
    else:
        tool, setup = "npm", "npm ci" if "package-lock.json" in files.paths else "npm install --no-package-lock"
    checks = {
        name: f"{tool} test" if name == "test" else f"{tool} run {name}"
        for name in _NODE_CHECKS
        if _script(manifest, name)
    }
    is_workspace = bool(manifest.get("workspaces")) or "pnpm-workspace.yaml" in files.paths
    members = [files.parsed(path, json.loads) for path in _members(files)] if is_workspace else []

    def in_members(name: str) -> str:
        found = any(_script(member, name) for member in members)
        return _IN_MEMBERS.get(tool, "").format(name) if found else ""

    if test := checks.get("test") or in_members("test"):
        build = f"{tool} run build" if _script(manifest, "build") else in_members("build")
        checks["test"] = f"{build} && {test}" if build and _tests_a_build(files, [manifest, *members]) else test
    installs = is_workspace or any(manifest.get(key) for key in ("dependencies", "devDependencies"))
    return Detected(checks, setup if installs else "")


def _go(files: Files) -> Detected:
    if "go.mod" not in files.paths:
        return Detected()
    return Detected({"test": "go test ./..."}, "go mod download" if "go.sum" in files.paths else "")


def _cargo(files: Files) -> Detected:
    if "Cargo.toml" not in files.paths:
        return Detected()
    return Detected({"test": "cargo test" + (" --workspace" if "[workspace]" in files.text("Cargo.toml") else "")})


def _make(files: Files) -> str:
    text = "\n".join(map(files.text, ("GNUmakefile", "makefile", "Makefile")))
    targets = {name for rule in re.findall(r"^([\w .-]+)::?(?!:?=)", text, re.MULTILINE) for name in rule.split()}
    return next((f"make {name}" for name in ("test", "tests", "check") if name in targets), "")


def detect(files: Files) -> Detected:
    """A Makefile's target is the project's own word on how to test it, so it stands for every language's."""
    found = {"python": _python(files), "node": _node(files), "go": _go(files), "cargo": _cargo(files)}
    checks = {"test": make} if (make := _make(files)) else {}
    for language, detected in found.items():
        for name, command in detected.checks.items():
            if not (make and name == "test"):
                checks[f"{name}-{language}" if name in checks else name] = command
    return Detected(checks, " && ".join(detected.setup for detected in found.values() if detected.setup))
