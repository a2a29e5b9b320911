"""Anthropic's Messages API, as Claude Code uses it."""

import json
import time
import uuid

from proofcrew.scripted import script
from proofcrew.scripted.script import Action, Json, Message, ReadFile, Refuse, Request, Say, Shell, ToolCall, text_of

_ERRORS = {
    "login": (401, "authentication_error", "invalid x-api-key"),
    "model": (404, "not_found_error", "model: not found"),
    "rate_limit": (429, "rate_limit_error", "Too many requests"),
    "quota": (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    "overload": (529, "overloaded_error", "Overloaded"),
    "context": (400, "invalid_request_error", "prompt is too long: 2000000 tokens > 1000000 maximum"),
}


def parse(_path: str, body: Json) -> Request:
    system, messages = [text_of(body.get("system"))], list[Message]()
    for message in body["messages"]:
        content = message["content"]
        blocks: list[Json] = [] if isinstance(content, str) else content
        messages += [Message("tool", text_of(b.get("content"))) for b in blocks if b["type"] == "tool_result"]
        if message["role"] == "system":
            system.append(text_of(content))
        elif text := text_of(content):
            messages.append(Message(message["role"], text))
    tools = [tool["name"] for tool in body.get("tools", [])]
    return Request("anthropic", body["model"], "\n".join(system), messages, tools)


def tool_call(action: Action, _request: Request) -> ToolCall:
    if isinstance(action, Shell):
        return ToolCall("Bash", {"command": action.command})
    if isinstance(action, ReadFile):
        return ToolCall("Read", {"file_path": action.path})
    return ToolCall("Write", {"file_path": action.path, "content": action.content})


def whole(answer: Say | ToolCall, request: Request) -> Json:
    if isinstance(answer, Say):
        block: Json = {"type": "text", "text": answer.text}
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": answer.name, "input": answer.arguments}
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [block],
        "stop_reason": "end_turn" if isinstance(answer, Say) else "tool_use",
        "usage": {
            "input_tokens": script.INPUT_TOKENS - script.CACHED_TOKENS,
            "cache_read_input_tokens": script.CACHED_TOKENS,
            "output_tokens": script.OUTPUT_TOKENS,
        },
    }


def stream(answer: Say | ToolCall, request: Request) -> list[Json]:
    message = whole(answer, request)
    if isinstance(answer, Say):
        empty, delta = {"text": ""}, {"type": "text_delta", "text": answer.text}
    else:
        empty, delta = {"input": Json()}, {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    return [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": message["content"][0] | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]


def error(refusal: Refuse, request: Request) -> tuple[int, Json, dict[str, str]]:
    subscription = refusal.kind == "quota" and "authorization" in request.headers
    status, kind, message = _ERRORS["rate_limit" if subscription else refusal.kind]
    limit = {"status": "rejected", "representative-claim": "five_hour", "reset": int(time.time()) + refusal.seconds}
    headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in limit.items() if subscription}
    return status, {"type": "error", "error": {"type": kind, "message": message}}, headers
