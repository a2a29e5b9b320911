"""A real Temporal server on loopback, a git remote, and workers that share nothing else."""

import contextlib
import json
import signal
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.fake import until
from tests.support.project import Project

TEMPORAL = Path(__file__).parents[2] / ".tools/temporal/bin/temporal"
INSTALL = "micromamba create -y -p .tools/temporal -c conda-forge temporalio-cli=1.7"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.env = {"HOME": str(folder)}

    def ask(self, *args):
        command = [TEMPORAL, *args, "--address", self.address]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def start(self):
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port), "--db-filename", "temporal.db"]
        options += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF"]
        with (self.folder / "server.log").open("a") as log:
            command = [TEMPORAL, "server", "start-dev", *options]
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        until(lambda: self.ask("workflow", "count").returncode == 0)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def workflows(self, prefix):
        listed = json.loads(self.ask("workflow", "list", "--output", "json").stdout or "[]")
        return {name: one["status"] for one in listed if (name := one["execution"]["workflowId"]).startswith(prefix)}


@contextlib.contextmanager
def serving(folder):
    server = Server(folder)
    try:
        server.start()
        yield server
    finally:
        server.stop()


@dataclass
class Worker:
    clone: Project
    home: Path
    process: subprocess.Popen

    def said(self):
        return (self.home / "worker.log").read_text()

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()


@dataclass
class Fleet:
    """Gives `project` a remote, and starts workers in clones of that."""

    server: Server
    project: Project
    folder: Path
    workers: list = field(default_factory=list)

    def __enter__(self):
        self.project.git("clone", "-q", "--bare", ".", str(self.folder / "remote.git"))
        self.project.git("remote", "add", "origin", str(self.folder / "remote.git"))
        self.remote = Project(self.folder / "remote.git")
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.stop()

    def hire(self, backends, jobs=4, *, env=None, prepare=None, wait=True):
        """`backends` is the worker's own TOML."""
        home = self.folder / f"worker-{len(self.workers) + 1}"
        (home / ".config/crew").mkdir(parents=True)
        (home / ".config/crew/config.toml").write_text(f'{backends}[temporal]\naddress = "{self.server.address}"\n')
        self.project.git("clone", "-q", "--no-local", str(self.remote.root), str(home / "clone"))
        clone = Project(home / "clone")
        if prepare:
            prepare(clone)
        own = {"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config"), **(env or {})}
        with (home / "worker.log").open("w") as log:
            process = clone.start("worker", "--jobs", str(jobs), env=own, stdout=log, stderr=log)
        self.workers.append(worker := Worker(clone, home, process))
        if wait:
            self.ready()
        return worker

    def ready(self):
        for worker in self.workers:
            until(lambda worker=worker: "serving" in worker.said() or worker.process.poll() is not None)
            assert "serving" in worker.said(), worker.said()

    def at(self, home):
        return next(worker for worker in self.workers if str(worker.home) == home.strip())

    def refs(self):
        return self.remote.git("for-each-ref", "--format=%(refname)", "refs/crew").split()
