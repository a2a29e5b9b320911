"""Running a CLI for one turn, and the faults that look the same in all of them."""

import contextlib
import functools
import os
import tempfile
import time
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from proofcrew.backends.contract import Env, Turn
from proofcrew.model.agents import Fault
from proofcrew.model.text import headline
from proofcrew.process import watch

T = TypeVar("T")
Listener = Callable[[bytes], bool | None]
ACTIVITY = 120  # characters
MESSAGE = 300
INLINE = 3 << 20  # bytes; a larger attachment is left to the agent's own tools, which can scale or page it
RETRY_WAIT = 60.0  # seconds that a CLI may wait in silence to retry


def events(kind: type[T], handle: Callable[[T], bool | None]) -> Listener:
    """A listener for JSON lines. CLIs print other lines too, and gain new events with each release."""
    decoder = msgspec.json.Decoder(kind)

    def listen(line: bytes) -> bool | None:
        try:
            event = decoder.decode(line)
        except (ValueError, RecursionError):
            return None
        return handle(event)

    return listen


def announce(turn: Turn, text: str) -> None:
    if line := headline(text[: 16 * ACTIVITY].replace(f"{turn.site.path}{os.sep}", ""), ACTIVITY):
        turn.report("activity", line)


def named(turn: Turn, known: str, heard: str) -> str:
    """The conversation's id. It is reported as soon as it is known, so that a person can take over."""
    if heard and heard != known:
        turn.report("conversation", heard)
    return heard or known


def announce_tool(turn: Turn, name: str, arguments: dict[str, object]) -> None:
    subjects = ("command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query")
    announce(turn, f"{name} {next((arguments[key] for key in subjects if key in arguments), '')}")


class Words:
    """An agent's latest message, from a CLI that sends it in pieces. Only its end is kept if it is huge."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._said = bytearray()

    def add(self, piece: str) -> None:
        if not self._said:
            announce(self._turn, piece)
        self._said += piece.encode(errors="replace")
        del self._said[: -watch.TAIL]

    def clear(self) -> None:
        self._said.clear()

    def text(self) -> str:
        return self._said.decode(errors="replace")


@contextlib.contextmanager
def private_folder() -> Generator[Path]:
    """A folder for one launch, for what may hold the user's login. File tools are not given access to it."""
    with tempfile.TemporaryDirectory(prefix="crew-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def without_command(prompt: str) -> str:
    """For CLIs that would run a prompt with a leading slash as a command."""
    return f"The request:\n{prompt}" if prompt.lstrip().startswith("/") else prompt


def scratch_file(turn: Turn, name: str, text: str) -> str:
    path = turn.site.scratch / name
    path.unlink(missing_ok=True)  # an earlier turn's agent could have left a link here
    path.write_text(text, encoding="utf-8", errors="replace")
    return str(path)


def _changed_within(root: Path, seconds: float) -> bool:
    since = time.time() - seconds
    for parent, _, names in os.walk(root):
        for name in (os.curdir, *names):
            with contextlib.suppress(OSError):  # deleted since it was listed
                if os.lstat(os.path.join(parent, name)).st_mtime > since:
                    return True
    return False


async def launch(
    turn: Turn,
    arguments: Sequence[str],
    *,
    env: Env | None = None,
    stdin: str | None = None,
    on_line: Listener | None = None,
    on_stderr_line: Listener | None = None,
    retrying: Callable[[], Fault | None] = lambda: None,
) -> watch.Exit:
    """Runs the backend's command with the prompt, or `stdin`, as its whole input.

    `retrying` gives the vendor's refusal, if that is the last that was heard. A CLI may wait hours for a limit to lift.
    """
    return await watch.run(
        [*turn.command, *arguments],
        replace(turn.site, env={**turn.site.env, **(env or {})}),
        deadline=turn.deadline,
        idle=turn.idle,
        patience=lambda: RETRY_WAIT if retrying() else None,
        stdin=(turn.prompt if stdin is None else stdin).encode(errors="replace"),
        on_line=on_line,
        on_stderr_line=on_stderr_line,
        warn=functools.partial(turn.report, "warning"),
        active_within=None if turn.traits.streams else functools.partial(_changed_within, turn.site.path),
    )


def timed_out(turn: Turn, ending: watch.Ending) -> Fault | None:
    if ending == "idle":
        return Fault("stall", f"no sign of life for {turn.idle:g} s; if that is normal, raise timeouts.idle")
    if ending == "deadline":
        return Fault("deadline", "stopped at its deadline; split the work or raise timeouts.agent")
    return None


def last_line(text: str) -> str:
    return headline(text.rstrip().rpartition("\n")[2], MESSAGE)


def unfinished(turn: Turn, done: watch.Exit) -> Fault:
    """Why a CLI ended with neither an answer nor an error event."""
    said = last_line(done.stderr) or "it gave no result"
    return timed_out(turn, done.ending) or Fault("crash", f"exited with {done.code}: {said}")
