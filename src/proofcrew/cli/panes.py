"""A tmux pane for each live agent."""

import shutil
import subprocess
import sys

from proofcrew.model.errors import CrewError
from proofcrew.store.record import Record


def tmux(*args: str) -> str:
    """Empty if tmux says no, as when there is no room for another pane."""
    if not shutil.which("tmux"):
        raise CrewError("tmux is not installed; install it, or leave out --tmux")
    return subprocess.run(["tmux", *args], capture_output=True, text=True, check=False).stdout.strip()


def crew(*args: str) -> list[str]:
    return [sys.executable, "-P", "-m", "proofcrew", *args]


class Panes:
    """Each call opens and closes panes beside `pane`, to match the agents that are at work."""

    def __init__(self, record: Record, pane: str) -> None:
        self._record, self._pane = record, pane
        self._open: dict[str, str] = {}

    def __call__(self) -> None:
        self.show([call.task or call.role for call in self._record.calls() if not call.ended])

    def show(self, agents: list[str]) -> None:
        if set(agents) == self._open.keys():
            return
        for name in self._open.keys() - set(agents):
            if pane := self._open.pop(name):
                tmux("kill-pane", "-t", pane)
        for name in (name for name in agents if name not in self._open):
            logs = crew("logs", self._record.id, f"--task={name}", "--follow")
            self._open[name] = tmux("split-window", "-d", "-t", self._pane, "-P", "-F", "#{pane_id}", *logs)
            tmux("select-layout", "-t", self._pane, "tiled")
