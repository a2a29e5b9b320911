"""`crew doctor --deep`: the installed Claude Code runs the registered hooks, against the scripted model."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from proofcrew.hosts.claude.registration import is_ours
from proofcrew.scripted.homes import prepare
from proofcrew.scripted.script import Request, Say, WriteFile, steps
from proofcrew.scripted.server import serve

_SECONDS = 120


def _only_ours(hooks: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    """The user's other hooks could do anything, such as send a message."""
    return {
        event: [
            group | {"hooks": [one for one in group["hooks"] if is_ours(one)]} for group in groups if is_ours(group)
        ]
        for event, groups in hooks.items()
    }


def _converse(claude: str, hooks: dict[str, Any], home: Path, project: Path) -> list[Request]:
    """In a scratch home with a dummy key, so that no login is used and no token can be spent."""
    (project / ".claude").mkdir(parents=True)
    (project / ".claude/settings.json").write_text(json.dumps({"hooks": _only_ours(hooks)}))
    (project / ".crew").mkdir()
    (project / ".crew/config.toml").write_text('sandbox = "off"\n[checks]\nred = "false"\n[claude]\nrounds = 1\n')
    with serve(steps(WriteFile(str(project / ".env"), "KEY=1\n"), Say("Done."))) as server:
        env = {"PATH": os.environ.get("PATH", os.defpath), **prepare("claude", server.url, home)}
        env |= dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(home))
        who = ["-c", "user.name=crew", "-c", "user.email=crew@localhost"]
        for command in (["git", "init"], ["git", *who, "commit", "--allow-empty", "-m", "Start"]):
            subprocess.run(command, cwd=project, env=env, capture_output=True, check=True)
        conversation = [claude, "-p", "--permission-mode=acceptEdits"]
        subprocess.run(conversation, input=b"ralph: try", cwd=project, env=env, capture_output=True, timeout=_SECONDS)
        return server.requests


def rehearse(claude: str, hooks: dict[str, Any]) -> dict[str, bool]:
    """What was to be seen, and whether it was."""
    with tempfile.TemporaryDirectory(prefix="crew-") as folder:
        project = Path(folder, "project").resolve()
        try:
            requests = _converse(claude, hooks, Path(folder), project)
        except subprocess.TimeoutExpired:
            requests = []
        heard = requests[-1].body.decode() if requests else ""
        return {
            "Claude Code talks to the scripted model": bool(requests),
            "a prefix starts a mode": "ralph is on" in heard,
            "the guard stops a write to .env": "guard stopped" in heard and not (project / ".env").exists(),
            "a red gate holds the conversation": "round 1 of 1" in heard,
        }
