"""One prompt to an ACP agent. The SDK pairs requests with answers; we read the lines, to bound and redact them."""

import asyncio
import base64
import functools
from mimetypes import guess_type
from pathlib import Path
from typing import Any

import msgspec
from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection
from msgspec import Struct

from proofcrew.backends import tools
from proofcrew.backends.contract import Turn
from proofcrew.backends.faults import classify
from proofcrew.backends.launch import INLINE, Words, announce, events, last_line, timed_out, without_command
from proofcrew.backends.schemas import Json
from proofcrew.model.agents import Fault, Reply, Usage
from proofcrew.process import watch
from proofcrew.process.keys import redactor
from proofcrew.process.spawn import Child, start

_AUTH_REQUIRED = -32000
_PDF = "application/pdf"
_KINDS = {
    "Read": ["read"],
    "Grep": ["search"],
    "Glob": ["search"],
    "Edit": ["edit", "delete", "move"],
    "Write": ["edit"],
    "Bash": ["execute"],
    "WebFetch": ["fetch"],
    "WebSearch": ["fetch"],
}


class _Cost(Struct, frozen=True):
    amount: float
    currency: str


class _Update(Struct, frozen=True, rename="camel"):
    session_update: str = ""
    content: Any = None
    title: str | None = None
    cost: _Cost | None = None


