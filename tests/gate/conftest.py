import os
import shutil
from pathlib import Path

import pytest

from tests.gate.samples import SAMPLES
from tests.support.project import Project

# Looked up on import, while HOME and PATH are still the machine's.
ROOT = Path(__file__).parents[2]
IN_CI = bool(os.environ.get("CI"))
RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
PLACES = [ROOT / ".tools/go/bin", ROOT / "tools/runners/node_modules/.bin", Path.home() / ".cargo/bin"]
SEARCH = os.pathsep.join([*map(str, PLACES), os.environ["PATH"]])


@pytest.fixture
def needs(home, monkeypatch, tmp_path_factory):
    """Puts programs on PATH. A missing one skips the test, or in CI fails it."""

    def add(*programs):
        for program in programs:
            if not (path := shutil.which(program, path=SEARCH)):
                (pytest.fail if IN_CI else pytest.skip)(f"{program} is not installed; run `make setup`")
            if not shutil.which(program) or Path(path).parent in PLACES:
                monkeypatch.setenv("PATH", f"{Path(path).parent}:{os.environ['PATH']}")

    cache = tmp_path_factory.getbasetemp() / "go-cache"
    settings = {"RUSTUP_HOME": RUSTUP, "GOCACHE": str(cache), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    # The plugins of this project's own environment take longer to load than a sample takes to run.
    settings |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "npm_config_update_notifier": "false"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return add


@pytest.fixture
def sample(tmp_path, needs):
    """A small project whose `add` has a bug that its test shows, unless it is to start `green`."""

    def create(name, extra=None, green=False):
        chosen = SAMPLES[name]
        needs(*chosen.programs)
        files = chosen.files | (chosen.fix if green else {}) | (extra or {})
        return Project.create(tmp_path / "my projé", {path: text for path, text in files.items() if text is not None})

    return create
