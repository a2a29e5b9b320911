"""What a file's path alone says about its part in a check."""

import re
import sys

from proofcrew.gate import manifests

_TESTS = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|test[_-]?(data|utils?|helpers?)|e2e|\w+[_-]tests)(/|$)"
    r"|^(specs?|t|testing|fixtures?|snapshots?|goldens?|expected)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|[^/]*[._-](tests?|spec)\.\w+|conftest\.py|test(util|helper)s?\.\w+)$"
    r"|\.(snap|golden|ambr|expected|feature|(approved|expected|golden|want)\.\w+)$",
    re.IGNORECASE,
)
RUNNER_FILES = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py|setupTests\.\w+"
    r"|(jest|vitest|karma|playwright|ava)\.(config|conf|setup|workspace)[\w.]*|\.(mocharc|nycrc|c8rc)[\w.]*|\.rspec"
    r"|\.env\.test[\w.]*|phpunit\.xml[\w.]*|\.npmrc|\.gitattributes|\.cargo/config(\.toml)?|(GNUm|m)akefile|[^/]*\.(pth|pyc))$"
    r"|(^|/)(node_modules|\.?venv|[^/]*\.(dist|egg)-info)(/|$)"
)
LINT_FILES = re.compile(
    r"(^|/)(\.?(ruff|clippy|rustfmt|ty)\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|pyrightconfig\.json|tox\.ini"
    r"|\.(eslint|prettier|oxlint|shellcheck)(rc|ignore)[\w.]*|(eslint|prettier)\.config\.\w+|biome\.jsonc?"
    r"|[tj]sconfig[\w.-]*\.json|\.golangci\.\w+|staticcheck\.conf|\.pre-commit-config\.yaml|\.(git)?ignore)$"
)
SETTINGS = re.compile(r"(^|/)(vite\.config\.\w+|package\.json|pyproject\.toml|setup\.cfg|Makefile|conftest\.py)$")
_RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "py")


def is_test(path: str) -> bool:
    return bool(_TESTS.search(path))


def judges_by_name(path: str) -> bool:
    top = path.partition("/")[0].removesuffix(".py")
    shadows = path.endswith((f"{top}.py", f"{top}/__init__.py")) and top in (*_RUNNER_MODULES, "unittest")
    return is_test(path) or shadows or bool(RUNNER_FILES.search(path))


def may_judge(path: str) -> bool:
    """False for a new file that is surely just source."""
    special = LINT_FILES.search(path) or SETTINGS.search(path) or manifests.is_manifest(path)
    return judges_by_name(path) or bool(special) or path.removesuffix(".py") in sys.stdlib_module_names
