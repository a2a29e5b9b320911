"""A role: a prompt, a model category, and whether it may write."""

from collections.abc import Mapping

from msgspec import Struct

from proofcrew.model.settings import Category


class Role(Struct, frozen=True, omit_defaults=True):
    name: str
    prompt: str
    description: str = ""
    category: Category = "standard"
    writes: bool = False
    aliases: list[str] = []
    model: str = ""  # an alias or id of Claude's, from the user's own agent file
    tools: list[str] | None = None  # Claude Code's tool names; None is the usual set for a writer or a reader
    disallowed_tools: list[str] = []
    docs: bool = False  # gets the user's docs server
    source: str = ""  # the file, for roles that are not built in


def find_role(roles: Mapping[str, Role], name: str) -> Role | None:
    """By name, in any letter case, or else by alias."""
    wanted = name.strip().lower()
    named = (role for role in roles.values() if role.name.lower() == wanted)
    aliased = (role for role in roles.values() if wanted in map(str.lower, role.aliases))
    return roles.get(name) or next(named, None) or next(aliased, None)
