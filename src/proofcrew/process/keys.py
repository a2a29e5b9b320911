"""Keeping model API keys away from checks, and every key away from what is stored."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from proofcrew.model.errors import CrewError
from proofcrew.model.text import headline

_MODEL_KEY = re.compile(
    r"(ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE|OPENCODE|OPENCLAW|OPENROUTER|DEEPSEEK|MISTRAL|GROQ|XAI"
    r"|TOGETHER|FIREWORKS|MOONSHOT|CEREBRAS|COHERE|PERPLEXITY)_(\w+_)?(API_KEY|TOKEN)|AWS_BEARER_TOKEN_BEDROCK"
)
_ANY_KEY = re.compile(r"(_KEY|APIKEY|TOKEN|SECRET|PASSWORD|_HEADERS)$|^AWS_BEARER_TOKEN")
_SHORTEST = 8  # blanking a shorter value would mangle ordinary text
_WORD = re.compile(r"[a-z]{1,15}")  # and so would blanking a placeholder such as `postgres`
_AS_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;"})
_AS_JSON = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def withheld(env: Mapping[str, str], passed: Collection[str]) -> list[str]:
    """The variables that checks and set-up do not get."""
    return [name for name in env if _MODEL_KEY.fullmatch(name) and name not in passed]


def redactor(env: Mapping[str, str]) -> Callable[[bytes], bytes]:
    """Replaces the value of each key in `env`, or in our own environment, with its name."""
    keys = {
        os.fsencode(form): f"[{name}]".encode()
        for name, value in (*os.environ.items(), *env.items())
        if len(value) >= _SHORTEST and _ANY_KEY.search(name) and not _WORD.fullmatch(value)
        for form in (value, value.translate(_AS_HTML), value.translate(_AS_JSON))
    }

    def redact(data: bytes) -> bytes:
        for value, name in keys.items():
            data = data.replace(value, name)
        return data

    return redact


def redacted(text: str) -> str:
    return redactor({})(text.encode(errors="replace")).decode()


def refuse_keys_in(commands: Iterable[str]) -> None:
    """A command with a key in it can be neither stored nor blanked: blanked, it would check something else."""
    redact = redactor({})
    for command in map(os.fsencode, commands):
        if (blanked := redact(command)) != command:
            raise CrewError(
                f"`{headline(blanked.decode(errors='replace'), 200)}` holds that variable's value; write $NAME instead"
            )
