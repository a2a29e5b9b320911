"""Serving the dashboard on loopback until the user stops it."""

import asyncio
import secrets
import socket
from collections.abc import Callable

import uvicorn
from msgspec import Struct

from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.web.app import create_app
from proofcrew.web.guard import Guard
from proofcrew.web.render import warm_up

HOST = "127.0.0.1"


class Address(Struct, frozen=True):
    url: str
    port: int
    token: str
    single_use_url: str


class _QuietServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, which costs as much as all else that an idle page does."""
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise CrewError(f"cannot listen on port {port} ({error.strerror}); name another, or leave out --port") from None


def serve(repo: Repo, port: int, on_ready: Callable[[Address], None]) -> None:
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    with _listen(port) as listener:
        app = Guard(create_app(repo, token, lambda: server.should_exit), token, ticket)
        # No access log: every address holds the token.
        config = uvicorn.Config(app, lifespan="off", ws="none", log_level="error", access_log=False)
        server: uvicorn.Server = _QuietServer(config)
        config.load()
        warm_up()
        port = listener.getsockname()[1]
        root = f"http://{HOST}:{port}/"
        on_ready(Address(f"{root}?token={token}", port, token, f"{root}?ticket={ticket}"))
        server.run([listener])
