"""A real git repository for a test, and `crew` run in it as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from proofcrew.git.repo import find_repo

CREW = [sys.executable, "-m", "proofcrew"]


@dataclass
class Project:
    root: Path

    @classmethod
    def create(cls, root, files):
        root.mkdir(parents=True)
        project = cls(root)
        project.git("init", "-q", "-b", "main")
        with (root / ".git/config").open("a") as config:
            config.write("[user]\nname = Test\nemail = test@example.invalid\n")
        project.commit(files, "Start")
        return project

    @property
    def repo(self):
        return find_repo(self.root)

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, *args, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([*CREW, *args], cwd=self.root, env=os.environ | (env or {}), text=True, **options)

    def crew(self, *args, env=None, stdin=""):
        process = self.start(*args, env=env, stdin=subprocess.PIPE)
        stdout, stderr = process.communicate(stdin)
        assert "crew has a bug" not in stderr, stderr
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def json(self, *args, exits=0, **options):
        done = self.crew(*args, "--json", **options)
        assert done.returncode == exits, done.stdout + done.stderr
        return json.loads(done.stdout)
