"""OpenAI's Chat Completions API, as opencode and OpenClaw use it."""

import json
import uuid

from proofcrew.scripted import script
from proofcrew.scripted.script import Action, Json, Message, ReadFile, Refuse, Request, Say, Shell, ToolCall, text_of

_ERRORS = {
    "login": (401, "invalid_api_key", "Incorrect API key provided"),
    "model": (404, "model_not_found", "The model does not exist or you do not have access to it."),
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached."),
    "quota": (
        429,
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
    ),
    "overload": (503, "server_error", "The server is overloaded."),
    "context": (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
}
_USAGE = {
    "prompt_tokens": script.INPUT_TOKENS,
    "prompt_tokens_details": {"cached_tokens": script.CACHED_TOKENS},
    "completion_tokens": script.OUTPUT_TOKENS,
    "total_tokens": script.INPUT_TOKENS + script.OUTPUT_TOKENS,
}


def parse(_path: str, body: Json) -> Request:
    said = [Message(message["role"], text_of(message.get("content"))) for message in body["messages"]]
    system = "\n".join(message.text for message in said if message.role in ("system", "developer"))
    messages = [message for message in said if message.role not in ("system", "developer")]
    return Request(
        "chat", body["model"], system, messages, [tool["function"]["name"] for tool in body.get("tools", [])]
    )


def tool_call(action: Action, request: Request) -> ToolCall:
    shell, path = ("exec", "path") if "inside OpenClaw" in request.system else ("bash", "filePath")
    if isinstance(action, Shell):
        return ToolCall(shell, {"command": action.command})
    if isinstance(action, ReadFile):
        return ToolCall("read", {path: action.path})
    return ToolCall("write", {path: action.path, "content": action.content})


def _message(answer: Say | ToolCall) -> tuple[Json, str]:
    if isinstance(answer, Say):
        return {"role": "assistant", "content": answer.text}, "stop"
    function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return {"role": "assistant", "tool_calls": [call]}, "tool_calls"


def whole(answer: Say | ToolCall, _request: Request) -> Json:
    message, reason = _message(answer)
    return {"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": _USAGE}


def stream(answer: Say | ToolCall, _request: Request) -> list[Json]:
    message, reason = _message(answer)
    return [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": _USAGE},
    ]


def error(refusal: Refuse, _request: Request) -> tuple[int, Json, dict[str, str]]:
    status, code, message = _ERRORS[refusal.kind]
    return status, {"error": {"message": message, "type": code, "code": code}}, {}
