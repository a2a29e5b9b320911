"""The step `fail-first`: which tests fail on the base's code and pass on the candidate's."""

import posixpath

from msgspec.structs import replace

from proofcrew.gate import inventory
from proofcrew.gate.hearing import QUICK, Hearing, file_of, narrowed
from proofcrew.gate.outcomes import Outcome
from proofcrew.gate.sides import Sides
from proofcrew.git.workspace import in_thread


async def find(hearing: Hearing, sides: Sides, base: Outcome, ours: Outcome) -> list[str] | None:
    """Test ids, or the name of a check that has none. None if there was nothing to try."""
    if not ours.tests:
        if not ours.ok or not (hearing.claim.fail_first and sides.advanced):
            return [hearing.name] if ours.ok and not base.ok and not base.aborted else None
        before = await _on_old_code(hearing, sides, ())
        return [hearing.name] if not before.ok and not before.aborted else []
    written = await in_thread(_written, hearing, sides, base, ours)
    mended = [test for test in ours.tests if ours.passes(test) and test not in written and _red(base, test)]
    if not written:
        if not sides.code:
            return None  # what turned green with no change to the code does not fail on the base's code
        return mended or None
    before = await _on_old_code(hearing, sides, narrowed([*written]) if ours.seconds > QUICK else ())
    new_files = {file for file in map(file_of, written) if file not in hearing.diff.old.paths and file in sides.code}
    return mended + [test for test in sorted(written) if _red(before, test) or file_of(test) in new_files]


async def _on_old_code(hearing: Hearing, sides: Sides, only: tuple[str, ...]) -> Outcome:
    tree = await in_thread(hearing.diff.old.overlaid, sides.advanced)
    return await hearing.run(replace(hearing.trial, tree=tree, only=only, lenient=True))


def _written(hearing: Hearing, sides: Sides, base: Outcome, ours: Outcome) -> set[str]:
    """The passing tests that the candidate added or edited."""
    diff = hearing.diff

    def differs(test: str) -> bool:
        if test not in base.tests or base.tests[test].ran != ours.tests[test].ran:
            return True
        return inventory.text_of(diff, test, old=True) != inventory.text_of(diff, test, old=False)

    touched = (test for test in ours.tests if file_of(test) in diff.changes or test not in base.tests)
    return {test for test in touched if sides.code and sides.advanced and ours.passes(test) and differs(test)}


def _red(outcome: Outcome, test: str) -> bool:
    """A test that could not be imported or compiled counts."""
    if test in outcome.tests or outcome.aborted:
        return outcome.fails(test)
    file = file_of(test)
    return bool(outcome.unfinished) or any(map(outcome.fails, (file, posixpath.dirname(file), ".")))
