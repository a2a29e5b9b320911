"""One agent call through `converse`, as a step of a run would make it."""

import asyncio
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from proofcrew.backends.converse import converse
from proofcrew.model.agents import Call
from proofcrew.model.roles import Role
from proofcrew.model.settings import Route
from proofcrew.process.sandbox import find_sandbox
from proofcrew.process.spawn import Site

WRITER = Role("executor", "You are the writer.", writes=True)
READER = Role("critic", "You are the reader.")


@dataclass
class Desk:
    """A folder to work in, under `root`. In the sandbox the rest of `root`, HOME included, is read-only."""

    root: Path
    sandboxed: bool = False
    checkout: Path | None = None
    reports: list = field(default_factory=list)

    def __post_init__(self):
        self.path = self.root / "work tree é"
        self.path.mkdir(exist_ok=True)
        self.scratch = Path(tempfile.mkdtemp(dir=self.root, prefix="scratch"))

    def site(self, env):
        sandbox = None
        if self.sandboxed:
            sandbox = find_sandbox("auto") or pytest.skip("no sandbox works here")
            sandbox = sandbox.with_access("read", [self.root]).with_access("write", [self.path, self.scratch])
        return Site(self.path, {**os.environ, **env}, self.scratch, self.checkout, sandbox)

    def ask(self, settings, prompt="Do it.", *, role=WRITER, env=None, model="", effort="", **fields):
        call = Call(role, Route(settings.backend, model, effort), prompt, **fields)
        return asyncio.run(converse(call, settings, self.site(env or {}), lambda *said: self.reports.append(said)))

    def said(self, kind):
        return [text for reported, text in self.reports if reported == kind]
