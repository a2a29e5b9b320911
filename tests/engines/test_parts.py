"""What needs no server."""

import subprocess
import sys

import pytest

from proofcrew.engines import control
from proofcrew.engines.temporal.jobs import on_this_machine
from proofcrew.git import exchange
from proofcrew.model.settings import Settings
from proofcrew.store import replica
from proofcrew.store.journal import Journal

MAIN = "from proofcrew.cli.main import main; main()"


def crew_after(bench, prelude, *args):
    command = [sys.executable, "-c", f"import atexit, sys; {prelude}; {MAIN}", *args]
    return subprocess.run(command, cwd=bench.project.root, capture_output=True, text=True)


def test_a_local_run_does_not_load_temporal(bench):
    done = crew_after(bench, "atexit.register(lambda: print(*sys.modules))", "run", "--recipe", "quick", "Do it")
    assert (done.returncode, "temporalio" in done.stdout.split()) == (0, False)


@pytest.mark.parametrize("command", [["worker"], ["run", "--engine", "temporal", "Do it"]])
def test_a_missing_extra_is_named_before_there_is_a_run(bench, command):
    done = crew_after(bench, "sys.modules['temporalio'] = None", *command)
    assert (done.returncode, "pip install 'proofcrew[temporal]'" in done.stderr) == (2, True)
    assert not (bench.project.repo.state / "runs").exists()


@pytest.mark.parametrize(
    "address",
    ["git@Git.example:Team/app.git", "https://me:pw@git.example/team/app/", "ssh://git@git.example:2222/team/app.git"],
)
def test_every_form_of_an_address_names_the_same_repository(project, address):
    project.git("remote", "add", "origin", address)
    assert exchange.identity(project.repo, "origin") == "git.example/team/app"


def test_a_copy_of_a_run_is_faithful_and_late_or_unknown_rows_do_no_harm(bench, tmp_path):
    source = control.find(bench.quick()["run"], bench.project.root).record
    copy = Journal(tmp_path / "copy").create(source.spec())
    (call,) = (row for row in replica.snapshot(source) if row.table == "calls")
    late = replica.Row("calls", call.values | {"ended": None, "run": "another", "of_a_later_release": 1})
    replica.apply(copy, [*replica.snapshot(source), late, replica.Row("specs", {"spec": "{}"})])
    assert (copy.calls(), copy.tasks(), copy.spec()) == (source.calls(), source.tasks(), source.spec())
    assert copy.result("deliver") == "null"


def test_a_run_cannot_loosen_a_workers_confinement(bench):
    bench.configure(top='sandbox = "off"\nwritable = ["~"]\npass_env = ["OPENAI_API_KEY"]')
    spec = control.find(bench.quick()["run"], bench.project.root).record.spec()
    used = on_this_machine(spec, Settings(sandbox="require", checks={"test": "false"}), "").settings
    assert (used.sandbox, used.writable, used.pass_env, used.backends) == ("require", [], [], {})
    assert used.checks == {"test": "true"}
