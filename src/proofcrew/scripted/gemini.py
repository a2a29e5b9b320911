"""Google's generateContent API, as Gemini CLI uses it."""

import json

from proofcrew.scripted import script
from proofcrew.scripted.script import Action, Json, Message, ReadFile, Refuse, Request, Say, Shell, ToolCall, text_of

_ERRORS = {
    "login": (401, "UNAUTHENTICATED", "Request had invalid authentication credentials."),
    "model": (404, "NOT_FOUND", "The model is not found"),
    "rate_limit": (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."),
    "quota": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."),
    "overload": (503, "UNAVAILABLE", "The model is overloaded."),
    "context": (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."),
}


def parse(path: str, body: Json) -> Request:
    messages: list[Message] = []
    for content in body["contents"]:
        responses = [part["functionResponse"]["response"] for part in content["parts"] if "functionResponse" in part]
        messages += [Message("tool", json.dumps(response, ensure_ascii=False)) for response in responses]
        if text := text_of(content["parts"]):
            messages.append(Message("assistant" if content["role"] == "model" else "user", text))
    system = text_of(body.get("systemInstruction", {}).get("parts"))
    tools = [tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])]
    return Request("gemini", path.rpartition("/")[2].partition(":")[0], system, messages, tools)


def tool_call(action: Action, _request: Request) -> ToolCall:
    if isinstance(action, Shell):
        return ToolCall("run_shell_command", {"command": action.command})
    if isinstance(action, ReadFile):
        return ToolCall("read_file", {"file_path": action.path})
    return ToolCall("write_file", {"file_path": action.path, "content": action.content})


def whole(answer: Say | ToolCall, _request: Request) -> Json:
    if isinstance(answer, Say):
        part: Json = {"text": answer.text}
    else:
        part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    usage = {
        "promptTokenCount": script.INPUT_TOKENS,
        "cachedContentTokenCount": script.CACHED_TOKENS,
        "candidatesTokenCount": script.OUTPUT_TOKENS,
        "totalTokenCount": script.INPUT_TOKENS + script.OUTPUT_TOKENS,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}


def stream(answer: Say | ToolCall, request: Request) -> list[Json]:
    reply = whole(answer, request)
    return [{"candidates": [{"content": reply["candidates"][0].pop("content")}]}, reply]


def error(refusal: Refuse, _request: Request) -> tuple[int, Json, dict[str, str]]:
    status, name, message = _ERRORS[refusal.kind]
    details: list[Json] = []
    if refusal.kind == "quota":
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
        details.append({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]})
    if refusal.seconds:
        details.append({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{refusal.seconds}s"})
    return status, {"error": {"code": status, "message": message, "status": name, "details": details}}, {}