class _Refused(Exception):
    """The agent cannot do what the call asks for."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class _Client:
    """The SDK's transport, and our side of the protocol."""

    def __init__(self, turn: Turn, child: Child) -> None:
        self.turn, self.child = turn, child
        self.inbox = asyncio.Queue[Json | None]()
        self.words = Words(turn)
        self.session = ""
        self.prompted = False  # until then, updates are the replay of an earlier conversation
        self.cost: float | None = None

    async def send(self, message: Json) -> None:
        self.child.stdin.write(msgspec.json.encode(message) + b"\n")

    async def receive(self) -> Json | None:
        return await self.inbox.get()

    async def close(self) -> None:
        self.child.stdin.close()

    def hear(self, message: Json) -> None:
        if "id" in message:
            self.inbox.put_nowait(message)
        elif message.get("method") == "session/update" and self.prompted:
            try:
                self._update(msgspec.convert(message["params"]["update"], _Update))
            except (msgspec.ValidationError, KeyError, TypeError):
                return  # a kind of update from another version of the protocol

    def _update(self, update: _Update) -> None:
        if update.session_update == "agent_message_chunk":
            self.words.add(str(update.content["text"]))
        elif update.session_update == "tool_call":
            self.words.clear()
            announce(self.turn, update.title or "")
        elif update.cost and update.cost.currency == "USD":
            self.cost = update.cost.amount or None

    async def answer(self, method: str, params: Any, _notification: bool) -> Json:
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        self.words.clear()
        announce(self.turn, params["toolCall"].get("title") or "")
        allowed = params["toolCall"].get("kind") in ("think", *tools.translated(self.turn, _KINDS))
        wanted = "allow_once" if allowed else "reject_once"
        chosen = next((option["optionId"] for option in params["options"] if option["kind"] == wanted), None)
        return {"outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}}


def _servers(turn: Turn) -> list[Json]:
    if (server := turn.docs_server) is None:
        return []
    if server.command:
        return [{"name": tools.DOCS, **tools.stdio_server(server), "env": []}]
    return [{"name": tools.DOCS, "type": "http", "url": server.url, "headers": []}]


async def _open_session(turn: Turn, agent: Connection, abilities: Json) -> tuple[str, Json]:
    place = {"cwd": str(turn.site.path), "mcpServers": _servers(turn)}
    if not turn.conversation:
        opened = await agent.send_request("session/new", place)
        return opened["sessionId"], opened
    if not abilities.get("loadSession"):
        raise _Refused(Fault("crash", "it cannot continue a conversation; ask again without one"))
    session = turn.conversation.partition("+")[0]
    return session, await agent.send_request("session/load", {**place, "sessionId": session}) or {}


async def _choose_model(turn: Turn, agent: Connection, session: str, opened: Json) -> None:
    options = {option.get("category"): option["id"] for option in opened.get("configOptions") or ()}
    route = turn.call.route
    try:
        for category, value in (("model", route.model), ("thought_level", route.effort)):
            if value and category in options:
                choice = {"sessionId": session, "configId": options[category], "value": value}
                await agent.send_request("session/set_config_option", choice)
        if route.model and "model" not in options:
            await agent.send_request("session/set_model", {"sessionId": session, "modelId": route.model})
    except RequestError as error:
        raise _Refused(Fault("model", f"it cannot switch to {route.model} {route.effort}: {error}")) from error


def _file_block(path: Path, takes: Json, *, embed: bool) -> Json | None:
    kind, data = guess_type(path)[0] or "", path.read_bytes()
    if not kind.startswith(("image/", _PDF)):
        return {"type": "text", "text": f"The file {path}:\n{data.decode('utf-8-sig', errors='replace')}"}
    encoded = base64.b64encode(data).decode()
    if embed and takes.get("embeddedContext"):
        return {"type": "resource", "resource": {"uri": path.as_uri(), "mimeType": kind, "blob": encoded}}
    return {"type": "image", "mimeType": kind, "data": encoded} if kind != _PDF and takes.get("image") else None


def _content(turn: Turn, abilities: Json) -> list[Json]:
    """An agent may refuse to read outside its folder, so the scratch files that the prompt names are sent along."""
    named = [path for path in turn.site.scratch.rglob("*") if str(path) in turn.prompt and not path.is_symlink()]
    files = [path for path in dict.fromkeys([*turn.files, *named]) if path.is_file() and path.stat().st_size <= INLINE]
    embed = _PDF in turn.files.values()  # images too, since Gemini drops an image block beside an embedded resource
    blocks = [_file_block(path, abilities.get("promptCapabilities", {}), embed=embed) for path in files]
    return [{"type": "text", "text": without_command(turn.prompt)}, *filter(None, blocks)]


def _tokens(ended: Json) -> Usage:
    """The protocol has no settled place for these; this reads its draft's, and Gemini's."""
    if usage := ended.get("usage"):
        # Agents differ on whether `inputTokens` includes the cached ones; the total leaves no doubt.
        names = ("totalTokens", "cachedReadTokens", "outputTokens", "thoughtTokens")
        total, cached, output, thought = (int(usage.get(name) or 0) for name in names)
        return Usage(max(0, total - output - thought), cached, output + thought)
    counts = ended.get("_meta", {}).get("quota", {}).get("token_count", {})
    return Usage(int(counts.get("input_tokens", 0)), 0, int(counts.get("output_tokens", 0)))


async def _prompt(turn: Turn, client: _Client, agent: Connection) -> Reply:
    try:
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": Json()}
        abilities = (await agent.send_request("initialize", hello)).get("agentCapabilities", {})
        session, opened = await _open_session(turn, agent, abilities)
        client.session = session if abilities.get("loadSession") else ""
        await _choose_model(turn, agent, session, opened)
        client.prompted = True
        ended = await agent.send_request("session/prompt", {"sessionId": session, "prompt": _content(turn, abilities)})
        reason = ended["stopReason"]
        fault = None if reason == "end_turn" else Fault("crash", f"it stopped early ({reason})")
        return Reply(usage=_tokens(ended), fault=fault)
    except _Refused as refusal:
        return Reply(fault=refusal.fault)
    except RequestError as error:
        message = f"{error} {error.data or ''}".strip()
        fault = classify(message, error.code if 400 <= error.code < 600 else None)
        return Reply(fault=Fault("login", message) if error.code == _AUTH_REQUIRED and fault.kind == "crash" else fault)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        return Reply(fault=Fault("crash", f"its answer does not follow the protocol ({error!r})"))


async def _attend(turn: Turn, client: _Client) -> Reply:
    child, redact = client.child, redactor(turn.site.env)
    dog = watch.Watchdog(turn.deadline, turn.idle, functools.partial(turn.report, "warning"))
    listen = events(Json, client.hear)
    output = asyncio.create_task(watch.drain(child.stdout, dog, lambda line: listen(redact(line))))
    output.add_done_callback(lambda _: client.inbox.put_nowait(None))
    errors = asyncio.create_task(watch.drain(child.stderr, dog, None))
    async with Connection(client.answer, client) as agent:
        talk = asyncio.create_task(_prompt(turn, client, agent))
        try:
            if fault := timed_out(turn, await dog.until(talk)):
                return Reply(fault=fault)
            reply = talk.result()
            await client.close()
            await asyncio.wait([child.exited], timeout=watch.LINGER)  # time to store the conversation
            return reply
        except ConnectionError:
            await asyncio.wait([errors], timeout=watch.LINGER)
            said = redact(errors.result()).decode(errors="replace") if errors.done() else ""
            return Reply(fault=Fault("crash", f"it hung up: {last_line(said) or 'it gave no reason'}"))
        finally:
            talk.cancel()


async def take(turn: Turn) -> Reply:
    tools.warn_of_patterns(turn, commands_kept=False)
    if not turn.call.role.writes and not turn.site.sandbox:
        turn.report("warning", "with no sandbox, an ACP reader is read-only only if it asks before it writes")
    async with start(turn.command, turn.site) as child:
        client = _Client(turn, child)
        reply = await _attend(turn, client)
    # The cost is the whole conversation's, so what was spent before travels in the conversation's id.
    before = turn.conversation.partition("+")[2]
    cost = client.cost and max(0.0, client.cost - (float(before) if before.replace(".", "", 1).isdecimal() else 0))
    spent = f"+{client.cost:.6f}" if client.cost else ""
    usage = reply.usage + Usage(cost_usd=cost)
    return Reply(client.words.text(), None, client.session and client.session + spent, usage, reply.fault)
