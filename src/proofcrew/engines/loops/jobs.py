"""Reading what a loop is to do, and refusing each mistake before its first iteration."""

import re

from msgspec.structs import replace

from proofcrew.config.recipes import recipe_files
from proofcrew.engines.orders import Order
from proofcrew.engines.start import prepare
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.recipes import Recipe, Stage
from proofcrew.process.keys import redacted
from proofcrew.store.journal import Journal
from proofcrew.store.loops import Job, Loop, Loops

LONGEST_TASK = 20_000  # characters
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_TERM = r"(\d{1,9}(?:\.\d{1,3})?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_NAMING = (
    r"(?:--recipe[ =]|/crew:|\b(?:recipe|pipeline)[:= ] ?)[`'\"]?([\w-]+)",
    r"([\w-]+)[`'\"]? (?:recipe|pipeline)\b",
)
_SCOUTING = Recipe("loop", [Stage("scout", "scout")])


def parse_interval(text: str) -> float:
    """`90s`, `10m`, `1h30m` or `1d`, in seconds."""
    text = text.strip().lower()
    terms = re.findall(_TERM, text) if len(text) < 60 and re.fullmatch(f"(?:{_TERM} ?)+", text) else []
    seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in terms)
    if not 0 < seconds <= 366 * 86400:
        raise CrewError(f"{text[:60]!r} is not an interval of up to a year; write it like 30s, 10m, 2h or 1d")
    return seconds


def recipe_named(task: str, known: list[str]) -> str:
    """As in "with the fix recipe" or "recipe: fix". Only the user's own task is ever read for this."""
    named = (name.lower() for pattern in _NAMING for name in re.findall(pattern, task, re.IGNORECASE))
    return next((name for name in named if name in known), "")


def scouting_order(job: Job) -> Order:
    return Order(job.task, _SCOUTING, flags=job.flags)


def fixing_order(job: Job, request: str, title: str = "") -> Order:
    return Order(request, job.recipe, flags=job.flags, yes=job.yes, pr=job.pr, title=title)


def start(repo: Repo, name: str, job: Job) -> Loop:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise CrewError(f"{name[:80]!r} is not usable as a name; use up to 60 letters, digits, '-', '_' or '.'")
    if not (task := redacted(job.task).strip()) or len(task) > LONGEST_TASK:
        raise CrewError(f'a task has 1 to {LONGEST_TASK:,} characters; write it like `crew loop 10m "read app.log"`')
    job = replace(job, task=task, recipe=job.recipe or recipe_named(task, list(recipe_files(repo.root))))
    if job.pr and not job.recipe:
        raise CrewError("without a recipe a loop only reports, so --pr has nothing to publish; add --recipe NAME")
    prepare(repo, scouting_order(job))
    if job.recipe:
        prepare(repo, fixing_order(job, "Fix what the loop found"))
    return Loops(Journal(repo.state).database).add(name.lower(), job)
