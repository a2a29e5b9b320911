"""Payloads in the form that Claude Code sends, fed to the hook. No command in one is ever run."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from proofcrew.hosts.claude import hook
from proofcrew.hosts.claude.wire import Event
from proofcrew.process.hook_command import hook_command


def denial(answer):
    output = answer.get("hookSpecificOutput", {})
    return output["permissionDecisionReason"] if output.get("permissionDecision") == "deny" else ""


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def raw(stdin, *arguments, env=None, command=None):
    command = [*(command or hook_command()), *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=os.environ | (env or {}))


def user_settings(home, text):
    (home / ".config/crew").mkdir(parents=True, exist_ok=True)
    (home / ".config/crew/config.toml").write_text(text)


@dataclass
class Conversation:
    folder: Path
    session: str = "a83055fd-bcaa-4991-b088-c6f56146cefa"
    as_process: bool = False  # through the registered command, rather than in the test's own process

    def payload(self, event, **fields):
        return {"session_id": self.session, "cwd": str(self.folder), "hook_event_name": event, **fields}

    def send(self, event, **fields):
        if not self.as_process:
            return hook.answer(Event(self.payload(event, **fields)))
        done = raw(json.dumps(self.payload(event, **fields)))
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return json.loads(done.stdout or "{}")

    def says(self, prompt):
        return self.send("UserPromptSubmit", prompt=prompt)

    def shell(self, command, **fields):
        return self.send("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)

    def write(self, path, tool="Write", **fields):
        return self.send("PreToolUse", tool_name=tool, tool_input={"file_path": str(self.folder / path)}, **fields)

    def delegate(self, agent, description="a job"):
        call = {"subagent_type": agent, "description": description, "prompt": "SECRET"}
        return self.send("PostToolUse", tool_name="Agent", tool_input=call, tool_response={"resolvedModel": "opus"})

    def stop(self, said="all done", **fields):
        return self.send("Stop", last_assistant_message=said, **fields)
