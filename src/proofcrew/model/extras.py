"""The optional parts of the package, and how to add one to this very install."""

import os
import shlex
import sys

from proofcrew.model.errors import CrewError

_EXTRAS = {
    "acp": ("an ACP agent", ["acp"]),
    "mcp": ("the MCP server", ["mcp", "mcp_types"]),  # the second came with version 2
    "notify": ("sending notifications", ["apprise"]),
    "temporal": ("the Temporal engine", ["temporalio"]),
    "web": ("the dashboard", ["starlette", "uvicorn"]),
}


def _installer() -> str:
    if os.path.exists(f"{sys.prefix}/pipx_metadata.json"):
        return "pipx runpip proofcrew install"
    if os.path.exists(f"{sys.prefix}/uv-receipt.toml"):
        return f"uv pip install --python {shlex.quote(sys.executable)}"
    return "pip install"


def lacking(extra: str) -> str:
    """What to tell the user if it is not installed, and otherwise nothing."""
    from importlib.util import find_spec

    needer, modules = _EXTRAS[extra]
    return "" if all(map(find_spec, modules)) else f"{needer} needs an extra; run `{_installer()} 'proofcrew[{extra}]'`"


def require(extra: str) -> None:
    if advice := lacking(extra):
        raise CrewError(advice)
