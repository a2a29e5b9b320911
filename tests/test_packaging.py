"""The package as users install it."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from proofcrew import __version__

ROOT = Path(__file__).parents[1]
OUTSIDE = dict(os.environ)  # installers need this machine's way to its package index, which tests do not get
PYTHONS = {"3.11": sys.executable, **{name: str(ROOT / f".tools/python{name}/bin/python") for name in ("3.12", "3.13")}}


def test_version_and_completion(project):
    assert project.json("version")["version"] == __version__
    assert f'"{__version__}"' in next(ROOT.glob("src/proofcrew/data/claude/plugin/.*/plugin.json")).read_text()
    assert "_CREW_COMPLETE" in project.crew("completion", "zsh").stdout
    asked = {"_CREW_COMPLETE": "bash_complete", "COMP_WORDS": "crew res", "COMP_CWORD": "1"}
    assert project.crew(env=asked).stdout == "plain,resume\n"


@pytest.fixture(scope="module")
def shelf():
    """A folder that any user can read, with the wheel and a clone."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        subprocess.run(["git", "clone", "-q", ROOT, f"{name}/clone"], check=True)
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", name, f"{name}/clone"]
        subprocess.run(build, env=OUTSIDE, check=True)
        yield Path(name)


def install(tool, python, source, folder):
    env = OUTSIDE | {"PIPX_HOME": f"{folder}/pipx", "UV_TOOL_DIR": f"{folder}/uv", "UV_LINK_MODE": "copy"}
    env |= dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR", "PIPX_MAN_DIR"), f"{folder}/bin")
    commands = {
        "pip": [[python, "-m", "venv", "--without-pip", folder], [sys.executable, "-m", "pip", "--python", folder]],
        "pipx": [[sys.executable, "-m", "pipx", "install", "--python", python]],
        "uv": [[sys.executable, "-m", "uv", "tool", "install", "--python", python]],
    }[tool]
    commands[-1] += [*(["install"] if tool == "pip" else []), "--quiet", source]
    for command in commands:
        subprocess.run(command, env=env, check=True)


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("tool", ["pip", "pipx", "uv"])
@pytest.mark.parametrize("version", PYTHONS)
def test_it_installs_and_an_ordinary_user_runs_the_demo(shelf, version, tool, source):
    python = shelf / f"python{version}"
    if not python.exists():  # a copy, since the original may be in a home folder that others cannot enter
        asked = [PYTHONS[version], "-c", "import sys; print(sys.base_prefix)"]
        prefix = subprocess.check_output(asked, text=True).strip()
        shutil.copytree(prefix, python, symlinks=True, ignore=shutil.ignore_patterns("site-packages", "test"))
    folder, home = shelf / f"{tool}-{source}-{version}", Path(tempfile.mkdtemp(dir=shelf))
    package = next(shelf.glob("*.whl")) if source == "wheel" else f"git+file://{shelf}/clone"
    install(tool, python / f"bin/python{version}", str(package), folder)
    user = pwd.getpwnam("nobody").pw_uid if os.getuid() == 0 else os.getuid()
    os.chown(home, user, -1)

    def crew(*args):
        env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, "LD_LIBRARY_PATH": f"{python}/lib"}
        return subprocess.run(
            [folder / "bin/crew", *args], input="", cwd=home, env=env, user=user, capture_output=True, text=True
        )

    assert (done := crew("demo")).returncode == 0, done.stdout + done.stderr
    remedy = crew("mcp").stderr.split("`")[1]
    if tool == "pip":
        assert sum(path.stat().st_size for path in folder.glob("lib/**/*") if path.is_file()) < 40e6
    elif (version, source) == ("3.11", "wheel"):
        tools = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "PIPX_HOME": f"{folder}/pipx"}
        subprocess.run(remedy, shell=True, env=OUTSIDE | tools | {"UV_LINK_MODE": "copy"}, check=True)
        assert crew("mcp").returncode == 0
    assert "[mcp]" in remedy
