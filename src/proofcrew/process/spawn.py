"""Starting a command under the keeper."""

import asyncio
import atexit
import contextlib
import functools
import marshal
import os
import socket
import subprocess
import sys
from collections.abc import AsyncGenerator, Awaitable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from proofcrew.process.sandbox import Sandbox

T = TypeVar("T")
MAX_LINE = 4 << 20


class Site(Struct, frozen=True):
    """Where, and under what confinement, a command runs."""

    path: Path
    env: dict[str, str]  # the whole environment
    scratch: Path  # an empty folder for this use alone, outside `path`, and writable in the sandbox
    checkout: Path | None = None  # the user's own checkout, when `path` is a copy of it
    sandbox: Sandbox | None = None
    locks: tuple[int, ...] = ()  # descriptors that stay open until the last descendant has ended


class Child(Struct, frozen=True):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    exited: "asyncio.Task[int]"  # done once the command and all its descendants have ended


@functools.cache
def _keeper() -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        script = str(Path(__file__).with_name("keeper.py"))
        keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", script],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
    atexit.register(lambda: (ours.close(), keeper.wait()))
    return ours


def warm_up() -> None:
    """Lets the keeper start while the caller does something else."""
    _keeper()


async def uninterrupted(work: Awaitable[T]) -> T:
    """Sees `work` through to its end, and only then passes on a cancellation."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
    return task.result()


async def _reader(descriptor: int, closing: contextlib.ExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit=MAX_LINE)
    pipe = os.fdopen(descriptor, "rb", 0)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), pipe
    )
    closing.callback(transport.close)
    return reader


async def _writer(descriptor: int, closing: contextlib.ExitStack) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    pipe = os.fdopen(descriptor, "wb", 0)
    transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, pipe)
    closing.callback(transport.close)
    return asyncio.StreamWriter(transport, protocol, None, loop)


async def _exit_code(line: socket.socket) -> int:
    with contextlib.suppress(ConnectionError):
        if said := await asyncio.get_running_loop().sock_recv(line, 16):
            return int(said)
    return -9  # the guardian itself was killed


@contextlib.asynccontextmanager
async def start(argv: Sequence[str], site: Site) -> AsyncGenerator[Child]:
    """Runs `argv`. Leaving the block ends it and every descendant. A program that cannot start exits 127."""
    command = site.sandbox.wrap(argv, site.path) if site.sandbox else list(argv)
    job = marshal.dumps((command, str(site.path), {**site.env, "PWD": str(site.path)}))
    line, their_line = socket.socketpair()
    (their_in, stdin), (stdout, their_out), (stderr, their_err) = os.pipe(), os.pipe(), os.pipe()
    theirs = [their_line.detach(), their_in, their_out, their_err]
    socket.send_fds(_keeper(), [b"!"], [*theirs, *site.locks])
    for descriptor in theirs:
        os.close(descriptor)
    with line, contextlib.ExitStack() as closing:
        line.sendall(len(job).to_bytes(4) + job)
        line.setblocking(False)
        exited = asyncio.create_task(_exit_code(line))
        try:
            yield Child(
                await _writer(stdin, closing), await _reader(stdout, closing), await _reader(stderr, closing), exited
            )
        finally:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_WR)
            await uninterrupted(exited)
