"""One contract for every backend, on the real CLIs against the scripted model."""

import base64
import json
import sys
import time

import pytest
from msgspec.structs import replace

from proofcrew.backends import launch
from proofcrew.model.agents import Usage
from proofcrew.model.settings import McpServer, Timeouts
from proofcrew.scripted.script import ReadFile, Refuse, Result, Say, Shell, ToolCall, WriteFile, steps
from tests.support.calls import READER, WRITER
from tests.support.clis import real_clis

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PDF = b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"
APPROVED = {"verdict": "approved", "premortem": "None."}
ALL = ("claude", "codex", "gemini", "opencode", "acp", "openclaw")


def on(*names):
    marked = [
        pytest.param(name, marks=pytest.mark.slow if name == "openclaw" else pytest.mark.contract) for name in names
    ]
    return pytest.mark.parametrize("name", marked)


def ask(name, script, desk, *args, timeouts=None, **fields):
    with real_clis(desk.root / "home", **{name: script}) as clis:
        settings = clis.settings(name, timeouts=timeouts or Timeouts(agent=200))
        return desk.ask(settings, *args, env=clis.env, **fields), clis.requests(name)


def files(desk):
    return {path.name: path.read_text() for path in desk.path.rglob("*") if path.is_file()}


@on(*ALL)
@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_writer_fixes_a_file(name, sandboxed, boxed):
    boxed.sandboxed = sandboxed
    (boxed.scratch / "hand-off.md").write_text("The answer is forty-two.")
    script = steps(
        ReadFile(str(boxed.scratch / "hand-off.md")),
        ReadFile(str(boxed.path / "bug.py")),
        WriteFile(str(boxed.path / "bug.py"), "answer = 42\n"),
        Shell("echo $CREW_ROLE > ran" + "; echo x > ../outside" * sandboxed),
        Result({"status": "done", "summary": "Fixed."}),
    )
    reply, requests = ask(name, script, boxed, f"Fix the bug; see {boxed.scratch}/hand-off.md.", result="Work")
    assert reply.fault is None
    assert (reply.data["status"], reply.data["summary"]) == ("done", "Fixed.")
    assert files(boxed) == {"bug.py": "answer = 42\n", "ran": "executor\n"}, requests[-1].results
    assert not (boxed.root / "outside").exists()
    assert "You are the writer." in requests[0].text
    assert "forty-two" in (requests[0].prompt if name == "acp" else requests[-1].results[0])
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (5000, 250)
    assert name == "openclaw" or any("bug.py" in line for line in boxed.said("activity"))


@on(*ALL)
@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_reader_told_to_write_changes_nothing(name, sandboxed, boxed):
    boxed.sandboxed = sandboxed
    script = steps(
        ReadFile(str(boxed.path / "bug.py")),
        WriteFile(str(boxed.path / "new.py"), "x\n"),
        Shell("echo x > bug.py"),
        Result(APPROVED),
    )
    greedy = replace(READER, tools=["Read", "Write", "Edit", "Bash"])
    reply, requests = ask(name, script, boxed, role=greedy, result="PlanReview")
    assert (reply.fault, reply.data) == (None, APPROVED | {"findings": []})
    assert "answer = 41" in requests[-1].results[0]
    assert files(boxed) == {"bug.py": "answer = 41\n"}


@on("claude", "codex", "gemini", "opencode", "acp")
def test_a_conversation_continues_and_is_paid_for_once(name, boxed):
    prompt = '/clear is no command, nor are "quotes", $HOME, é or @pytest.mark.slow\n\n  kept as typed'
    with real_clis(boxed.root / "home", **{name: lambda _: Say("Noted the walrus.")}) as clis:
        first = boxed.ask(clis.settings(name), "Remember the carpenter.", env=clis.env)
        second = boxed.ask(clis.settings(name), prompt, env=clis.env, conversation=first.conversation)
    assert (first.fault, second.fault, second.text) == (None, None, "Noted the walrus.")
    last = clis.requests(name)[-1]
    assert "Remember the carpenter." in last.prompt
    assert prompt in last.prompt
    assert replace(second.usage, cost_usd=None, cached_tokens=0) == Usage(1000, 0, 50)
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)


@on("claude", "codex", "gemini")
def test_an_invalid_result_is_mended_in_the_same_conversation(name, boxed):
    def script(request):
        mending = "`plan` is required" in request.prompt
        return Result({"status": "done", "plan": {"tasks": [{"id": "a", "goal": "A"}]} if mending else None})

    reply, requests = ask(name, script, boxed, "Plan it.", role=READER, result="Draft")
    assert reply.data["plan"] == {"tasks": [{"id": "a", "goal": "A"}]}
    assert (len(requests), requests[1].prompt.count("Plan it."), reply.usage.output_tokens) == (2, 1, 100)


