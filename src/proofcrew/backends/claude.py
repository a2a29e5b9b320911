"""Claude Code, through `claude -p` with stream-json both ways."""

import base64
import json
import sys
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import astuple

from proofcrew.backends import claude_settings, tools
from proofcrew.backends.contract import Env, State, Traits, Turn, folder, mentions
from proofcrew.backends.faults import classify
from proofcrew.backends.launch import (
    INLINE,
    announce,
    announce_tool,
    events,
    launch,
    named,
    private_folder,
    scratch_file,
    unfinished,
)
from proofcrew.model.agents import Fault, FaultKind, Reply, Usage

TRAITS = Traits(
    resume="--resume",
    resumes_anywhere=True,
    program=("claude",),
    vendor="anthropic",
    install="npm install -g @anthropic-ai/claude-code",
    login="run `claude auth login` or set ANTHROPIC_API_KEY",
    models={
        "quick": ("haiku", ""),
        "standard": ("sonnet", ""),
        "visual-engineering": ("sonnet", ""),
        "deep": ("sonnet", "high"),
        "ultrabrain": ("opus", ""),
    },
    takes_system_prompt=True,
    schema="flag",
    takes_files=("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"),
)
_RETRIES = {"CLAUDE_CODE_MAX_RETRIES": "4"}  # its own ten take three minutes, even for a bad key
_ERRORS: dict[str, FaultKind] = {
    "authentication_failed": "login",
    "billing_error": "quota",
    "model_not_found": "model",
    "rate_limit": "rate_limit",
    "server_error": "overload",
    "prompt_too_long": "context",
    "error_max_structured_output_retries": "invalid",
}


class _Block(Struct, frozen=True):
    type: str
    text: str = ""
    name: str = ""
    input: dict[str, object] = {}


class _Read(Struct, frozen=True):
    input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Message(Struct, frozen=True):
    id: str = ""
    usage: _Read = _Read()
    content: list[_Block] | str = []


class _Limit(Struct, frozen=True, rename="camel"):
    status: str = ""
    resets_at: float | None = None


class _Spent(Struct, frozen=True, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cost_usd: float | None = field(default=None, name="costUSD")
    cost_basis: str = ""

    def usage(self) -> Usage:
        read = self.input_tokens + self.cache_read_input_tokens + self.cache_creation_input_tokens
        cost = None if self.cost_basis == "unknown" else self.cost_usd  # it guesses for a model that it does not know
        return Usage(read, self.cache_read_input_tokens, self.output_tokens, cost)


class _Denial(Struct, frozen=True):
    tool_name: str = ""


class _Event(Struct, frozen=True):
    type: str
    subtype: str = ""
    session_id: str = ""
    message: _Message | str | None = None
    error: object = None
    rate_limit_info: _Limit | None = None
    is_error: bool = False
    terminal_reason: str | None = None
    api_error_status: int | None = None
    result: str | None = None
    errors: list[str] = []
    structured_output: dict[str, Any] | None = None
    permission_denials: list[_Denial] = []
    # The totals beside this one include earlier launches of a continued conversation.
    model_usage_since_last_result: dict[str, _Spent] | None = None
    model_usage: dict[str, _Spent] = field(default={}, name="modelUsage")


class _Stream:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.conversation = self.error = self.message = ""
        self.seen = Usage()  # the least that was spent, in case there is no result
        self.limit = _Limit()
        self.result: _Event | None = None

    def hear(self, event: _Event) -> bool:
        if event.type == "assistant" and isinstance(event.message, _Message):
            self.conversation = named(self.turn, self.conversation, event.session_id)
            self.error = str(event.error or "")
            self._count(event.message)
            self._show(event.message)
        elif event.subtype == "api_retry":
            announce(self.turn, f"retrying after {event.error}")
        elif event.rate_limit_info:
            self.limit = event.rate_limit_info
        elif event.type == "result":
            self.result = event
        return self.result is not None

    def _count(self, message: _Message) -> None:
        """Each block of a message is an event, and its output tokens are those at the start of the stream."""
        if message.id != self.message:
            self.message = message.id
            self.seen += Usage(sum(astuple(message.usage)), message.usage.cache_read_input_tokens)

    def _show(self, message: _Message) -> None:
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "text":
                announce(self.turn, block.text)
            elif block.type == "tool_use" and block.name != "StructuredOutput":
                announce_tool(self.turn, block.name, block.input)

    def fault(self, result: _Event) -> Fault | None:
        """An API failure has the subtype `success`, and an interrupt exits 0."""
        if not result.is_error and result.terminal_reason == "completed":
            return None
        said = result.result if result.is_error else ""
        message = said or " ".join(result.errors) or f"it stopped early ({result.terminal_reason or result.subtype})"
        if self.limit.status == "rejected" and self.error == "rate_limit":
            return Fault("quota", message, self.limit.resets_at)
        for code in (result.subtype, result.terminal_reason, self.error):
            if code in _ERRORS:
                return Fault(_ERRORS[code], message)
        return classify(message, result.api_error_status) if self.error else Fault("crash", message)


def logged_out(env: Env) -> bool:
    if sys.platform == "darwin":
        return False  # the login is in the keychain
    own = claude_settings.own_folder(env)
    signs = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH", "CLAUDE_CODE_API_KEY")
    if any(name.startswith(signs) and value for name, value in env.items()):
        return False
    projects = [parent / ".claude" for parent in (Path.cwd(), *Path.cwd().parents)]
    files = [place / name for place in (own, *projects) for name in ("settings.json", "settings.local.json")]
    files.append(folder(env, "CLAUDE_CONFIG_DIR", "") / ".claude.json")
    stores = (
        own / ".credentials.json",
        Path("/etc/claude-code"),
        folder(env, "XDG_CONFIG_HOME", ".config") / "anthropic",
    )
    words = (*signs, "apiKeyHelper", "primaryApiKey", "oauthAccount")
    return not any(path.exists() for path in stores) and not any(mentions(path, words) for path in files)


def state(env: Env) -> State:
    own = claude_settings.own_folder(env)
    sealed = ("settings.json", "hooks", "plugins", "skills", "commands", "agents", "rules")
    others = [path for path in own.glob("*") if path.suffix in (".md", ".sh", ".py", ".js", ".mjs")]
    rest = [own / name for name in ("settings.local.json", ".claude.json", "local", "output-styles", "scripts")]
    return State([own], [own / name for name in sealed], [*others, *rest])


def _message(turn: Turn) -> str:
    content: list[dict[str, object]] = []
    for path, media_type in turn.files.items():
        if path.stat().st_size <= INLINE:
            source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(path.read_bytes()).decode()}
            content.append({"type": "image" if media_type.startswith("image/") else "document", "source": source})
    content.append({"type": "text", "text": turn.prompt})
    # Without `client_composed`, a leading slash runs a command and `@name` attaches a file.
    return json.dumps({"type": "user", "client_composed": True, "message": {"role": "user", "content": content}}) + "\n"


