"""Reading and writing plan files."""

import re
from pathlib import Path
from typing import Any, cast

import msgspec

from proofcrew.config import front_matter
from proofcrew.config.files import read_text, validate
from proofcrew.model.errors import CrewError
from proofcrew.model.plans import Plan

_LISTS = ("needs", "must_pass", "may_change_tests", "may_touch", "known_failures", "criteria")
_CRITERIA = re.compile(r"^[#* ]*acceptance(?: criteria)?[:* ]*$(.*?)(?=^#|^\*\*|\Z)", re.I | re.M | re.S)
_TASKS = re.compile(r"^[\s{\"]*tasks?\W?\s*:", re.I | re.M)
_BULLET = re.compile(r"^(?:[-*+]|\d+[.)]) +(?:\[.\] +)?(.+(?:\n[ \t]+\S.*)*)", re.M)


def _tidied(table: object) -> object:
    """Drops empty values, and reads a single name where a list belongs as a list of one."""
    if not isinstance(table, dict):
        return table
    given = cast(dict[str, Any], table).items()
    return {k: [v] if k in _LISTS and isinstance(v, str) else v for k, v in given if v is not None}


def parse_plan(text: str, source: object) -> Plan:
    parts = front_matter.split(text)
    if parts is None:
        raise CrewError(f"{source} has no front matter; start it with `---`, a list of `tasks:`, and `---`")
    try:
        front = _tidied(front_matter.load(parts[0]) or {})
    except ValueError as error:
        raise CrewError(f"{source} has invalid YAML: {error}; correct it (text with a colon needs quotes)") from None
    if isinstance(front, dict):
        front = cast(dict[str, Any], front)
        if isinstance(front.get("tasks"), list):
            front["tasks"] = [_tidied(task) for task in front["tasks"]]
        if section := _CRITERIA.search(parts[1]):
            front.setdefault("criteria", [" ".join(item.split()) for item in _BULLET.findall(section[1])])
        front["body"] = parts[1]
    return validate(cast(object, front), Plan, source)


def read_plan(path: Path) -> Plan:
    return parse_plan(read_text(path), path)


def render_plan(plan: Plan) -> str:
    front = msgspec.to_builtins(plan)
    return front_matter.dump(front, front.pop("body", ""))


def is_prose(text: str) -> bool:
    """Whether this is a plan for people, rather than one of ours with a mistake in it."""
    front = (front_matter.split(text) or (text, ""))[0]
    begins_as_yaml = text.lstrip().startswith("---") or _TASKS.match(text)
    return bool(text.strip()) and not (begins_as_yaml and (_TASKS.search(front) or "goal:" in front))
