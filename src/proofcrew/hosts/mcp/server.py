"""The server: which function answers each tool, and how none of them outlasts the host's patience."""

import asyncio
import json
import os
import sqlite3
from collections.abc import Coroutine
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from proofcrew.engines import control, notebook
from proofcrew.hosts.mcp import arguments, decisions, jobs, runs
from proofcrew.hosts.mcp.arguments import LONGEST_WAIT
from proofcrew.hosts.mcp.results import STILL_RUNNING, Json, of_notes
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import Note
from proofcrew.process.locks import is_locked

Context = ServerRequestContext[Any]
_JOB = "job:"  # no run's id has a colon
_NOTE_SOURCE = "assistant"  # not the user, whose preferences reach every task
_NOTES_LISTED = 30
_DEADLINE = LONGEST_WAIT + 8


def _has_dialog(context: Context) -> bool:
    """A client that names no mode of elicitation means forms."""
    modes = context.session.client_capabilities and context.session.client_capabilities.elicitation
    return modes is not None and (modes.form is not None or modes.url is None)


def _notes(given: arguments.Notes) -> Json:
    memory = notebook.open_memory(given.path)
    if given.text:
        return of_notes([notebook.add(memory, Note(given.text, given.kind, _NOTE_SOURCE))])
    return of_notes(memory.notes.latest(limit=_NOTES_LISTED))


def _recall(given: arguments.Recall) -> Json:
    return of_notes(notebook.recall(notebook.open_memory(given.path), given.query, given.limit))


def _locate(folder: Path, run: str) -> tuple[str, Path]:
    record = control.find(run, folder).record
    return record.id, record.lock


async def _wait_for_run(folder: Path, name: str, seconds: float, dialog: bool) -> Json:
    """Not `control.follow` in a thread, which would keep the server alive after its client had gone."""
    run, lock = await asyncio.to_thread(_locate, folder, name)
    clock = asyncio.get_running_loop().time
    until = clock() + seconds
    while is_locked(lock) and clock() < until:
        await asyncio.sleep(control.POLL)
    return await asyncio.to_thread(runs.show, folder, run, dialog)


