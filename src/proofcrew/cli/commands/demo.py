"""`crew demo`."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from proofcrew.cli.attend import attend
from proofcrew.cli.commands.run import announce
from proofcrew.cli.output import json_option, say
from proofcrew.demo import script
from proofcrew.engines import control
from proofcrew.engines.orders import Order
from proofcrew.engines.start import prepare
from proofcrew.git.commits import commit_tree
from proofcrew.git.repo import Repo, find_repo, output, run_git

_SCRIPTED = """\
This demo is SCRIPTED: no model is called, and the agents' words and edits are canned. The engine, git and the tests are
real. Watch the task `discount`: it weakens a test, is caught, and then fixes the bug. `crew demo --live` uses your CLI.
"""


def _sample(files: dict[str, str]) -> Repo:
    folder = Path(tempfile.mkdtemp(prefix="crew-demo-"), "shop")
    script.write(folder, files)
    output(run_git(folder, "init", "--quiet", "--initial-branch=main"))
    repo = find_repo(folder)
    repo.git("add", "--all")
    repo.git("update-ref", "HEAD", commit_tree(repo, repo.git("write-tree"), [], "Start the shop"))
    return repo


@click.command()
@click.option("--live", is_flag=True, help="Use an installed CLI and your login. This spends tokens.")
@json_option
def demo(live: bool, as_json: bool) -> int:
    """Run the real engine, git and tests on a small sample project, with a scripted agent."""
    play = script.load()
    flags: dict[str, Any] = {"checks": {"test": f"{shlex.quote(sys.executable)} -m unittest"}, "setup": ""}
    if not live:
        say(_SCRIPTED, "warning")
        pace = "0.6" if sys.stderr.isatty() else "0"
        agent = {"command": [sys.executable, "-P", "-m", "proofcrew.demo.agent", pace]}
        flags |= {"backend": "scripted", "backends": {"scripted": agent}}
    repo = _sample(play.files)
    prepared = prepare(repo, Order(play.request, "fix", flags=flags, yes=True, flags_alone=not live))
    announce(prepared)
    code = attend(control.create(repo, prepared.spec), detach=False, as_json=as_json)
    say(f"\nThe sample stays for you to look at; first `cd {shlex.quote(str(repo.root))}`.")
    return code
