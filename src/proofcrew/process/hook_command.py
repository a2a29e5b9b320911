"""The one command that serves every hook of Claude Code, in conversations and in our workers."""

import sys
from pathlib import Path

MODULE = "proofcrew.hosts.claude.hook"
GUARDED_TOOLS = "Bash|Monitor|Write|Edit|MultiEdit|NotebookEdit|CronCreate|ScheduleWakeup"


def hook_command() -> list[str]:
    """An import rather than a script: Python exits 2 for a missing script, and to Claude Code 2 means "block"."""
    loader = f"import sys; sys.path.append(sys.argv[1]); from {MODULE} import main; main(sys.argv[2:])"
    return [sys.executable, "-I", "-S", "-c", loader, str(Path(__file__).parents[2])]


def hook_handler() -> dict[str, object]:
    """For a settings file. With `args`, no shell is started."""
    program, *arguments = hook_command()
    return {"type": "command", "command": program, "args": arguments}
