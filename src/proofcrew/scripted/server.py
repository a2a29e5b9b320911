"""One server for all four APIs, which records each request and asks a script for the answer."""

import contextlib
import json
import threading
from collections.abc import Generator, Mapping
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol, cast

from proofcrew.scripted import anthropic, chat, gemini, responses
from proofcrew.scripted.script import Action, Cut, Hang, Json, Refuse, Request, Result, Say, Script, ToolCall


class Api(Protocol):
    def parse(self, path: str, body: Json, /) -> Request: ...
    def tool_call(self, action: Action, request: Request, /) -> ToolCall: ...
    def whole(self, answer: Say | ToolCall, request: Request, /) -> Json: ...
    def stream(self, answer: Say | ToolCall, request: Request, /) -> list[Json]: ...
    def error(self, refusal: Refuse, request: Request, /) -> tuple[int, Json, dict[str, str]]: ...


APIS: dict[str, Api] = {"/messages": anthropic, "/responses": responses, "/completions": chat, "Content": gemini}


class ModelServer(ThreadingHTTPServer):
    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.stopping = threading.Event()


def _spoken(answer: Say | Result | Action | ToolCall, api: Api, request: Request) -> Say | ToolCall:
    if isinstance(answer, Result):
        by_tool = "StructuredOutput" in request.tools
        return ToolCall("StructuredOutput", answer.data) if by_tool else Say(json.dumps(answer.data))
    return answer if isinstance(answer, Say | ToolCall) else api.tool_call(answer, request)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """Requests are recorded instead."""

    def _send(self, status: int, text: str, headers: Mapping[str, str]) -> None:
        with contextlib.suppress(ConnectionError):  # the CLI was stopped while it waited
            self.send_response(status)
            for name, value in {"content-type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def _send_events(self, events: list[Json]) -> None:
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        self._send(200, text, {"content-type": "text/event-stream"})

    def do_POST(self) -> None:
        server = cast(ModelServer, self.server)
        path = self.path.partition("?")[0]
        raw = self.rfile.read(int(self.headers["content-length"]))
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:  # both vendors' token counters
            return self._send(200, '{"totalTokens": 1, "input_tokens": 1}', {})
        body = json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = replace(api.parse(path, body), body=raw, headers=headers)
        server.requests.append(request)
        match server.script(request):
            case Hang():
                server.stopping.wait()
            case Cut():
                self._send_events(api.stream(Say("And then"), request)[:1])
            case Refuse() as refusal:
                status, error, headers = api.error(refusal, request)
                wait = {"retry-after": str(refusal.seconds)} if refusal.seconds else {}
                self._send(status, json.dumps(error), headers | wait)
            case answer if body.get("stream") or "stream" in path:
                self._send_events(api.stream(_spoken(answer, api, request), request))
            case answer:
                self._send(200, json.dumps(api.whole(_spoken(answer, api, request), request)), {})
        return None


@contextlib.contextmanager
def serve(script: Script) -> Generator[ModelServer]:
    with ModelServer(script) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
