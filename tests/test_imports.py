import subprocess
import sys

import pytest

HEAVY = {"asyncio", "yaml", "rich", "jinja2", "psutil", "tomlkit", "proofcrew.flow", "proofcrew.backends"}
PROBE = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from proofcrew.cli.main import main; main()"


@pytest.mark.parametrize("command", ["--help", "status", "show", "logs", "stats"])
def test_commands_that_only_read_load_nothing_heavy(bench, command):
    bench.quick()
    done = subprocess.run(
        [sys.executable, "-c", PROBE, command], cwd=bench.project.root, capture_output=True, text=True
    )
    assert (done.returncode, HEAVY & set(done.stdout.split())) == (0, set())
    assert len(bench.fake.calls()) == 1
