"""Running a check and keeping the end of what it prints."""

import asyncio
import contextlib
import os
import shlex

from msgspec.structs import replace

from proofcrew.git.workspace import shell
from proofcrew.process import watch
from proofcrew.process.keys import redactor
from proofcrew.process.spawn import Site

_PAUSE = 0.05
_FLOOD = 8192  # bytes; when one read brings this much, more is waiting


async def run(command: str, site: Site, deadline: float) -> watch.Exit:
    """Reads now and then, not on every write: runners print a dot per test, and 20,000 wakings cost a second."""
    path = site.scratch / "output"
    os.mkfifo(path)
    pipe, tail = os.open(path, os.O_RDONLY | os.O_NONBLOCK), bytearray()

    def read() -> int:
        with contextlib.suppress(BlockingIOError):
            chunk = os.read(pipe, watch.TAIL)
            tail.extend(chunk)
            del tail[: -watch.TAIL]
            return len(chunk)
        return 0

    async def keep_reading() -> None:
        pause = _PAUSE
        while True:
            pause = 0.001 if read() >= _FLOOD else min(_PAUSE, 2 * pause)
            await asyncio.sleep(pause)

    reading = asyncio.create_task(keep_reading())
    try:
        done = await watch.run(shell(f"exec >{shlex.quote(str(path))} 2>&1\n{command}"), site, deadline=deadline)
        read()
    finally:
        reading.cancel()
        os.close(pipe)
    # Anything on the ordinary streams was said before the command began, as by a sandbox that could not start.
    return replace(done, stdout=done.stderr + done.stdout + redactor(site.env)(bytes(tail)).decode(errors="replace"))
