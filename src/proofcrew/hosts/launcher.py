"""How a host starts `crew mcp`, and which variables it must hand on for the agents to log in."""

import os
import re
import sys
from typing import Any, cast

from proofcrew.process.keys import withheld

NAME = "crew"  # of the server, in every host
ARGUMENTS = ["-P", "-m", "proofcrew", "mcp"]
_NEEDED = re.compile(
    r"(ANTHROPIC|OPENAI|GOOGLE_GEMINI)_BASE_URL|CLAUDE_CODE_USE_[A-Z]+|AWS_(PROFILE|REGION)"
    r"|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|OPENCLAW_(STATE_DIR|CONFIG_PATH)|XDG_(CONFIG|DATA|STATE|CACHE)_HOME"
    r"|(HTTPS?|NO)_PROXY|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS"
)


def command() -> list[str]:
    """By this Python's path, since a host's PATH is often not the shell's."""
    return [sys.executable, *ARGUMENTS]


def is_ours(entry: object) -> bool:
    """Whether a host's entry for a server was written by `crew init`, from whichever Python."""
    fields = cast(dict[str, Any], entry) if isinstance(entry, dict) else {}
    words = fields.get("args") or fields.get("command")
    return isinstance(words, list) and words[-len(ARGUMENTS) :] == ARGUMENTS


def variables() -> list[str]:
    """Those that are set now. Hosts keep keys from their servers unless told; only names are ever written down."""
    return sorted({*withheld(os.environ, ()), *filter(_NEEDED.fullmatch, os.environ)})


def references() -> dict[str, str]:
    return {name: f"${{{name}}}" for name in variables()}


def drop_unresolved() -> None:
    """A host that lacks one of them hands on an empty text or the reference itself, which would displace a login."""
    for name, reference in references().items():
        if os.environ[name] in ("", reference):
            del os.environ[name]
