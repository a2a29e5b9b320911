"""A scratch repository and HOME to measure in, and the table that a benchmark prints."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(sys.executable).parent
CREW = str(PROGRAMS / "crew")


@dataclass
class Stage:
    root: Path
    home: Path

    @property
    def env(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}", "LANG": "C.UTF-8"}

    def run(self, *argv: str) -> str:
        return subprocess.run(argv, cwd=self.root, env=self.env, check=True, capture_output=True, text=True).stdout

    def seconds(self, *argv: str) -> float:
        started = time.perf_counter()
        self.run(*argv)
        return time.perf_counter() - started

    def commit(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-qm", "Files")

    def configure(self, agent: str, check: str = "true") -> None:
        backend = f"[backends.script]\ncommand = {json.dumps(['sh', '-c', agent])}\n"
        self.commit({".crew/config.toml": f"[checks]\ntest = {json.dumps(check)}\n{backend}"})

    def plan(self, needs: dict[str, list[str]]) -> str:
        tasks = [{"id": name, "goal": f"Add {name}", "needs": earlier} for name, earlier in needs.items()]
        (self.home / "plan.md").write_text(f"---\n{json.dumps({'tasks': tasks})}\n---\n")
        return str(self.home / "plan.md")


@contextlib.contextmanager
def stage():
    with tempfile.TemporaryDirectory() as folder:
        made = Stage(Path(folder, "project"), Path(folder, "home"))
        made.root.mkdir()
        made.home.mkdir()
        made.run("git", "init", "-q", "-b", "main")
        made.run("git", "config", "gc.auto", "0")
        yield made


def show(name: str, measured: float, floor: float, target: float, unit: str = "s") -> bool:
    """Prints one figure as a ratio to its floor, and says whether that is within the target."""
    met = measured / floor <= target
    figures = f"{measured:8.3f} {unit:2} / {floor:7.3f} = {measured / floor:5.2f}x (target {target:.2f}x)"
    print(f"{name:58} {figures}{'' if met else '  MISSED'}", flush=True)
    return met
