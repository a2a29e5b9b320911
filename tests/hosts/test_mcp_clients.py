"""The real CLIs as clients of `crew mcp`, against the scripted model."""

import json
import os
import re
import subprocess

import pytest

from proofcrew.hosts import launcher
from proofcrew.scripted.script import Say, ToolCall
from tests.support.clis import real_clis
from tests.support.fake import await_signal

pytestmark = pytest.mark.contract

SERVERS = json.dumps({"mcpServers": {"crew": {"command": launcher.command()[0], "args": launcher.ARGUMENTS}}})
# Each with the permission that a person would give in the conversation.
COMMANDS = {
    "claude": ["-p", "--allowedTools", "mcp__crew", "--mcp-config", SERVERS],
    "codex": [
        *("exec", "--disable", "plugins", "-c", 'mcp_servers.crew.default_tools_approval_mode="approve"'),
        *("-c", "mcp_servers.crew.required=true", "-"),  # or on a busy machine it starts without the server
    ],
    "gemini": ["--approval-mode", "yolo"],
    "opencode": ["run", "--title", "t"],
}
PREFIXES = {"claude": "mcp__crew__", "codex": "mcp__crew__", "gemini": "mcp_crew_", "opencode": "crew_"}


def model(host, folder, *calls):
    """Makes the calls, and then repeats the last result."""

    def script(request):
        if len(request.results) >= len(calls):
            return Say(request.results[-1])
        tool, arguments = calls[len(request.results)]
        name, arguments = PREFIXES[host] + tool, {"folder": str(folder), **arguments}
        if host == "codex":  # its models reach a server's tools from a script
            return ToolCall("exec", {"input": f"text(await tools.{name}({json.dumps(arguments)}))"})
        return ToolCall(name, arguments)

    return script


def converse(bench, host, *calls):
    with real_clis(bench.home, **{host: model(host, bench.project.root, *calls)}) as clis:
        if host != "claude":
            bench.project.json("init", "--host", host, env=clis.env)
        env = os.environ | clis.env | {"PWD": str(bench.project.root), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        done = subprocess.run(
            [host, *COMMANDS[host]], cwd=bench.project.root, env=env, input="Go", capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    return done.stdout, clis.requests(host)


@pytest.mark.parametrize("host", COMMANDS)
def test_each_cli_starts_a_run_and_reads_its_result(bench, host):
    bench.fake.script(executor='env > "$HERE/env"; echo made > made.txt')
    said, requests = converse(bench, host, ("run", {"request": "Do it", "recipe": "quick"}), ("wait", {}))
    result = bench.project.json("show")
    assert ("verified" in said, result["commit"] in said, "made.txt" in bench.files(result)) == (True, True, True), said
    assert host == "claude" or "crew/SKILL.md" in requests[0].body.decode()  # the skill is on offer
    assert host == "opencode" or re.search("API_KEY=dummy-key", (bench.fake.folder / "env").read_text())


@pytest.mark.parametrize("host", COMMANDS)
def test_a_run_outlives_its_host_and_a_host_with_nobody_there_approves_nothing(bench, host):
    held = bench.project.json("run", "--recipe", "fix", "Plan it", exits=3)["run"]
    bench.fake.script(executor=f"{await_signal('go')}; echo made > made.txt")
    _, requests = converse(bench, host, ("decide", {"run": held}), ("run", {"request": "Do it", "recipe": "quick"}))
    assert f"crew approve {held}" in requests[-1].results[0]
    assert bench.project.json("show", held, exits=3)["questions"][0]["kind"] == "checkpoint"
    bench.fake.signal("go")
    assert bench.project.json("wait")["status"] == "verified"
