"""A role: a prompt, a model category, and whether it may write."""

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
