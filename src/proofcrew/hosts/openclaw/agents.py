"""crew's roles as OpenClaw agents."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from proofcrew.backends import registry
from proofcrew.backends.openclaw import TOOLS
from proofcrew.backends.tools import split
from proofcrew.config.roles import load_roles
from proofcrew.config.routing import Router
from proofcrew.config.settings import load_settings
from proofcrew.model.roles import Role
from proofcrew.model.settings import Route

Json = dict[str, Any]
_CHANGING = ("Edit", "Write", "Bash")
_USUAL = ("Read", "Glob", *_CHANGING)
_ROUNDABOUT = ["bundle-mcp", "group:sessions"]  # through a server or another agent, a reader could write after all
_THINKING = ("off", "minimal", "low", "medium", "high", "xhigh", "adaptive", "max", "ultra")


def agent_id(role: Role) -> str:
    return "crew-" + "".join(char if char.isascii() and char.isalnum() else "-" for char in role.name.lower())


def roles() -> list[Role]:
    """Ours and the user's. The router has no use outside a run."""
    return [role for role in load_roles(None).roles.values() if role.name != "router"]


def _tools(role: Role) -> Json:
    """There is no sandbox here, so a reader has no shell. A rule with a pattern grants nothing, and denies all."""
    named = {name for name, pattern in map(split, _USUAL if role.tools is None else role.tools) if not pattern}
    named -= {split(rule)[0] for rule in role.disallowed_tools}
    named -= set(() if role.writes else _CHANGING)
    allowed = [tool for name, tools in TOOLS.items() if name in named for tool in tools]
    denied = [tool for name in _CHANGING for tool in TOOLS[name] if tool not in allowed]
    return {"allow": allowed, "deny": [*denied, *_ROUNDABOUT]} if allowed else {"deny": ["*"]}


def _model(routes: list[Route]) -> Json:
    """Nothing, and so OpenClaw's default, unless crew's settings name a model of OpenClaw's."""
    models = [route.model for route in routes if route.model]
    chosen = {"model": {"primary": models[0], "fallbacks": models[1:]}} if models else {}
    return chosen | ({"thinkingDefault": routes[0].effort} if routes and routes[0].effort in _THINKING else {})


def entries(cast: list[Role], folder: Path) -> dict[str, Json]:
    """By id. Each agent's workspace is a folder of that name in `folder`."""
    settings = load_settings({})
    settings = replace(settings, allow=[*settings.allow, "openclaw"])
    offers = registry.offers(settings)
    castings = Router(settings, offers).cast(load_roles(None).roles)
    return {
        agent_id(role): {
            "workspace": str(folder / agent_id(role)),
            **_model([route for route in castings[role.name].routes if offers[route.backend].kind == "openclaw"]),
            "tools": _tools(role),
        }
        for role in cast
    }
