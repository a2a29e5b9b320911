"""`crew mcp`, through the SDK's client."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, types

from proofcrew.engines import control
from proofcrew.engines.orders import Order
from proofcrew.engines.start import prepare
from proofcrew.hosts import launcher
from proofcrew.hosts.mcp.server import Tools, make_server
from proofcrew.model import extras
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Outcome, Question
from tests.support.fake import USUAL, await_signal, plan_file, processes_under, reply, signal, until

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(bench):
    """Gives a function that calls a tool on the project; an error comes back as its text."""

    @contextlib.asynccontextmanager
    async def connected(patience=45, **options):
        async with Client(make_server(Tools(patience)), **options) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, {"folder": str(bench.project.root), **arguments})
                return result.content[0].text if result.is_error else json.loads(result.content[0].text)

            yield call

    return connected


def waiting_on(bench, monkeypatch, question):
    """A run that waits on `question`. Nothing drives it, so the answer that it got can be read."""
    repo = bench.project.repo
    handle = control.create(repo, prepare(repo, Order("Do it", "quick")).spec)
    handle.record.ask("asked", question)
    handle.record.close(Outcome("waiting"))
    os.close(handle.lock)
    monkeypatch.setattr(control, "detach", lambda _: None)
    return lambda: handle.record.answer("asked")


def save_plan(bench, **fields):
    plan_file(control.find(None, bench.project.root).record.folder, "one", **fields)


def person(shown, action="accept", **content):
    async def decide(_context, form):
        shown.append(form.message)
        return types.ElicitResult(action=action, content=content or None)

    return decide


def test_stdout_holds_only_the_protocol_and_a_run_outlives_the_server(bench):
    bench.fake.script(executor=f"{await_signal('go')}; echo made > made.txt")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    run = {"name": "run", "arguments": {"folder": str(bench.project.root), "request": "Do it", "recipe": "quick"}}
    environment = os.environ | {"OPENAI_API_KEY": "${OPENAI_API_KEY}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(launcher.command(), cwd="/", env=environment, text=True, **pipes) as server:

        def ask(method, params):
            print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", hello)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        assert len(json.dumps(ask("tools/list", {}))) < 8000
        assert json.loads(ask("tools/call", run)["content"][0]["text"])["status"] == "running"
        assert (server.communicate()[0], server.returncode) == ("", 0)
    assert not any("OPENAI_API_KEY" in process.info["environ"] for process in processes_under(bench.home))
    bench.fake.signal("go")
    assert "made.txt" in bench.files(bench.project.json("wait"))


async def test_a_planners_own_plan_runs_at_once_and_an_edited_one_waits_for_the_person(bench, connect):
    tasks = [{"id": "one", "goal": "Add one", "check": "test -e one.txt"}]
    bench.fake.script(Draft=reply(plan={**USUAL["Draft"]["plan"], "tasks": tasks}))
    async with connect() as call:
        await call("run", request="Add one", recipe="plan")
        file = Path((await call("wait"))["plan_file"])
        await call("run", plan=str(file), recipe="quick")
        done = await call("wait")
        assert (done["status"], f"crew land {done['run']}" in done["next"]) == ("verified", True)
        file.write_text(file.read_text().replace("tasks:", "may_change_tests: [tests]\ntasks:"))
        await call("run", plan=str(file), recipe="quick")
        held = await call("wait")
        assert (held["questions"][0]["kind"], len(bench.fake.calls("executor"))) == ("checkpoint", 1)
        assert f"crew approve {held['run']}" in (await call("decide"))["next"]
        assert (await call("cancel", run=held["run"]))["status"] == "cancelled"
        assert [run["status"] for run in (await call("status"))["runs"]] == ["cancelled", "verified", "answered"]


async def test_no_argument_grants_what_only_the_person_may(bench, connect):
    privileges = "yes no_check pr backend model check checks may_change_tests may_touch known_failures approve base"
    async with connect() as call:
        for tool, needed in {"run": {"request": "x"}, "check": {}, "decide": {}, "answer": {"text": "x"}}.items():
            for name in privileges.split():
                assert f"unknown key '{name}'" in await call(tool, **needed, **{name: True})
        assert "unknown tool" in await call("approve")
        assert "only reads" in await call("ask", role="executor", text="Edit it")
        assert "not started here" in await call("ask", role="oracle", text="Why?", conversation="codex:1")
    assert bench.fake.calls() == []


@pytest.mark.parametrize("kind", ["checkpoint", "red-base", "review", "budget", "blocked"])
async def test_an_answer_never_approves(bench, connect, monkeypatch, kind):
    answer = waiting_on(bench, monkeypatch, Question(kind, "well?"))
    async with connect() as call:
        said = await call("answer", text="yes, approved")
    if kind == "blocked":
        assert (answer().approved, answer().text) == (False, "yes, approved")
    else:
        assert "takes a decision" in bench.project.crew("answer", "yes").stderr
        assert (answer(), "crew approve" in said) == (None, True)


def test_a_plan_and_a_tasks_finding_take_feedback():
    assert Question("checkpoint", "", plan_file="plan.md").takes_reply
    assert [Question("finding", "", task).takes_reply for task in ("one", "")] == [True, False]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_person_approves_in_a_dialog(bench, connect, monkeypatch, mode):
    answer, shown = waiting_on(bench, monkeypatch, Question("checkpoint", "go?", plan_file="plan.md")), []
    save_plan(bench, may_change_tests=["tests/test_old.py"])
    for action, content in (("decline", {}), ("accept", {}), ("cancel", {"decision": "approve"})):
        async with connect(mode=mode, elicitation_callback=person(shown, action, **content)) as call:
            assert ("crew approve" in (await call("decide"))["next"], answer()) == (True, None)
    async with connect(mode=mode, elicitation_callback=person(shown, decision="approve")) as call:
        assert "`decide`" in (await call("wait"))["next"]
        await call("decide")
    assert (answer().approved, "tests/test_old.py" in shown[-1]) == (True, True)


async def test_a_dialog_stays_open_between_calls_and_covers_only_what_it_showed(bench, connect, monkeypatch):
    answer = waiting_on(bench, monkeypatch, Question("checkpoint", "go?", plan_file="plan.md"))
    save_plan(bench)
    shown, has_read = [], asyncio.Event()

    async def slowly(context, form):
        result = await person(shown, decision="approve")(context, form)
        await has_read.wait()
        return result

    async with connect(0.1, mode="legacy", elicitation_callback=slowly) as call:
        assert [(await call("decide"))["reason"] for _ in range(2)] == ["the dialog is still open"] * 2
        save_plan(bench, may_touch=[".github"])
        has_read.set()
        while answer() is None:
            await call("decide")
        assert "questions" not in await call("decide")
    assert [".github" in message for message in shown] == [False, True]


async def test_a_slow_check_or_ask_is_waited_for_or_cancelled(bench, connect):
    gate = f"HERE={bench.fake.folder}; {await_signal('go')}"
    bench.configure(check=gate)
    bench.fake.script(oracle=f"{signal('asked')}; sleep 600")
    async with connect(0.05) as call:
        checking, asking = await call("check"), await call("ask", role="oracle", text="Why?")
        assert (checking["status"], asking["status"]) == ("running", "running")
        await asyncio.to_thread(until, lambda: bench.fake.saw("asked"))
        bench.fake.signal("go")
        await call("cancel", run=asking["run"])

        async def ending(job):
            while (status := (await call("wait", run=job["run"]))["status"]) == "running":
                pass
            return status

        assert (await ending(checking), await ending(asking)) == ("verified", "cancelled")
    assert not any("sleep" in process.name() for process in processes_under(bench.home))


async def test_ask_notes_and_recall(bench, connect):
    async with connect() as call:
        assert (await call("ask", role="oracle", text="Why?", conversation=None))["answer"] == "ADVICE from oracle"
        await call("notes", text="Tokens live in Redis", kind="preferences")
        note = {"kind": "preferences", "by": "assistant", "text": "Tokens live in Redis"}
        assert await call("recall", query='redis "(') == await call("notes") == {"notes": [note]}


async def test_a_mistake_is_one_line(bench, connect, monkeypatch):
    async with connect() as call:
        assert "absolute path" in await call("status", folder=".")
        assert "not a git checkout" in await call("status", folder=str(bench.home))
        assert "no run here yet" in await call("wait")
        assert "start it again" in await call("wait", run="job:1")
        assert "did you mean 'quick'" in await call("run", request="Do it", recipe="quik")
        assert "cannot read" in await call("run", plan="missing.md")
        monkeypatch.setenv("CREW_RUN", "outer")
        assert "its own workers" in await call("run", request="Do it")


def test_a_missing_extra_names_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(CrewError, match=r"pip install 'proofcrew\[mcp\]'"):
        extras.require("mcp")