class Tools:
    """Holds what goes on between calls: checks, asks, and dialogs that the person has not closed yet."""

    def __init__(self, patience: float = LONGEST_WAIT) -> None:
        self._patience = patience
        self._jobs: dict[str, asyncio.Task[Json]] = {}
        self._dialogs: dict[str, asyncio.Task[Json]] = {}
        self._conversations: set[str] = {""}

    def _job(self, name: str) -> asyncio.Task[Json]:
        if name not in self._jobs:
            raise CrewError(f"there is no {name}: a check or an ask ends with the server; start it again")
        return self._jobs[name]

    async def _wait(self, folder: Path, name: str, seconds: float, dialog: bool) -> Json:
        seconds = min(seconds, self._patience)
        if not name.startswith(_JOB):
            return await _wait_for_run(folder, name, seconds, dialog)
        await asyncio.wait([job := self._job(name)], timeout=seconds)
        if not job.done():
            return {"run": name, "status": "running", "next": f"{STILL_RUNNING} Give it this `run`."}
        return {"run": name} | ({"status": "cancelled"} if job.cancelled() else job.result())

    async def _start(self, folder: Path, work: Coroutine[None, None, Json]) -> Json:
        name = f"{_JOB}{os.urandom(3).hex()}"
        self._jobs[name] = asyncio.create_task(work)
        return await self._wait(folder, name, self._patience, dialog=False)

    async def _ask(self, given: arguments.Ask) -> Json:
        if given.conversation not in self._conversations:  # its name picks the backend, so it may not be made up
            raise CrewError("that conversation was not started here; ask without one")
        result = await jobs.ask(given)
        self._conversations.add(result.get("conversation", ""))
        return result

    async def _elicit(self, context: Context, given: arguments.Decide, dialog: decisions.Dialog) -> Json:
        try:
            reply = await context.session.elicit_form(dialog.form.message, dialog.form.requested_schema)
            return await asyncio.to_thread(decisions.settle, given, dialog.name, reply)
        except MCPError as error:
            return decisions.undecided(dialog, f"the client showed no dialog ({error})")
        except CrewError as error:  # as a value, since no call may be waiting for it
            return decisions.undecided(dialog, str(error))
        finally:
            del self._dialogs[dialog.name]

    async def _decide(
        self, context: Context, call: types.CallToolRequestParams, given: arguments.Decide
    ) -> Json | types.InputRequiredResult:
        if (dialog := await asyncio.to_thread(decisions.dialog_for, given)) is None:
            return await asyncio.to_thread(runs.show, given.path, given.run, _has_dialog(context))
        if not _has_dialog(context):
            return decisions.undecided(dialog, "this client cannot show a dialog")
        if not context.session.can_send_request:  # since protocol 2026-07-28 the client asks, and calls again
            for shown, reply in (call.input_responses or {}).items():
                if isinstance(reply, types.ElicitResult):
                    return await asyncio.to_thread(decisions.settle, given, shown, reply)
            return types.InputRequiredResult(input_requests={dialog.name: types.ElicitRequest(params=dialog.form)})
        if dialog.name not in self._dialogs:  # it outlives this call, since a person may read for minutes
            self._dialogs[dialog.name] = asyncio.create_task(self._elicit(context, given, dialog))
        await asyncio.wait([asked := self._dialogs[dialog.name]], timeout=self._patience)
        still_open = {"status": "waiting", "reason": "the dialog is still open", "next": "Call `decide` again."}
        return asked.result() if asked.done() else still_open

    async def _answer(self, given: arguments.Arguments, dialog: bool) -> Json:
        folder = given.path
        match given:
            case arguments.Wait():
                return await self._wait(folder, given.run, given.seconds, dialog)
            case arguments.Status() if given.run:
                return await self._wait(folder, given.run, 0, dialog)
            case arguments.Cancel() if given.run.startswith(_JOB):
                self._job(given.run).cancel()
                return await self._wait(folder, given.run, self._patience, dialog)
            case arguments.Check():
                return await self._start(folder, jobs.check(given))
            case arguments.Ask():
                return await self._start(folder, self._ask(given))
            case _:
                return await asyncio.to_thread(_blocking, given, dialog)

    async def call(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            given = arguments.parse(call.name, call.arguments or {})
            async with asyncio.timeout(_DEADLINE):
                if isinstance(given, arguments.Decide):
                    result = await self._decide(context, call, given)
                else:
                    result = await self._answer(given, _has_dialog(context))
        except TimeoutError:
            return _text("this is taking long, and goes on; call `status` before you try again", failed=True)
        except (CrewError, OSError, sqlite3.OperationalError) as error:
            return _text(str(error), failed=True)
        return _text(json.dumps(result, ensure_ascii=False)) if isinstance(result, dict) else result


def _blocking(given: arguments.Arguments, dialog: bool) -> Json:
    match given:
        case arguments.Run():
            return runs.start(given, dialog)
        case arguments.Status():
            return runs.latest(given.path)
        case arguments.Answer():
            return runs.answer(given, dialog)
        case arguments.Resume():
            return runs.resume(given, dialog)
        case arguments.Cancel():
            return runs.cancel(given, dialog)
        case arguments.Notes():
            return _notes(given)
        case arguments.Recall():
            return _recall(given)
        case _:
            raise NotImplementedError(type(given).__name__)


def _text(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=text.encode(errors="replace").decode())], is_error=failed
    )


async def _list_tools(_context: Context, _page: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=name,
            description=arguments.description(kind),
            input_schema=arguments.input_schema(kind),
            annotations=types.ToolAnnotations(read_only_hint=True) if kind in arguments.READ_ONLY else None,
        )
        for name, kind in arguments.TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)


def make_server(tools: Tools) -> Server[Any]:
    return Server("crew", version=version("proofcrew"), on_list_tools=_list_tools, on_call_tool=tools.call)


async def serve() -> None:
    """Until the client closes stdin. Meanwhile the SDK points stdout at stderr, for us and for what we start."""
    server = make_server(Tools())
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
