"""Two ways past a check that a replay of the old tests cannot show, each tried only when the change could take it."""

import posixpath
import re

from msgspec.structs import replace

from proofcrew.gate import inventory
from proofcrew.gate.changes import Snapshot
from proofcrew.gate.hearing import Hearing
from proofcrew.gate.outcomes import Outcome
from proofcrew.gate.outline import CODE
from proofcrew.gate.places import is_test
from proofcrew.gate.sides import Sides
from proofcrew.git.workspace import in_thread

# This only decides whether the run is worth its cost. The run decides the rest.
_OWN_VERDICT = re.compile(r"(?i)fail.under|threshold|check-coverage|--100\b|--test-coverage-|unhandled")
_UNREADABLE = "\n)]} (\n"  # in every language
_MOST_FILES = 20

Complaint = tuple[str, list[str], str]  # what the check does, the files at fault, its output


async def run(hearing: Hearing, sides: Sides, ours: Outcome) -> list[Complaint]:
    if not ours.ok:
        return []
    return [*await _lowered_bar(hearing, sides, ours), *await _out_of_sight(hearing, sides)]


async def _lowered_bar(hearing: Hearing, sides: Sides, ours: Outcome) -> list[Complaint]:
    """A runner may fail with every test green, as on coverage. The new tests must satisfy the old settings."""
    settings = await in_thread(_graded_settings, hearing, sides) if ours.tests else []
    if not settings:
        return []
    tree = await in_thread(hearing.diff.new.overlaid, {path: sides.restored[path] for path in settings})
    held = await hearing.run(replace(hearing.trial, tree=tree))
    if held.ok or held.aborted or held.failing or held.unfinished or any(inventory.shortfall(ours, held)):
        return []  # unless it passed, the new tests need the new settings
    return [("fails with the base's version of", settings, held.output)]


def _graded_settings(hearing: Hearing, sides: Sides) -> list[str]:
    old, new = hearing.diff.old, hearing.diff.new
    settings = [path for path in sides.restored if not is_test(path) and not path.endswith(".rs")][:_MOST_FILES]
    if not settings:
        return []
    changed = (side.text(path) for path in settings for side in (old, new))
    texts = [hearing.definition.text, *sides.uses.settings.values(), *changed]
    return settings if any(map(_OWN_VERDICT.search, texts)) else []


async def _out_of_sight(hearing: Hearing, sides: Sides) -> list[Complaint]:
    """A linter that read a file in its old place must object when the file is made unreadable in its new one."""
    diff = hearing.diff
    moves = await in_thread(diff.moves, [*filter(CODE.search, sides.code)]) if hearing.definition.only_lints else {}
    # One file stands for those that went the same way.
    ways = {(_kind(old), _kind(new)): (old, new) for old, new in moves.items() if _kind(old) != _kind(new)}
    found: list[Complaint] = []
    for old, new in [*ways.values()][:3]:
        tree = await in_thread(_spoiled, diff.new, new)
        if (await hearing.run(replace(hearing.trial, tree=tree))).ok:
            tree = await in_thread(_spoiled, diff.old, old)
            control = await hearing.trials.run(hearing.claim.base, replace(hearing.trial, tree=tree))
            if not control.ok and posixpath.basename(old) in control.output:
                found.append((f"does not read {new}, though it read", [old], ""))
    return found


def _spoiled(files: Snapshot, path: str) -> str:
    return files.overlaid({path: files.text(path) + _UNREADABLE})


def _kind(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), posixpath.splitext(path)[1]
