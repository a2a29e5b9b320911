"""One whole agent call, the same for every backend: the prompt, retries, validation and cost."""

import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from proofcrew.backends import registry
from proofcrew.backends.confine import confined
from proofcrew.backends.contract import Backend, Report, Traits, Turn
from proofcrew.backends.documents import Unreadable
from proofcrew.backends.launch import MESSAGE
from proofcrew.backends.schemas import Json, schema_of, strict, validated
from proofcrew.model.agents import Call, Fault, Reply, Usage
from proofcrew.model.results import RESULTS
from proofcrew.model.settings import Route, Settings
from proofcrew.model.text import clip, headline
from proofcrew.process.spawn import Site

MENDS = 2
NUDGE = "You were stopped after a long silence. Carry on from where the work stands, and avoid commands that never end."
MEND = "Your reply could not be used: {problem}\nGive the corrected result in full. Do not repeat work that is done."
SHAPE = "End your reply with one JSON object that matches this JSON Schema:\n{schema}"


def _schema(call: Call, traits: Traits) -> tuple[Json | None, str]:
    """The schema for the backend, and the instruction that the prompt needs if no flag carries it."""
    if not call.result:
        return None, ""
    schema = schema_of(RESULTS[call.result])
    instruction = SHAPE.format(schema=json.dumps(schema, separators=(",", ":")))
    if traits.schema == "strict":
        try:
            return strict(schema), ""
        except ValueError:
            return None, instruction
    return schema, instruction if traits.schema == "prompt" else ""


def _attachments(call: Call, traits: Traits, site: Site) -> tuple[dict[Path, str], str]:
    """The files that the CLI takes by itself, and a paragraph that names them all."""
    if not call.attachments:
        return {}, ""
    from mimetypes import guess_type

    paths: list[Path] = []
    for number, path in enumerate(map(Path, call.attachments), 1):
        if not any(path.is_relative_to(root) for root in (site.path, site.scratch)):
            # Agents may read only these two folders, and opening the file's own would show its neighbours.
            path = Path(shutil.copyfile(path, site.scratch / f"{number}-{path.name}"))
        paths.append(path)
    taken = {path: kind for path in paths if (kind := guess_type(path)[0] or "").startswith(traits.takes_files)}
    return taken, "Attached files; read those that you cannot see already:\n" + "\n".join(f"- {p}" for p in paths)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _opening(call: Call, entry: registry.Entry, settings: Settings, site: Site, report: Report) -> Turn:
    traits = entry.module.TRAITS
    schema, shape = _schema(call, traits)
    files, attached = _attachments(call, traits, site)
    lead = "" if traits.takes_system_prompt or call.conversation else call.role.prompt.strip()
    return Turn(
        call=call,
        traits=traits,
        command=entry.command,
        site=confined(site, call, entry),
        prompt=_paragraphs(lead, call.prompt, attached, shape),
        schema=schema,
        conversation=call.conversation,
        files=files,
        docs_server=settings.docs_server if call.role.docs else None,
        deadline=settings.timeouts.agent,
        idle=settings.timeouts.idle,
        report=report,
    )


def _follow_up(first: Turn, reply: Reply, message: str) -> Turn:
    if reply.conversation:
        return replace(first, prompt=message, conversation=reply.conversation, files={})
    earlier = f"Your earlier reply was:\n{clip(reply.text, 20_000)}" if reply.text else ""
    return replace(first, prompt=_paragraphs(first.prompt, earlier, message))


def _checked(reply: Reply, result: str) -> Reply:
    if reply.fault or not result:
        return replace(reply, data=None)
    try:
        return replace(reply, data=validated(reply, RESULTS[result]))
    except ValueError as error:
        return replace(reply, data=None, fault=Fault("invalid", str(error)))


async def _exchange(backend: Backend, first: Turn) -> Reply:
    ends_at = time.monotonic() + first.deadline
    retries = {"invalid": MENDS, "stall": 1}
    turn, usage = first, Usage()
    while True:
        reply = _checked(await backend.take(turn), first.call.result)
        usage += reply.usage
        reply = replace(reply, usage=usage, conversation=reply.conversation or turn.conversation)
        fault, left = reply.fault, ends_at - time.monotonic()
        if fault is None or not retries.get(fault.kind) or left <= 0:
            return reply
        retries[fault.kind] -= 1
        if fault.kind == "stall":
            first.report("warning", "stalled; trying once more")
            # A conversation that stalled early may not hold the request yet, so the nudge repeats it.
            turn = _follow_up(first, reply, _paragraphs(first.prompt if reply.conversation else "", NUDGE))
        else:
            first.report("warning", f"invalid reply, sent back: {headline(fault.message, MESSAGE)}")
            turn = _follow_up(first, reply, MEND.format(problem=fault.message))
        turn = replace(turn, deadline=left)


def _priced(usage: Usage, route: Route, settings: Settings) -> Usage:
    price = settings.prices.get(str(route)) or settings.prices.get(route.model)
    if usage.cost_usd is not None or price is None or not usage.tokens:
        return usage
    cached = usage.cached_tokens * (price.input if price.cached is None else price.cached)
    fresh = (usage.input_tokens - usage.cached_tokens) * price.input
    return replace(usage, cost_usd=(fresh + cached + usage.output_tokens * price.output) / 1e6)


def _worded(fault: Fault, route: Route, traits: Traits) -> Fault:
    remedies = {
        "login": traits.login,
        "model": "choose another with --model or in the settings",
        "missing": f"run `{traits.install}`" if traits.install else "",
    }
    said = headline(" ".join(fault.message[: 4 * MESSAGE].split()), MESSAGE)
    remedy = remedies.get(fault.kind)
    return replace(fault, message=f"{route.backend}: {said.rstrip('.')}" + (f"; {remedy}" if remedy else ""))


def _missing(entry: registry.Entry, site: Site) -> Fault | None:
    program = entry.command[0]
    path = (site.env | entry.own.env).get("PATH", os.defpath)
    if shutil.which(site.path / program if os.sep in program else program, path=path):
        return None
    remedy = "" if entry.module.TRAITS.install else "; install it or correct `command` in the settings"
    return Fault("missing", f"{program} is not a program that can be run{remedy}")


async def _answer(call: Call, entry: registry.Entry, settings: Settings, site: Site, report: Report) -> Reply:
    if fault := _missing(entry, site):
        return Reply(fault=fault)
    try:
        return await _exchange(entry.module, _opening(call, entry, settings, site, report))
    except Unreadable as error:
        return Reply(fault=Fault("crash", str(error)))
    except OSError as error:
        if error.filename is None:
            raise
        return Reply(fault=Fault("crash", f"cannot use {error.filename}: {error.strerror}"))


async def converse(
    call: Call, settings: Settings, site: Site, report: Report, on_conversation: Callable[[str], None] | None = None
) -> Reply:
    """Asks one agent. Whatever goes wrong with the agent or its CLI is the reply's `fault`."""

    def sort(kind: Literal["activity", "warning", "conversation"], text: str) -> None:
        if kind != "conversation":
            report(kind, text)
        elif on_conversation:
            on_conversation(text)

    entry = registry.find(call.route.backend, settings)
    reply = await _answer(call, entry, settings, site, sort)
    fault = reply.fault and _worded(reply.fault, call.route, entry.module.TRAITS)
    return replace(reply, usage=_priced(reply.usage, call.route, settings), fault=fault)
