"""Any program as a backend: the prompt on stdin, and the last JSON object on stdout as its result."""

import json
import time
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from proofcrew.backends.contract import Env, State, Traits, Turn
from proofcrew.backends.launch import announce, launch, scratch_file, unfinished
from proofcrew.backends.schemas import last_object
from proofcrew.model.agents import Fault, Reply, Usage

T = TypeVar("T")
TRAITS = Traits(streams=False)
LINES_A_SECOND = 50  # of its output, reported as activity


class _Spent(Struct, frozen=True):
    input_tokens: Annotated[int, Meta(ge=0)] = 0
    cached_tokens: Annotated[int, Meta(ge=0)] = 0
    output_tokens: Annotated[int, Meta(ge=0)] = 0
    cost_usd: Annotated[float, Meta(ge=0)] | None = None


def logged_out(_env: Env) -> bool:
    return False


def state(_env: Env) -> State:
    return State()


def _optional(value: object, kind: type[T]) -> T | None:
    """A result may use these names for something else."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return None


def _usage(result: dict[str, object]) -> Usage:
    spent = _optional(result.get("usage"), _Spent) or _Spent()
    if spent.cost_usd is None and (outer := _optional(result, _Spent)):
        spent = replace(spent, cost_usd=outer.cost_usd)
    return Usage(spent.input_tokens, spent.cached_tokens, spent.output_tokens, spent.cost_usd)


def _error(result: dict[str, object]) -> Fault | None:
    error = _optional(result.get("error"), dict[str, object])
    return _optional({"message": error.get("kind"), **error}, Fault) if error else None


async def take(turn: Turn) -> Reply:
    second, lines = 0, 0

    def show(line: bytes) -> None:
        nonlocal second, lines
        now = int(time.monotonic())
        second, lines = now, lines + 1 if now == second else 1
        if lines <= LINES_A_SECOND and not line.startswith(b'{"'):  # its result is no activity
            announce(turn, line[:1024].decode(errors="replace"))

    env = {
        "CREW_RESULT_SCHEMA": scratch_file(turn, "result-schema.json", json.dumps(turn.schema or {})),
        "CREW_MODEL": turn.call.route.model,
        "CREW_EFFORT": turn.call.route.effort,
        "CREW_CONVERSATION": turn.conversation,
    }
    done = await launch(turn, [], env=env, on_line=show, on_stderr_line=show)
    text = done.stdout.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    found = last_object(text)
    result = found or {}
    fault = _error(result)
    if fault is None and (done.ending != "exit" or done.code != 0):
        fault = unfinished(turn, replace(done, stderr=done.stderr.strip() or text))
    return Reply(text, found, _optional(result.get("conversation"), str) or "", _usage(result), fault)
