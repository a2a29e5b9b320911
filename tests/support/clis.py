"""The real CLIs, pinned in tools/, talking to the scripted model. Run such tests under `tools/offline`.

    with real_clis(home, claude=steps(WriteFile("a.py", "..."), Say("Done")), codex=lambda _: Refuse("quota")) as clis:
        project.json("run", "Fix it", "--backend", "claude", env=clis.env)
        assert clis.requests("claude")[0].model.startswith("claude-sonnet")

A script is a function from a `Request` to an answer; both are in `proofcrew.scripted.script`.
"""

import contextlib
import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from proofcrew.model.settings import BackendSettings, Settings
from proofcrew.scripted.homes import prepare
from proofcrew.scripted.server import serve

TOOLS = Path(__file__).parents[2] / "tools"
NODE = shutil.which("node")  # found at import, before the tests clear PATH
# The ACP backend is tested with Gemini CLI as its agent, so it cannot be used beside `gemini`.
ACP = BackendSettings(["gemini", "--acp", "--skip-trust"], kind="acp", state=["~/.gemini"])
ACP_TOML = '[backends.acp]\nkind = "acp"\ncommand = ["gemini", "--acp", "--skip-trust"]\nstate = ["~/.gemini"]\n'


@dataclass
class Clis:
    env: dict  # to add to the test's cleared environment; only the named CLIs are on its PATH
    servers: dict

    def requests(self, name):
        return self.servers[name].requests

    def settings(self, name, **fields):
        return Settings(name, backends={"acp": ACP} if name == "acp" else {}, **fields)


def install(cli, folder):
    """Puts the pinned CLI in `folder`, with the Node that it needs."""
    programs = TOOLS / ("openclaw" if cli == "openclaw" else "clis") / "node_modules/.bin"
    if not (programs / cli).exists():
        pytest.fail(f"{cli} is not installed; run `tools/install {programs.parents[1].name}`")
    folder.mkdir(parents=True, exist_ok=True)
    if cli == "openclaw":
        (folder / cli).write_text(f'#!/bin/sh\nexec {shlex.join([str(programs / "node"), str(programs / cli)])} "$@"\n')
        (folder / cli).chmod(0o755)
        return
    (folder / cli).symlink_to(programs / cli)
    if not (folder / "node").exists():
        (folder / "node").symlink_to(NODE)


@contextlib.contextmanager
def real_clis(home, **scripts):
    """One scripted model for each named CLI. `home` is the test's scratch HOME."""
    programs = home / ".local/bin"
    clis = Clis({"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}, {})
    with contextlib.ExitStack() as stack:
        for name, script in scripts.items():
            cli = "gemini" if name == "acp" else name
            install(cli, programs)
            clis.servers[name] = stack.enter_context(serve(script))
            clis.env |= prepare(cli, clis.servers[name].url, home)
        yield clis
