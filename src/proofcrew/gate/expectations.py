"""Changed expectations: what the base demanded and the candidate no longer does."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.gate import inventory, outline
from proofcrew.gate.changes import added_lines
from proofcrew.gate.findings import EXPECTATION, as_note, listing, named
from proofcrew.gate.hearing import Hearing, file_of
from proofcrew.gate.outcomes import Outcome
from proofcrew.gate.places import is_test
from proofcrew.gate.results import digest
from proofcrew.gate.sides import Sides
from proofcrew.model.evidence import Finding

_WHAT = {"gone": "no longer runs", "skipped": "is now skipped or expected to fail", "fewer": "runs fewer cases"}
_COVERAGE = re.compile("cov|c8|nyc")
_QUOTED = 40  # findings that quote their test; the rest are only counted


class Comparison(Struct):
    hearing: Hearing
    sides: Sides
    base: Outcome
    ours: Outcome
    replayed: Outcome  # `ours`, if there was nothing to put back
    quoted: int = 0

    def of_replay(self) -> list[Finding]:
        """The old tests, on the new code."""
        ours, replayed = self.ours, self.replayed
        examples = inventory.changed_examples(self.hearing.diff, self.base, ours, self.hearing.definition.text)
        findings = [self._of_examples(*found) for found in examples]
        if replayed is ours:
            return findings + self._of_definition()
        for test in replayed.failing:
            if not ours.fails(test) or replayed.tests[test].failed > ours.tests[test].failed:
                what = "fails in its old form" if "::" in test else "does not load in its old form"
                findings.append(self._of_test(test, what, replayed.said_of(test) or replayed.output))
        if self._replay_broke():
            findings.append(self.of_check("fails with the base's version of", [*self.sides.restored], replayed.output))
        if not replayed.aborted and not replayed.unfinished:
            findings += self._lost_in_replay()
        return findings + self._of_definition()

    def _lost_in_replay(self) -> Iterator[Finding]:
        moved = inventory.heirs(self.hearing.diff, self._left_with_its_source(), self.base, self.ours)
        # In Go one test's panic ends the rest of its package.
        panicked = any("panic: " in self.replayed.said_of(test) for test in self.replayed.failing)
        for test, how in self._lost(self.base, self.replayed):
            heir = test if panicked and self.ours.passes(test) else moved.get(test)
            if not self._same_text(test, heir):
                said = "" if self.replayed is self.ours else self.replayed.output
                yield self._of_test(test, _WHAT[how], said, by_code=True)

    def of_inventory(self) -> list[Finding]:
        """The new tests, against the list of the old. The replay adds to that list what did not load on the base."""
        ours, diff = self.ours, self.hearing.diff
        if ours.unfinished or (not ours.tests and not ours.ok):
            return []
        if self.replayed is ours:
            return list(self._lost_in_replay())
        before = inventory.completed(self.replayed, self.base)
        lost = dict(inventory.shortfall(before, ours))
        gone = [test for test, how in lost.items() if how != "skipped" and before.passes(test)]
        # Tests inside a new source file run in the replay too, and may be heirs all the same.
        old = {test: tally for test, tally in before.tests.items() if test in self.base.tests or test in lost}
        kept = {
            *inventory.heirs(diff, gone, replace(before, tests=old), ours, self.sides.renames.names if gone else {})
        }
        kept |= inventory.retitled([test for test in gone if file_of(test) not in diff.changes], before, ours)
        kept |= inventory.split_up([test for test in gone if lost[test] == "fewer"], before, ours)
        kept |= inventory.duplicates(diff, [test for test in gone if lost[test] == "gone"], before, ours)
        return [self._of_test(test, _WHAT[how]) for test, how in lost.items() if test not in kept]

    def _lost(self, before: Outcome, after: Outcome) -> list[tuple[str, str]]:
        """Between two runs of the same tests."""
        lost, diff = dict(inventory.shortfall(before, after)), self.hearing.diff
        gone = [test for test, how in lost.items() if how == "gone"]
        # An example that moved with its function is compared by its text.
        examples = [test for test in gone if inventory.is_example(test) and file_of(test) in diff.changes]
        kept = inventory.retitled(gone, before, after) | inventory.heirs(diff, examples, before, after).keys()
        return [(test, how) for test, how in lost.items() if test not in kept]

    def _left_with_its_source(self) -> list[str]:
        changes = self.hearing.diff.changes
        return [test for test in self.base.tests if (change := changes.get(file_of(test))) and not change.new]

    def _same_text(self, test: str, heir: str | None) -> bool:
        if heir is None:
            return False
        diff = self.hearing.diff
        return inventory.text_of(diff, test, old=True).split() == inventory.text_of(diff, heir, old=False).split()

    def _replay_broke(self) -> bool:
        """Whether the replay failed in some way that no test accounts for."""
        replayed, sides, definition = self.replayed, self.sides, self.hearing.definition
        if replayed.aborted or (replayed.unfinished and not self.ours.unfinished):
            return not self.ours.aborted
        if replayed.exit_code == 0 or not self.ours.ok or not self._base_had_a_judge():
            return False
        # Old tests may well miss a coverage target or a lint rule that the new ones meet.
        grades_tests = bool(self.base.runners) and (definition.lints or _COVERAGE.search(definition.text))
        return bool(sides.redefined or sides.lint_settings) or not grades_tests or definition.has_unobserved_runner

    def _base_had_a_judge(self) -> bool:
        changes = self.hearing.diff.changes
        altered = any(changes[path].old for path in self.sides.restored)
        steered = bool(self.sides.lint_settings or self.sides.shadows)
        return self.base.ok or altered or steered or any(map(is_test, self.hearing.diff.old.paths))

    def _of_definition(self) -> list[Finding]:
        """With no list of tests to compare, nothing shows that a redefined check demands as much as it did."""
        sides, founded = self.sides, not self.base.ok and not self.hearing.definition.parts and self.ours.tests
        if sides.rewritten and not self.base.tests and not founded:
            return [self.of_check("reports no tests, and is defined by the changed", sides.rewritten)]
        return []

    def notes(self) -> Iterator[Finding]:
        for path in self.sides.lint_settings:
            if not path.endswith(".gitignore"):
                yield Finding("suppression", "note", path, f"{path} changes lint or type settings")

    def of_rewriting(self) -> list[Finding]:
        """Tests or their data, written to by the very code that they judge."""
        paths = [path for path in self.ours.rewritten if is_test(path) and path not in self.base.rewritten]
        old = [path for path in paths if path in self.hearing.diff.old.paths]
        return [self._of_test(path, "is written to while the check runs") for path in old]

    def _of_examples(self, file: str, old: str, new: str) -> Finding:
        message = f"documentation tests in {file} were changed"
        return self._declared(Finding(EXPECTATION, "ask", file, message, digest(file, old, new), "", old, new), [])

    def of_check(self, what: str, paths: list[str], detail: str = "") -> Finding:
        diff, name = self.hearing.diff, self.hearing.name
        paths = [path for path in paths if path in diff.changes] or paths
        paths = [path for path in paths if path in diff.old.paths] or paths
        old, new = self._quote(paths)
        mark = digest(name, [diff.changes.get(path) for path in sorted({*paths, *self.sides.redefined})])
        message = f"the check {name} {what} {listing(paths)}"
        return self._declared(Finding(EXPECTATION, "ask", name, message, mark, detail, old, new), paths)

    def _of_test(self, test: str, what: str, detail: str = "", *, by_code: bool = False) -> Finding:
        """`by_code`: it happens with the base's own tests, so no change to a test file can account for it."""
        diff, file = self.hearing.diff, file_of(test)
        self.quoted += 1
        causes = self.sides.code if by_code else self._causes(file)
        old, new = (inventory.text_of(diff, test, old=side) for side in (True, False))
        files = [diff.changes[path] for path in causes if path in self.sides.restored and not by_code]
        mark = digest(test, what, old, new, self._around_tests(file, bool(old)), files)
        finding = Finding(EXPECTATION, "ask", test, f"{test} {what}", mark, detail, old, new)
        if old != new:
            return self._declared(finding, [])
        # The test itself is as it was, so show what did change.
        causes = list(dict.fromkeys([file, *causes])) if file in diff.changes else causes
        old, new = self._quote(causes) if self.quoted <= _QUOTED else ("", "")
        message = f"{finding.message}, after changes to {listing(causes)}" if causes else finding.message
        # Leave to change one test file is not leave to reach from it into another.
        reaches = "::" in test and any(
            path != file and outline.tests(path, diff.new.text(path)) for path in causes[:20]
        )
        return self._declared(replace(finding, message=message, old=old, new=new), [] if by_code or reaches else causes)

    def _causes(self, file: str) -> list[str]:
        """The changed files, apart from its own, that a test in `file` may depend on."""
        diff = self.hearing.diff
        others = [path for path in self.sides.restored if path != file]
        text, name = diff.old.text(file) + diff.new.text(file), posixpath.basename(file).partition(".")[0]

        def related(path: str) -> bool:
            folder, base = posixpath.split(path)
            governs = (base == "conftest.py" or not is_test(path)) and file.startswith(folder)
            uses = base.partition(".")[0] in text or (
                not base.endswith(file[-3:]) and posixpath.basename(folder) in text
            )
            return governs or uses or name in path

        near = [path for path in others if related(path)]
        return near if near or file in diff.changes else others or self.sides.code

    def _around_tests(self, file: str, found: bool) -> object:
        """How a file changed outside its test functions. Another task's new test there leaves this as it is."""
        diff = self.hearing.diff
        if file not in diff.changes or not found:
            return diff.changes.get(file)
        texts = diff.old.text(file), diff.new.text(file)
        old, new = (outline.without(text, [*outline.tests(file, text).values()]) for text in texts)
        return [[line for _, line in added_lines(*pair) if line != ";"] for pair in ((old, new), (new, old))]

    def _quote(self, paths: list[str]) -> tuple[str, str]:
        """The lines that went and the lines that came."""
        diff = self.hearing.diff

        def lines(path: str, old: str, new: str) -> str:
            return "".join(f"{path}:{number}: {line}\n" for number, line in [*added_lines(old, new)][:30])

        texts = [(path, diff.old.text(path), diff.new.text(path)) for path in paths[:5]]
        return "".join(lines(path, new, old) for path, old, new in texts), "".join(lines(*text) for text in texts)

    def _declared(self, finding: Finding, causes: list[str]) -> Finding:
        claim = self.hearing.claim
        allowed = claim.terms.may_change_tests
        declared = named(allowed, finding.subject) or (causes and all(named(allowed, path) for path in causes))
        return as_note(finding, "declared") if declared and not claim.strict else finding
