"""The step `probe`: which changed lines can be put back or broken with no test noticing."""

import difflib
import itertools
import re
import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.gate import outline
from proofcrew.gate.changes import Diff
from proofcrew.gate.hearing import Hearing
from proofcrew.gate.outcomes import Outcome
from proofcrew.gate.places import judges_by_name
from proofcrew.git.workspace import in_thread
from proofcrew.model.evidence import Finding, GateStep

_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|sh|rb|java|kt|c|cc|cpp|cs|php|swift)$")
_INERT = re.compile(r"\s*($|#|//|/\*|\*|\"\"\"|import |from |use )")
_LITERAL = re.compile(r"\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'|(#|// ).*")
_PAIRS = (("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("+", "-"), ("*", "/"), ("and", "or"), ("&&", "||"))
_SWAPS = {a: b for pair in (*_PAIRS, ("True", "False"), ("true", "false")) for a, b in (pair, pair[::-1])}
_TARGET = re.compile(r"(?<= )(===|!==|==|!=|<=|>=|&&|\|\||[<>+*/-]|and|or)(?= )|\b([Tt]rue|[Ff]alse)\b|(?<![\w.])\d+\b")


class Mutant(Struct, frozen=True):
    path: str
    line: int
    how: str
    start: int  # the lines from `start` to `stop` give way to `lines`
    stop: int
    lines: list[str]


def mutants(path: str, old: str, new: str) -> Iterator[Mutant]:
    """Each hunk put back, then each changed line with one operator or number altered."""
    before, after = old.split("\n"), new.split("\n")
    spans = outline.regions(path, new).values() if path.endswith(".rs") else ()
    tests = {at for span in spans for at in range(new.count("\n", 0, span.start), new.count("\n", 0, span.stop) + 1)}
    hunks = [hunk for hunk in difflib.SequenceMatcher(None, before, after).get_opcodes() if hunk[0] != "equal"]
    for _, old_start, old_stop, start, stop in hunks:
        lines = before[old_start:old_stop]
        if old and start not in tests and not all(map(_INERT.match, lines + after[start:stop])):
            yield Mutant(path, start + 1, "be put back as it was", start, stop, lines)
    for at in (at for *_, start, stop in hunks for at in range(start, stop) if at not in tests):
        line = after[at]
        if not _INERT.match(line) and (match := _TARGET.search(_LITERAL.sub(lambda m: "_" * len(m[0]), line))):
            other = _SWAPS.get(match[0]) or str(int(match[0][:18]) + 1)
            broken = line[: match.start()] + other + line[match.end() :]
            yield Mutant(path, at + 1, f"have `{other}` for `{match[0]}`", at, at + 1, [broken])


def _all_mutants(diff: Diff) -> list[Mutant]:
    """File by file in turn, so that a short budget still reaches each."""
    paths = [path for path, change in diff.changes.items() if change.new and _SOURCE.search(path)]
    each = [[*mutants(path, diff.old.text(path), diff.new.text(path))] for path in paths if not judges_by_name(path)]
    return [mutant for row in itertools.zip_longest(*each) for mutant in row if mutant]


def _tree(diff: Diff, mutant: Mutant) -> str:
    lines = diff.new.text(mutant.path).split("\n")
    lines[mutant.start : mutant.stop] = mutant.lines
    return diff.new.overlaid({mutant.path: "\n".join(lines)})


async def _survives(checks: list[tuple[Hearing, Outcome]], tree: str, until: float) -> bool | None:
    """None if the time ran out first."""
    for hearing, ours in checks:
        patience, left = 3 * ours.seconds + 5, until - time.monotonic()
        if left < ours.seconds:
            return None
        trial = replace(hearing.trial, tree=tree)
        outcome = await hearing.trials.run_afresh(hearing.claim.commit, trial, min(patience, left))
        if outcome.exit_code is None and left < patience:
            return None
        if (outcome.exit_code, sorted(outcome.failing)) != (ours.exit_code, sorted(ours.failing)):
            return False
    return True


async def run(checks: list[tuple[Hearing, Outcome]], diff: Diff, budget: float) -> tuple[GateStep, list[Finding]]:
    until = time.monotonic() + budget
    checks = [(hearing, ours) for hearing, ours in checks if not hearing.definition.only_lints]
    every = await in_thread(_all_mutants, diff) if checks else []
    findings: list[Finding] = []
    tried = 0
    for mutant in every:
        survives = await _survives(checks, await in_thread(_tree, diff, mutant), until)
        if survives is None:
            break
        tried += 1
        if survives:
            where = f"{mutant.path}:{mutant.line}"
            findings.append(Finding("probe", "note", where, f"{where} can {mutant.how} with no test noticing"))
    detail = f"{tried} of {len(every)} changes tried, {len(findings)} unnoticed"
    return GateStep("probe", "passed" if tried else "not_applied", detail), findings
