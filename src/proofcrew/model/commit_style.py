"""Conventional commit subjects, and the category of a change."""

import re
from collections.abc import Sequence

from proofcrew.model.ship_settings import CommitStyle

CATEGORIES = {
    "feat": "Feature",
    "fix": "Bug fix",
    "perf": "Performance",
    "refactor": "Refactoring",
    "build": "Build",
    "ci": "CI",
    "revert": "Revert",
    "test": "Tests",
    "docs": "Documentation",
    "style": "Style",
    "chore": "Chore",
}  # the weightiest first
CONVENTIONAL = re.compile(rf"(?P<type>{'|'.join(CATEGORIES)})(\([^()]*\))?(?P<breaking>!)?: (?P<text>.+)", re.I)
_BY_WORDS = {
    "test": r"(add|write)( \w+){0,2} tests?|test",
    "fix": r"fix|correct|repair|handle|prevent|stop|avoid|resolve",
    "docs": r"document",
    "refactor": r"refactor|simplify|rename|move|extract|split",
    "perf": r"speed up|optimi[sz]e",
    "revert": r"revert",
    "chore": r"run|bump|upgrade|release|merge",
}


def style_of(subjects: Sequence[str]) -> CommitStyle:
    conventional = sum(bool(CONVENTIONAL.match(subject)) for subject in subjects)
    return "conventional" if conventional and 2 * conventional >= len(subjects) else "plain"


def type_of(subject: str, hint: str = "") -> str:
    """The type that the subject states, else `hint`, else the one that its first words suggest."""
    if stated := CONVENTIONAL.match(subject):
        return stated["type"].lower()
    suggested = (kind for kind, words in _BY_WORDS.items() if re.match(rf"({words})\b", subject, re.IGNORECASE))
    return hint or next(suggested, "feat")


def in_style(message: str, style: CommitStyle, hint: str = "") -> str:
    if style != "conventional" or CONVENTIONAL.match(message):
        return message
    text = message[0].lower() + message[1:] if re.match(r"[A-Z][a-z]*\b", message) else message
    return f"{type_of(message, hint)}: {text}"


def type_for(recipe: str, role: str = "") -> str:
    """The type that a recipe or a role implies, if any."""
    by_role = {"test-engineer": "test", "doc-writer": "docs", "simplifier": "refactor", "debugger": "fix"}
    by_recipe = {"bugfix": "fix", "emergency": "fix", "doc": "docs", "refactor": "refactor", "infra": "build"}
    return by_role.get(role) or by_recipe.get(recipe, "")