def _tool_options(turn: Turn) -> list[str]:
    names = tools.names(turn)
    # A bare allow rule for a file tool would reach outside the worktree; the permission mode covers the inside.
    allowed = [rule for rule in tools.granted(turn) if rule not in (*tools.READING, *tools.EDITING)]
    edits_freely = any(rule in tools.EDITING for rule in tools.granted(turn))
    options = [f"--tools={','.join(names)}", f"--permission-mode={'acceptEdits' if edits_freely else 'dontAsk'}"]
    if server := turn.docs_server:
        config = {"mcpServers": {tools.DOCS: tools.stdio_server(server) or {"type": "http", "url": server.url}}}
        options.append(f"--mcp-config={scratch_file(turn, 'claude-mcp.json', json.dumps(config))}")
        allowed.append(f"mcp__{tools.DOCS}")
    return options + [f"--allowedTools={rule}" for rule in allowed]


def _arguments(turn: Turn, settings: Path) -> list[str]:
    values = {
        "settings": settings,
        "append-system-prompt-file": scratch_file(turn, "claude-role.md", turn.call.role.prompt),
        "add-dir": turn.site.scratch,
        "model": turn.call.route.model,
        "effort": turn.call.route.effort,
        "json-schema": turn.schema and json.dumps(turn.schema),
        "resume": turn.conversation,
    }
    return [
        *("-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--permission-prompts=none"),
        *("--setting-sources=project", "--strict-mcp-config", "--disable-slash-commands"),
        "--system-prompt-snapshot=off",  # or a continued conversation would keep its first role
        *_tool_options(turn),
        *(f"--{name}={value}" for name, value in values.items() if value),
    ]


async def take(turn: Turn) -> Reply:
    settings = claude_settings.for_worker(turn)
    # Only what is in the environment is redacted from the output, so the keys among the user's settings go there too.
    keys = {name: value for name, value in settings["env"].items() if name.startswith(("ANTHROPIC_", "CLAUDE_"))}
    env = _RETRIES | turn.site.env | keys
    stream = _Stream(turn)
    with private_folder() as private:
        (private / "settings.json").write_text(json.dumps(settings))
        arguments = _arguments(turn, private / "settings.json")
        done = await launch(turn, arguments, env=env, stdin=_message(turn), on_line=events(_Event, stream.hear))
    if (result := stream.result) is None:
        return Reply(conversation=stream.conversation, usage=stream.seen, fault=unfinished(turn, done))
    if denied := sorted({denial.tool_name for denial in result.permission_denials}):
        turn.report("warning", f"was denied a use of {', '.join(denied)}")
    spent = result.model_usage if result.model_usage_since_last_result is None else result.model_usage_since_last_result
    usage = sum((model.usage() for model in spent.values()), Usage())
    return Reply(result.result or "", result.structured_output, stream.conversation, usage, stream.fault(result))
