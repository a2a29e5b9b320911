"""OpenAI's Responses API, as Codex uses it."""

import json
import shlex
import time
import uuid

from proofcrew.scripted import chat, script
from proofcrew.scripted.script import Action, Json, Message, Refuse, Request, Say, ToolCall, WriteFile, text_of


def _tool_names(tools: list[Json]) -> list[str]:
    nested = [name for tool in tools for name in _tool_names(tool.get("tools", []))]
    return [tool.get("name", tool["type"]) for tool in tools] + nested


def parse(_path: str, body: Json) -> Request:
    system, messages = [body.get("instructions", "")], list[Message]()
    tools = _tool_names(body.get("tools", []))
    for item in body["input"]:
        tools += _tool_names(item.get("tools", []))
        if "output" in item:
            messages.append(Message("tool", text_of(item["output"])))
        elif item.get("role") in ("system", "developer"):
            system.append(text_of(item.get("content")))
        elif "role" in item:
            messages.append(Message(item["role"], text_of(item.get("content"))))
    return Request("responses", body["model"], "\n".join(system), messages, tools)


def tool_call(action: Action, _request: Request) -> ToolCall:
    if isinstance(action, WriteFile):
        lines = "".join(f"+{line}\n" for line in action.content.splitlines())
        return ToolCall(
            "apply_patch", {"input": f"*** Begin Patch\n*** Add File: {action.path}\n{lines}*** End Patch\n"}
        )
    command = action.command if isinstance(action, script.Shell) else f"cat {shlex.quote(action.path)}"
    return ToolCall("exec_command", {"cmd": command})


def whole(answer: Say | ToolCall, _request: Request) -> Json:
    name = uuid.uuid4().hex
    if isinstance(answer, Say):
        content = [{"type": "output_text", "text": answer.text}]
        item: Json = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content}
    elif answer.name in ("apply_patch", "exec"):  # these take free text
        item = {"type": "custom_tool_call", "call_id": name, "name": answer.name, **answer.arguments}
    else:
        item = {
            "type": "function_call",
            "call_id": name,
            "name": answer.name,
            "arguments": json.dumps(answer.arguments),
        }
    usage = {
        "input_tokens": script.INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": script.CACHED_TOKENS},
        "output_tokens": script.OUTPUT_TOKENS,
        "total_tokens": script.INPUT_TOKENS + script.OUTPUT_TOKENS,
    }
    return {"id": f"resp_{name}", "output": [item], "usage": usage}


def stream(answer: Say | ToolCall, request: Request) -> list[Json]:
    response = whole(answer, request)
    return [
        {"type": "response.output_item.done", "item": response["output"][0]},
        {"type": "response.completed", "response": response},
    ]


def error(refusal: Refuse, request: Request) -> tuple[int, Json, dict[str, str]]:
    if refusal.kind == "quota" and refusal.seconds:
        return 429, {"error": {"type": "usage_limit_reached", "resets_at": int(time.time()) + refusal.seconds}}, {}
    return chat.error(refusal, request)
