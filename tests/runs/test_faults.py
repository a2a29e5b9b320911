"""Trouble on the machine."""

import resource
import shutil
import signal as signals
import subprocess
import time

import pytest

from tests.support.fake import WRITE, await_signal, processes_under, signal, until
from tests.support.project import Project


def test_a_journal_that_cannot_grow_is_reported_and_the_run_resumes(bench):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    bench.quick()
    process = bench.project.start("run", "--recipe", "quick", *bench.plan("a", "b:a", "c:b"), preexec_fn=fill_disk)
    stderr = process.communicate()[1]
    assert (process.returncode, "free some disk" in stderr, "Traceback" in stderr) == (2, True, False)
    until(lambda: not processes_under(bench.home))
    assert bench.files(bench.project.json("resume")) == ["README.md", "a.txt", "b.txt", "c.txt"]


@pytest.mark.contract
@pytest.mark.parametrize("room", range(100, 900, 100))
def test_a_full_disk_is_reported_and_loses_nothing(bench, tmp_path, room):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        project = Project.create(disk / "project", {"README.md": ""})
        project.json("run", "--recipe", "quick", "First")
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - room * 1024))
        command = ("run", "--recipe", "quick", *bench.plan("a", "b:a", "c:b"))
        done = project.crew(*command)
        assert done.returncode == 0 or "disk" in done.stderr or "No space" in done.stdout + done.stderr
        (disk / "ballast").unlink()
        result = project.json(*(["resume"] if project.json("status")["runs"][1:] else command))
        assert project.git("ls-tree", "--name-only", result["commit"]).split() == [
            "README.md",
            "a.txt",
            "b.txt",
            "c.txt",
        ]
    finally:
        subprocess.run(["umount", disk], check=True)


def test_a_run_goes_on_after_being_suspended_past_its_deadlines(bench):
    bench.configure(tables="[timeouts]\nagent = 2\nidle = 2\n")
    bench.fake.script(executor=f"{signal('in')}; {await_signal('go')}; {WRITE}; {signal('out')}")
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("in"))
    process.send_signal(signals.SIGSTOP)
    bench.fake.signal("go")
    until(lambda: bench.fake.saw("out"))
    assert bench.project.json("show")["status"] == "running"
    time.sleep(2.2)
    process.send_signal(signals.SIGCONT)
    process.communicate()
    assert (process.returncode, len(bench.fake.calls())) == (0, 1)


def test_a_reader_of_the_progress_that_goes_away_does_not_stop_the_run(bench):
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    process.stderr.close()
    assert "verified" in process.stdout.read()
    process.wait()


@pytest.mark.slow
def test_an_agent_that_prints_500_mb_leaves_the_engine_small(bench):
    flood = f"yes {'x' * 1000} | head -c 500000000; head -c 20000000 /dev/zero | tr '\\0' y"
    bench.fake.script(executor=f"{flood}; echo; {WRITE}; grep VmHWM /proc/$(cat $HERE/engine)/status > peak.txt")
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    (bench.fake.folder / "engine").write_text(str(process.pid))
    process.communicate()
    assert int(bench.read(bench.project.json("show"), "peak.txt").split()[1]) < 100_000
