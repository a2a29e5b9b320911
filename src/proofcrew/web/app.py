"""The dashboard's routes."""

import contextlib
import functools
import sqlite3
from collections.abc import AsyncIterator, Callable

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from proofcrew.engines.control import Handle
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.store.journal import Journal, existing, no_run
from proofcrew.store.record import Record
from proofcrew.web import pages
from proofcrew.web.actions import Action, perform
from proofcrew.web.live import Pulse, updates
from proofcrew.web.render import Page, document, error_page
from proofcrew.web.views import run_view

LONGEST_BODY = 1 << 20
_EXPECTED = (HTTPException, CrewError, sqlite3.DatabaseError, OSError)


def _record(journal: Journal | None, name: str) -> Record:
    try:
        if journal is None:
            raise no_run(name)
        return journal.find(name)
    except CrewError as error:
        raise HTTPException(404, str(error)) from None


async def _action(request: Request) -> Action:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LONGEST_BODY:
            raise HTTPException(413, "that is more than a megabyte of text; shorten it")
    try:
        return msgspec.json.decode(body, type=Action, strict=False)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HTTPException(400, f"that is not an action ({error}); correct it and try again") from None


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case CrewError():
            return 409, str(error)
        case _:
            return 503, f"the run's files cannot be used ({error}); put that right and try again"


async def _ending_in_words(events: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Once a stream has begun it is too late for an error page."""
    try:
        async for event in events:
            yield event
    except _EXPECTED as error:
        yield b"event: problem\ndata: %b\n\n" % msgspec.json.encode(_explain(error)[1])


class _Dashboard:
    """SQLite connections stay with their thread, so each piece of work opens its own."""

    def __init__(self, repo: Repo, token: str, stopping: Callable[[], bool]) -> None:
        self._repo, self._token, self._stopping = repo, token, stopping

    def _build(self, request: Request) -> Page:
        journal = existing(self._repo.state)
        with contextlib.closing(journal.database) if journal else contextlib.nullcontext():
            if name := request.path_params.get("run"):
                return pages.run_page(self._repo, run_view(_record(journal, name)), live=True)
            if request.url.path == "/stats":
                return pages.stats_page(journal)
            return pages.home_page(self._repo, journal, self._token)

    def show(self, request: Request) -> Response:
        """A page; or with `held`, the `id:digest` of each panel that the browser has, the stream of its changes."""
        if (held := request.query_params.get("held")) is None:
            return HTMLResponse(document(self._build(request), project=self._repo.root.name, token=self._token))
        name = request.path_params.get("run")
        pulse = Pulse(self._repo.state, name and _record(existing(self._repo.state), name).id)
        digests = {panel: digest for panel, _, digest in (pair.partition(":") for pair in held.split(","))}
        events = updates(functools.partial(self._build, request), pulse, digests, self._stopping)
        return StreamingResponse(_ending_in_words(events), media_type="text/event-stream")

    def _perform(self, name: str, action: Action) -> None:
        record = _record(existing(self._repo.state), name)
        with contextlib.closing(record.database):
            perform(Handle(self._repo, record), action)

    async def act(self, request: Request) -> Response:
        await run_in_threadpool(self._perform, request.path_params["run"], await _action(request))
        return Response(status_code=204)

    def refuse(self, request: Request, error: Exception) -> Response:
        status, message = _explain(error)
        if request.method == "POST":
            return JSONResponse({"error": message}, status)
        title = "There is nothing here" if status == 404 else "This cannot be shown"
        return HTMLResponse(error_page(title, message, self._token), status)


def create_app(repo: Repo, token: str, stopping: Callable[[], bool]) -> Starlette:
    dashboard = _Dashboard(repo, token, stopping)
    routes = [Route(path, dashboard.show) for path in ("/", "/stats", "/runs/{run}")]
    routes.append(Route("/runs/{run}", dashboard.act, methods=["POST"]))
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(_EXPECTED, dashboard.refuse))
