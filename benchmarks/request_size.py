"""The size of a Claude worker's first request, against that of plain `claude -p`. The target is at most half.

Run it as `tools/offline python benchmarks/request_size.py`, after `tools/install clis`.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from proofcrew.backends.converse import converse
from proofcrew.config.files import DATA
from proofcrew.config.role_files import read_role
from proofcrew.model.agents import Call
from proofcrew.model.roles import Role
from proofcrew.model.settings import Route, Settings
from proofcrew.process.spawn import Site
from proofcrew.scripted.homes import prepare
from proofcrew.scripted.script import Say
from proofcrew.scripted.server import serve

PROGRAMS = Path(__file__).resolve().parents[1] / "tools/clis/node_modules/.bin"
PROMPT = "Add retries to the client."
TARGET = 0.5


def first_request(role: Role | None, result: str = "") -> int:
    """Bytes, for a worker in `role`, or for plain `claude -p` if there is none."""
    with tempfile.TemporaryDirectory() as name, serve(lambda _: Say("Done.")) as server:
        home, project, scratch = (Path(tempfile.mkdtemp(dir=name)) for _ in range(3))
        env = {"PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}", **prepare("claude", server.url, home)}
        subprocess.run(["git", "init", "-q"], cwd=project, env=env, check=True)
        if role is None:
            plain = ["claude", "-p", "--model=sonnet"]
            subprocess.run(plain, input=PROMPT.encode(), cwd=project, env=env, check=True, capture_output=True)
        else:
            call = Call(role, Route("claude", "sonnet"), PROMPT, result)
            asyncio.run(converse(call, Settings(), Site(project, env, scratch), lambda _kind, _text: None))
        return len(server.requests[0].body)


def main() -> int:
    plain = first_request(None)
    print(f"{'claude -p':12}{plain:7,} bytes")
    shares: list[float] = []
    for name, result in (("executor", "Work"), ("planner", "Draft"), ("critic", "PlanReview")):
        size = first_request(read_role(DATA / "roles" / f"{name}.md"), result)
        shares.append(size / plain)
        print(f"{name:12}{size:7,} bytes  {shares[-1]:.2f} of plain (target: at most {TARGET})")
    return int(max(shares) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