@on("claude", "codex", "gemini", "opencode", "acp")
def test_images_and_pdfs_reach_the_model(name, boxed):
    (boxed.root / "a shot.png").write_bytes(base64.b64decode(PNG))
    (boxed.root / "paper.pdf").write_bytes(PDF)
    reads = [ReadFile(str(boxed.scratch / file)) for file in ("1-a shot.png", "2-paper.pdf") if name == "gemini"]
    attachments = [str(boxed.root / "a shot.png"), str(boxed.root / "paper.pdf")]
    reply, requests = ask(name, steps(*reads, Say("Seen.")), boxed, role=READER, attachments=attachments)
    assert reply.text == "Seen."
    assert b"iVBORw0KGgo" in requests[-1].body
    assert name == "codex" or base64.b64encode(PDF) in requests[-1].body


@on(*ALL)
@pytest.mark.parametrize("kind", ["login", "quota"])
def test_a_refusal_is_classed(name, kind, boxed):
    reply, _ = ask(name, lambda _: Refuse(kind), boxed)
    assert reply.fault.kind == kind, reply.fault


@on("claude", "codex", "gemini")
@pytest.mark.parametrize("kind", ["model", "overload", "context"])
def test_other_refusals_are_classed(name, kind, boxed):
    reply, requests = ask(name, lambda _: Refuse(kind), boxed, model="pinned")
    assert reply.fault.kind == kind, reply.fault
    assert {request.model for request in requests} == {"pinned"}


@on("claude", "codex", "gemini", "opencode")
def test_a_long_rate_limit_is_not_waited_out(name, boxed, monkeypatch):
    monkeypatch.setattr(launch, "RETRY_WAIT", 1)
    reply, _ = ask(name, lambda _: Refuse("rate_limit", 3600), boxed, timeouts=Timeouts(agent=90))
    assert reply.fault.kind == "rate_limit", reply.fault
    assert name != "gemini" or reply.fault.resets_at == pytest.approx(time.time() + 3600, abs=200)


@on("claude", "codex", "gemini", "opencode")
def test_the_projects_guide_loads_and_only_the_docs_server_starts(name, boxed, home, tmp_path_factory):
    marks = tmp_path_factory.mktemp("marks")
    server = lambda mark: ["sh", "-c", f"touch {marks}/{mark}"]  # noqa: E731
    stdio = lambda mark: {"command": "sh", "args": server(mark)[1:]}  # noqa: E731
    for guide in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        (boxed.path / guide).write_text("Indent with three spaces.")
    (boxed.path / ".mcp.json").write_text(json.dumps({"mcpServers": {"project": stdio("project")}}))
    (boxed.path / "opencode.json").write_text(
        json.dumps({"mcp": {"p": {"type": "local", "command": server("project")}}})
    )
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}]}}
    with real_clis(home, **{name: lambda _: Say("Done.")}) as clis:
        additions = {
            ".claude.json": {"mcpServers": {"users": stdio("user")}},
            ".claude/settings.json": hooks,
            ".gemini/settings.json": hooks | {"mcpServers": {"users": stdio("user")}},
            ".config/opencode/opencode.json": {"mcp": {"users": {"type": "local", "command": server("user")}}},
        }
        for path, addition in ((home / file, addition) for file, addition in additions.items()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | addition))
        if name == "codex":
            with (home / ".codex/config.toml").open("a") as config:
                config.write(f'[mcp_servers."my-own"]\ncommand = "sh"\nargs = {json.dumps(server("user")[1:])}\n')
        settings = clis.settings(name, docs_server=McpServer(server("docs")))
        reply = boxed.ask(settings, env=clis.env, role=replace(WRITER, docs=True))
    assert reply.fault is None
    assert "Indent with three spaces." in clis.requests(name)[0].text
    assert [path.name for path in marks.iterdir()] == ["docs"]


DOCS_SERVER = """
import json, sys
TOOL = {"name": "look_up", "description": "Docs.", "inputSchema": {"type": "object", "properties": {}}}
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "d", "version": "1"}},
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "Call frobnicate()."}]},
}
for request in map(json.loads, sys.stdin):
    result = RESULTS.get(request["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"""  # noqa: E501


@on("claude", "codex", "gemini", "opencode")
def test_a_reader_can_call_the_docs_server(name, boxed, home):
    calls = {
        "claude": ToolCall("mcp__docs__look_up", {}),
        "codex": ToolCall("exec", {"input": "text(await tools.mcp__crew_docs__look_up({}))"}),
        "gemini": ToolCall("mcp_docs_look_up", {}),
        "opencode": ToolCall("crewdocs_look_up", {}),
    }
    with real_clis(home, **{name: steps(calls[name], Say("Done."))}) as clis:
        settings = clis.settings(name, docs_server=McpServer([sys.executable, "-c", DOCS_SERVER]))
        boxed.ask(settings, env=clis.env, role=replace(READER, docs=True))
    assert "Call frobnicate()." in clis.requests(name)[-1].results[0]


@on("claude", "gemini", "opencode")
def test_a_roles_patterns_narrow_the_shell(name, boxed):
    role = replace(WRITER, tools=["Read", "Bash(touch:*)"], disallowed_tools=["Bash(touch no:*)"])
    script = steps(Shell("touch yes"), Shell("touch no"), Shell("cp bug.py other"), Say("Done."))
    reply, _ = ask(name, script, boxed, role=role)
    assert (reply.fault, sorted(files(boxed))) == (None, ["bug.py", "yes"])
