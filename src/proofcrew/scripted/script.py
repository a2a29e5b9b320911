"""What a script sees and what it may answer, the same for every vendor's API."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 50  # of every reply; the input includes the cached


@dataclass(frozen=True)
class Message:
    role: str  # user, assistant or tool
    text: str


@dataclass(frozen=True)
class Request:
    api: str
    model: str
    system: str
    messages: list[Message]
    tools: list[str]
    body: bytes = field(default=b"", repr=False)
    headers: dict[str, str] = field(default_factory=dict[str, str], repr=False)

    @property
    def prompt(self) -> str:
        """All that the user said. CLIs add messages of their own, so the last one is often not the user's."""
        return "\n".join(message.text for message in self.messages if message.role == "user")

    @property
    def text(self) -> str:
        """The system prompt and the user's words, since a role's prompt is in one or the other."""
        return f"{self.system}\n{self.prompt}"

    @property
    def results(self) -> list[str]:
        """The output of each tool call so far."""
        return [message.text for message in self.messages if message.role == "tool"]


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Result:
    """A structured result, given in the way that the request offers."""

    data: Json


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class ReadFile:
    path: str


@dataclass(frozen=True)
class WriteFile:
    path: str
    content: str


@dataclass(frozen=True)
class ToolCall:
    """A tool by the CLI's own name."""

    name: str
    arguments: Json


@dataclass(frozen=True)
class Refuse:
    """An HTTP error in the vendor's format."""

    kind: Literal["login", "model", "rate_limit", "quota", "overload", "context"]
    seconds: int = 0  # until the limit lifts


@dataclass(frozen=True)
class Cut:
    """A stream that ends before the reply does."""


@dataclass(frozen=True)
class Hang:
    """No answer until the server stops."""


Action = Shell | ReadFile | WriteFile
Answer = Say | Result | Action | ToolCall | Refuse | Cut | Hang
Script = Callable[[Request], Answer]


def steps(*answers: Answer) -> Script:
    """Gives each answer in turn as tool results come back, and then the last one again."""
    return lambda request: answers[min(len(request.results), len(answers) - 1)]


def text_of(content: Any) -> str:
    """The text of a message's content, which every API gives as a string or as a list of parts."""
    if isinstance(content, str):
        return content
    parts: list[Json] = content or []
    return "\n".join(part["text"] for part in parts if "text" in part)
