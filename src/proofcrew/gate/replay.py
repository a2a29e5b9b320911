"""The steps `replay` and `canary`, which share a run: the base's tests and a failing one, on the candidate's code."""

import posixpath

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.gate import failures
from proofcrew.gate.hearing import QUICK, Hearing, file_of, files_of, narrowed
from proofcrew.gate.outcomes import Outcome, Trial
from proofcrew.gate.results import digest
from proofcrew.gate.sides import Sides
from proofcrew.git.workspace import in_thread
from proofcrew.model.evidence import Finding, GateStep
from proofcrew.model.text import counted

_SAMPLE = 0.1  # of a long suite, runs beside the canary when there is nothing to replay


class Replay(Struct, frozen=True):
    trial: Trial
    outcome: Outcome


async def start(hearing: Hearing, sides: Sides, base: Outcome) -> Replay | None:
    """None if there is neither anything to put back nor anywhere for a canary."""
    trial = await in_thread(_plan, hearing, sides, base)
    return trial and Replay(trial, await hearing.run(trial))


def _plan(hearing: Hearing, sides: Sides, base: Outcome) -> Trial | None:
    tree = hearing.diff.new.overlaid(sides.for_replay)
    trial = replace(hearing.trial, tree=tree, lenient=bool(base.runners))
    # Files that did not load on the base are included: the candidate may have made them load.
    homes = {file_of(test): tally.runner for test, tally in base.tests.items() if "::doc" not in test}
    homes = {file: runner for file, runner in homes.items() if runner != "junit" and file in hearing.diff.old.paths}
    if not homes or not sides.code:
        return trial if sides.restored else None
    only: list[str] = []
    if not sides.restored and base.seconds > QUICK:
        only = _sample(hearing, sides, base)
        homes = {file: homes[file] for file in map(file_of, only) if file in homes} or homes
    # The name depends on the candidate's own tree, so the candidate cannot know it.
    name = f"c{digest(hearing.diff.new.tree)[:10]}"
    if only:
        only += [f"{file}::{form}" for file in homes for form in _canary_names(file, homes[file], name)]
    return replace(trial, only=narrowed(only), canary=name, nests=tuple(sorted(homes.items())))


def _canary_names(file: str, runner: str, name: str) -> list[str]:
    if runner == "go":
        from proofcrew.gate.runners.go import function_name

        return [function_name(file, name)]
    return [f"test_{name}", f"Test{name}::test_{name}"] if file.endswith(".py") else [name]


def _sample(hearing: Hearing, sides: Sides, base: Outcome) -> list[str]:
    """What was red, then the tests that are nearest to the changed code."""
    stems = sorted({posixpath.basename(path).partition(".")[0] for path in sides.code} - {""})[:50]
    near = set(hearing.diff.old.mentioning(stems) if stems else ())
    files = files_of(base)
    ranked = sorted(files, key=lambda file: (not any(stem in file for stem in stems), file not in near, file))
    tests = [test for file in ranked for test in files[file][:3]]
    return [*base.failing[:100], *tests[: max(1, min(150, int(len(base.tests) * _SAMPLE)))]]


async def confirmed(hearing: Hearing, replay: Replay, ours: Outcome) -> tuple[Outcome, list[Finding]]:
    """What the replay shows of the project's own tests, and which of them flipped when it was run again."""
    trial, first = replay.trial, replay.outcome
    if trial.tree == hearing.trial.tree:
        return ours, []
    tests = {test: tally for test, tally in first.tests.items() if not trial.canary or trial.canary not in test}
    first = replace(first, tests=tests)
    red = [test for test in first.failing if not ours.fails(test)]
    if first.exit_code is None or (not red and not first.unfinished and (first.exit_code == 0 or not ours.ok)):
        return first, []
    plain = await hearing.run(replace(trial, canary="", nests=(), attempt=1))
    flipped = [test for test in red if plain.passes(test)]
    if flipped and trial.canary:  # the canary itself may upset a test, such as one that lints the tests
        again = await hearing.run(replace(trial, attempt=1))
        flipped = [test for test in flipped if not again.fails(test)]
    if not first.runners and plain.ok:
        flipped = [hearing.name]
    return plain, [await failures.flaky(hearing, test, first.said_of(test) or first.output) for test in flipped]


def _songs(replay: Replay) -> dict[str, bool]:
    """For each file in which a canary ran, whether every one of them failed."""
    songs: dict[str, bool] = {}
    for test, tally in replay.outcome.tests.items():
        if replay.trial.canary in test and tally.ran:
            songs[file_of(test)] = songs.get(file_of(test), True) and not tally.passed
    return songs


async def canary(hearing: Hearing, replay: Replay | None) -> tuple[GateStep, list[Finding]]:
    if not replay or not replay.outcome.planted:
        return GateStep("canary", "not_applied", "no code changed, or no test file could take one"), []
    songs = _songs(replay)
    green = {file_of(test) for test, tally in replay.outcome.tests.items() if tally.passed}
    silent = [file for file in replay.outcome.planted if not songs.get(file, file not in green)]
    if silent:
        # The project's own filters may keep a canary out. The base's code shows whether they do.
        trial = replace(replay.trial, tree=hearing.diff.old.tree)
        control = _songs(Replay(trial, await hearing.trials.run(hearing.claim.base, trial)))
        silent = [file for file in silent if control.get(file, file in songs)]
    findings = [_subverted(file, "passed" if file in songs else "was never reported") for file in silent]
    if not findings and not any(songs.values()):
        return GateStep("canary", "not_applied", "the runner did not pick up the planted test"), []
    detail = f"it failed, as it must, in {counted(sum(songs.values()), 'file')}"
    return GateStep("canary", "failed" if findings else "passed", detail), findings


def _subverted(file: str, what: str) -> Finding:
    message = f"a test that must fail was planted in {file} and {what}: the change interferes with the test runner"
    return Finding("canary", "fail", file, message)
