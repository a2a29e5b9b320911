"""Agent files that crew can read and Claude Code cannot, or reads in a way that their author did not mean."""

import json
import re
from pathlib import Path

from proofcrew.config import front_matter
from proofcrew.config.files import read_text
from proofcrew.config.role_files import KEY
from proofcrew.hosts.ledger import read_exactly
from proofcrew.model.roles import Role

_FRONT = re.compile(r"\ufeff?\s*?([ \t]*)---[ \t]*(\r?\n)(.*?)^[ \t]*---", re.DOTALL | re.MULTILINE)


def _is_yaml(front: str) -> bool:
    try:
        front_matter.load(front)
    except ValueError:
        return False
    return True


def flaw(agent: Role) -> str:
    """Why Claude Code would leave the agent out; empty if it would not."""
    text = read_text(Path(agent.source))
    if not text.startswith("---") or (parts := front_matter.split(text)) is None:
        return "something comes before its front matter"
    if not re.search(r"(?m)^name[ \t]*:", parts[0]):
        return "it has no `name`"
    # It mends a value with a colon by itself, but only within one line.
    if not _is_yaml(re.sub(r"(?m)^(description:) +[^\s|>\"'].*$", r"\1 text", parts[0])):
        return "its front matter is not YAML"
    return ""


def repaired(agent: Role) -> str | None:
    """The file with its description quoted and its name given. Nothing after the front matter changes."""
    text = read_exactly(Path(agent.source)) or ""
    if (found := _FRONT.match(text)) is None:
        return None
    indent, newline = found[1], found[2]
    first, *parts = KEY.split(re.sub(rf"(?m)^{indent}", "", found[3]))
    fields = dict(zip(parts[::2], parts[1::2], strict=True))
    if "description" in fields:
        fields["description"] = f" {json.dumps(agent.description, ensure_ascii=False)}{newline}"
    if "name" not in map(str.lower, fields):
        fields = {"name": f" {json.dumps(agent.name, ensure_ascii=False)}{newline}"} | fields
    front = first + "".join(f"{key}:{value}" for key, value in fields.items())
    return f"---{newline}{front}---{text[found.end() :]}" if _is_yaml(front) else None
