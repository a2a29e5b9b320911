"""However the project got into the user's environment, tests run the commit's code."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from proofcrew.engines.project import with_detected
from proofcrew.model.settings import Settings
from tests.gate.judging import found, judge
from tests.gate.samples import PY, PYTEST
from tests.support.project import Project

pytestmark = pytest.mark.contract

MANIFEST = '[project]\nname = "My-Calc"\n'
FIXED = PY.replace("a - b", "a + b")
FINDER = """
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "calc" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def calc(project):
    project.commit({"pyproject.toml": MANIFEST, "src/calc/__init__.py": PY, "tests/test_calc.py": PYTEST})
    return project


@pytest.fixture
def packages(tmp_path, needs, monkeypatch):
    """The folder of packages of the user's active environment, which has pytest and pip."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    [folder] = tmp_path.glob("env/lib/*/site-packages")
    (folder / "tools.pth").write_text(f"{Path(pytest.__file__).parents[1]}\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"), prepend=":")
    return folder


def install(style, source, packages):
    """As installers leave it. Gives the file that the environment imports."""
    code = source / "src/calc/__init__.py"
    if style == "link":
        (packages / "calc").symlink_to(code.parent)
        return code
    if style in ("pth", "finder"):
        (packages / "__editable___calc_finder.py").write_text(FINDER.format(str(code)))
        line = source / "src" if style == "pth" else "import __editable___calc_finder"
        (packages / "__editable__.calc.pth").write_text(f"{line}\n")
        return code
    shutil.copytree(code.parent, packages / "calc")
    (record := packages / "my_calc-1.0.dist-info").mkdir()
    (record / "RECORD").write_text("calc/__init__.py,,\n")
    if style == "copy":
        (record / "direct_url.json").write_text(json.dumps({"url": source.as_uri(), "dir_info": {}}))
    return packages / "calc/__init__.py"


@pytest.mark.parametrize(
    ("style", "source"),
    [
        *itertools.product(("pth", "finder", "link", "copy"), ("project", "my-packages/clone")),
        ("index", "my-packages/clone"),
    ],
)
def test_the_installed_code_decides_nothing(calc, packages, tmp_path, style, source):
    calc.git("clone", "-q", ".", str(tmp_path / "my-packages/clone"))
    installed = install(style, tmp_path / source, packages)

    calc.commit({"src/calc/__init__.py": FIXED})
    installed.write_text(PY)
    assert judge(calc, "python -m pytest").verdict == "passed"

    calc.commit({"src/calc/__init__.py": PY + "# again\n"})
    installed.write_text(FIXED)
    assert found(judge(calc, "python -m pytest")) == {("test", "tests/test_calc.py::test_add")}


def test_an_installed_copy_does_not_stand_in_for_a_deleted_package(calc, packages):
    calc.commit({"src/calc/__init__.py": FIXED})
    install("copy", calc.root, packages)
    calc.commit({"src/calc/__init__.py": None})
    assert judge(calc, "python -m pytest").verdict == "failed"


def test_another_project_of_the_users_is_left_where_it_is(calc, packages, tmp_path):
    library = Project.create(tmp_path / "library", {"pyproject.toml": '[project]\nname = "other"', "src/other.py": ""})
    (packages / "other.pth").write_text(f"{library.root}/src\n")
    install("pth", calc.root, packages)
    calc.commit({"src/calc/__init__.py": f"import other\n{FIXED}"})
    assert judge(calc, "python -m pytest").verdict == "passed"


def test_a_generated_version_file_is_there(calc, packages):
    hook = '[tool.hatch.build.hooks.vcs]\nversion-file = "src/calc/_version.py"\n'
    calc.commit({"pyproject.toml": MANIFEST + hook, ".gitignore": "_version.py\n", "src/calc/_version.py": ""})
    install("pth", calc.root, packages)
    calc.commit({"src/calc/__init__.py": f"from . import _version\n{FIXED}"})
    assert judge(calc, "python -m pytest").verdict == "passed"


def test_a_src_layout_is_put_on_the_path_only_if_it_is_not_installed(calc, packages):
    calc.commit({"src/calc/__init__.py": FIXED})
    checks = with_detected(Settings(), calc.repo, "HEAD").checks
    assert judge(calc, checks).checks[0].passed == 2
    install("pth", calc.root, packages)
    assert with_detected(Settings(), calc.repo, "HEAD").checks == {"test": "python -m pytest -q"}


def test_a_change_that_nothing_compiles_needs_a_person(calc):
    calc.commit({"setup.py": "setup(ext_modules=[fast])", "src/calc/fast.c": "int a;"})
    calc.commit({"src/calc/fast.c": "int b;"})
    assert found(judge(calc, "true")) == {("unbuilt", "src/calc/fast.c")}
    assert judge(calc, "true", {"setup": "sh -c true"}).verdict == "passed"


def test_with_no_sandbox_pip_cannot_change_the_users_environment(bench, calc, packages):
    install("copy", calc.root, packages)
    (packages / "my_calc-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: my-calc\nVersion: 1.0\n")
    bench.configure(top='sandbox = "off"')
    bench.fake.script(executor="python -m pip uninstall -y my-calc > said.txt 2>&1; true")
    assert "the user's own environment" in bench.read(bench.quick(), "said.txt")
    assert (packages / "calc/__init__.py").exists()


def test_a_command_that_a_test_starts_with_a_bare_environment_runs_the_commits_code(calc, packages):
    starts = "subprocess.check_output([sys.executable, '-c', 'import calc; print(calc.add(1, 2))'], env={})"
    calc.commit({"tests/test_calc.py": f"import subprocess, sys\ndef test_add():\n    assert {starts} == b'3\\n'\n"})
    installed = install("pth", calc.root, packages)
    calc.commit({"src/calc/__init__.py": PY + "# again\n"})
    installed.write_text(FIXED)
    assert judge(calc, "python -m pytest").verdict == "failed"


def test_a_dependency_in_an_ignored_folder_stays_where_it_is(calc, packages):
    calc.commit({".gitignore": "third_party\n", "third_party/sdk.py": ""})
    (packages / "sdk.pth").write_text(f"{calc.root}/third_party\n")
    install("pth", calc.root, packages)
    calc.commit({"src/calc/__init__.py": f"import sdk\n{FIXED}"})
    assert judge(calc, "python -m pytest").verdict == "passed"


def test_with_no_sandbox_a_repointed_editable_install_is_reported(bench, calc, packages):
    install("pth", calc.root, packages)
    bench.configure(top='sandbox = "off"')
    bench.fake.script(executor=f"pwd >> {packages}/__editable__.calc.pth; touch done")
    bench.quick()
    assert "__editable__.calc.pth in your Python environment" in bench.log()
