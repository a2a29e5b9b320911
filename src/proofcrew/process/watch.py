"""Running a command to its end, under deadlines and in bounded memory."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from proofcrew.process.keys import redactor
from proofcrew.process.spawn import MAX_LINE, Site, start

TAIL = 1 << 20  # bytes kept from the end of each stream
LINGER = 2.0  # seconds that a command gets to exit after its last word
_SUSPENDED = 2.0  # seconds between two looks, past which it was we who stood still
NEAR = 0.8  # the share of a deadline at which to warn

Ending = Literal["exit", "finished", "deadline", "idle"]


class Exit(Struct, frozen=True):
    code: int
    ending: Ending  # `finished`: `on_line` had seen the last word, and the command lingered
    stdout: str  # the last TAIL bytes, without keys
    stderr: str
    seconds: float


class Watchdog:
    """A total and an idle deadline, with one warning near each."""

    def __init__(
        self,
        deadline: float,
        idle: float | None,
        warn: Callable[[str], None] | None,
        active_within: Callable[[float], bool] | None = None,
        patience: Callable[[], float | None] = lambda: None,
    ) -> None:
        """`active_within` says whether there was a sign of life other than output in the last so many seconds.

        `patience` may give a shorter idle deadline for the present silence.
        """
        self._active_within, self._patience = active_within, patience
        self.started = self._heard = time.monotonic()
        self._deadline, self._idle = deadline, idle or float("inf")
        self._warn: Callable[[str], None] = warn or (lambda _text: None)
        self._finished = float("inf")

    def hear(self) -> None:
        self._heard = time.monotonic()

    def finish(self) -> None:
        self._finished = min(self._finished, time.monotonic())

    async def until(self, done: "asyncio.Future[Any]") -> Ending:
        warned: set[str] = set()
        tick = min(0.5, self._deadline / 10, self._idle / 10)
        began = before = self.started
        while not (await asyncio.wait([done], timeout=tick))[0]:
            now = time.monotonic()
            if now - before > _SUSPENDED:  # as by Ctrl-Z; its output and its exit have yet to be read
                began, self._heard = began + now - before, now
            before = now
            silent = now - self._heard
            due = silent > (1 if "idle" in warned else NEAR) * self._idle
            if due and self._active_within and await asyncio.to_thread(self._active_within, silent):
                self.hear()
            if now - self._finished > LINGER:
                return "finished"
            clocks: list[tuple[Ending, float, float, str]] = [
                ("deadline", now - began, self._deadline, "running"),
                ("idle", now - self._heard, min(self._idle, self._patience() or self._idle), "silent"),
            ]
            for ending, spent, limit, state in clocks:
                if spent > limit:
                    return ending if self._finished > now else "finished"
                if spent > NEAR * limit and ending not in warned:
                    warned.add(ending)
                    self._warn(f"{state} for {spent:.0f} s; it will be stopped at {limit:g} s")
        return "exit"


async def drain(stream: asyncio.StreamReader, dog: Watchdog, on_line: Callable[[bytes], object] | None) -> bytes:
    """Reads to the end, passing on each line of up to MAX_LINE bytes, and returns the last TAIL bytes."""
    tail, partial, overlong = bytearray(), bytearray(), False
    while chunk := await stream.read(1 << 18):
        dog.hear()
        tail += chunk
        del tail[:-TAIL]
        if on_line is None:
            continue
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if not overlong:
                on_line(bytes(partial) + end if partial else end)
            partial.clear()
            overlong = False
        partial += rest
        if len(partial) > MAX_LINE:
            partial.clear()
            overlong = True
    if on_line and partial and not overlong:
        on_line(bytes(partial))
    return bytes(tail)


async def run(
    argv: Sequence[str],
    site: Site,
    *,
    deadline: float,
    idle: float | None = None,
    stdin: bytes = b"",
    on_line: Callable[[bytes], bool | None] | None = None,
    on_stderr_line: Callable[[bytes], bool | None] | None = None,
    warn: Callable[[str], None] | None = None,
    active_within: Callable[[float], bool] | None = None,
    patience: Callable[[], float | None] = lambda: None,
) -> Exit:
    """A line handler gets each line of up to MAX_LINE bytes, and returns True when it has heard the last word."""
    dog = Watchdog(deadline, idle, warn, active_within, patience)
    redact = redactor(site.env)

    def listener(handler: Callable[[bytes], bool | None] | None) -> Callable[[bytes], None] | None:
        return handler and (lambda line: dog.finish() if handler(redact(line)) else None)

    async with start(argv, site) as child:
        child.stdin.write(stdin)
        child.stdin.close()
        streams = asyncio.gather(
            drain(child.stdout, dog, listener(on_line)), drain(child.stderr, dog, listener(on_stderr_line))
        )
        ending = await dog.until(child.exited)
        if ending == "exit":
            await asyncio.wait([streams], timeout=LINGER)
    stdout, stderr = (redact(tail).decode(errors="replace") for tail in await streams)
    return Exit(child.exited.result(), ending, stdout, stderr, time.monotonic() - dog.started)
