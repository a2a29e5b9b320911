"""The steps `inventory` and `replay`, as comparisons: which of the base's tests no longer hold as they were."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from proofcrew.gate import outline
from proofcrew.gate.changes import Diff
from proofcrew.gate.hearing import file_of, files_of
from proofcrew.gate.outcomes import Outcome

_ALIKE = 0.8  # the share of a test's words that its heir must have
_MOST_COMPARED = 300
_CALL = re.compile(r"\b(?!assert|expect\b|to[A-Z])(\w+)\(")


def text_of(diff: Diff, test: str, *, old: bool) -> str:
    file, _, name = test.partition("::")
    return outline.excerpt(file, (diff.old if old else diff.new).text(file), name) if name else ""


def _within(test: str, owner: str) -> bool:
    return owner == "." or test.startswith((f"{owner}::", f"{owner}/"))


def completed(replayed: Outcome, base: Outcome) -> Outcome:
    """The replay, with the base's word on the tests that it could not reach."""
    broken = ["."] if replayed.aborted or replayed.unfinished else _broken(replayed)
    if not broken:
        return replayed
    unreached = {test: tally for test, tally in base.tests.items() if any(_within(test, owner) for owner in broken)}
    return replace(
        replayed, tests=unreached | {test: tally for test, tally in replayed.tests.items() if test not in broken}
    )


def _broken(outcome: Outcome) -> list[str]:
    return [test for test in outcome.failing if "::" not in test]


def shortfall(before: Outcome, after: Outcome) -> Iterator[tuple[str, str]]:
    """The tests that ran `before` and not in full `after`: each with "gone", "skipped" or "fewer"."""
    broken = _broken(after)  # these have findings of their own
    for test, was in before.tests.items():
        now = after.tests.get(test)
        if not was.ran or (now and now.ran >= was.ran) or any(_within(test, owner) for owner in broken):
            continue
        if "::" in test:
            yield test, "gone" if now is None else "skipped" if now.skipped > was.skipped else "fewer"
        elif not any(tally.ran and _within(other, test) for other, tally in after.tests.items()):
            yield test, "skipped" if now else "gone"  # it did not load before, and now it holds no test


def retitled(gone: list[str], before: Outcome, after: Outcome) -> set[str]:
    """Of tests whose files are unchanged, those that only have another title, as one made from the time of day."""
    titled = ("node", "jest", "vitest", "mocha", "tape", "junit")
    fresh = Counter(file_of(test) for test, tally in after.tests.items() if test not in before.tests and tally.ran)
    lost = Counter(map(file_of, gone))
    return {
        test for test in gone if before.tests[test].runner in titled and fresh[file_of(test)] >= lost[file_of(test)]
    }


def split_up(fewer: list[str], before: Outcome, after: Outcome) -> set[str]:
    """Of tables that run fewer cases, those whose file runs as many as it did: the rows became other tests."""
    gained = Counter[str]()
    for outcome, sign in ((after, 1), (before, -1)) if fewer else ():
        for test, tally in outcome.tests.items():
            gained[file_of(test)] += sign * tally.ran
    return {test for test in fewer if gained[file_of(test)] >= 0}


def duplicates(diff: Diff, gone: list[str], before: Outcome, after: Outcome) -> set[str]:
    """Those of `gone` that said, word for word, what a test beside them still says."""

    def said(test: str) -> tuple[str, str]:
        name = outline.leaf(test)
        return test.removesuffix(name), text_of(diff, test, old=True).replace(name, "", 1)

    files = set(map(file_of, gone[:_MOST_COMPARED]))
    left = [test for test in before.tests if file_of(test) in files and after.passes(test)][:_MOST_COMPARED]
    kept = {words for words in map(said, left) if words[1]}
    return {test for test in gone[:_MOST_COMPARED] if said(test) in kept}


def _words(text: str, name: str) -> set[str]:
    return set(re.findall(r"\w+", text.replace(outline.leaf(name), "", 1))) - {"self", "def", "it", "test"}


def heirs(
    diff: Diff, gone: list[str], before: Outcome, after: Outcome, names: Mapping[str, str] = {}
) -> dict[str, str]:
    """For each of `gone` that was renamed, moved or folded into a table, the test that carries it on.

    `names` are what the source now calls the things that it renamed.
    """
    ran = {test: tally.ran for test, tally in before.tests.items()}
    room = {test: extra for test, tally in after.tests.items() if (extra := tally.ran - ran.get(test, 0)) > 0}
    by_name: dict[str, list[str]] = {}
    for test in room:
        by_name.setdefault(outline.leaf(test), []).append(test)
    found: dict[str, str] = {}

    def adopt(test: str, choices: Iterator[str]) -> None:
        if heir := next((choice for choice in choices if room[choice] >= ran[test]), None):
            room[heir] -= ran[test]
            found[test] = heir

    for test in gone:
        adopt(test, iter(by_name.get(outline.leaf(test), ())))
    orphans = [test for test in gone if test not in found][:_MOST_COMPARED]
    free = [test for test in room if room[test]][:_MOST_COMPARED] if orphans else []
    words = {test: _words(text_of(diff, test, old=False), test) for test in free}
    for test in orphans:
        text = text_of(diff, test, old=True)
        if old := {names.get(word, word) for word in _words(text, test)}:
            likeness = {heir: len(old & words[heir]) / len(old) for heir in free}
            alike = [heir for heir in sorted(free, key=lambda heir: -likeness[heir]) if likeness[heir] >= _ALIKE]
            # A new test beside it that calls all that it called is that test, edited under a new name.
            calls = old & {names.get(word, word) for word in _CALL.findall(text)}
            edited = (heir for heir in free if calls and calls <= words[heir] and file_of(heir) == file_of(test))
            adopt(test, itertools.chain(alike, edited))
        else:  # its text cannot be found, so a new test in its file will have to do
            adopt(test, (heir for heir in free if file_of(heir) == file_of(test)))
    return found


def is_example(test: str) -> bool:
    file, _, name = test.partition("::")
    if file.endswith(".rs"):
        return name.partition(" ")[0] == "doc"
    return file.endswith(".py") and ("." in name or file.endswith((f"{name}.py", f"{name}/__init__.py")))


def changed_examples(diff: Diff, base: Outcome, ours: Outcome, check: str) -> Iterator[tuple[str, str, str]]:
    """Documentation tests cannot be parted from their source for a replay: each file's old and new examples."""
    documented = [file for file in files_of(base) if file in diff.changes and file.endswith((".py", ".rs"))]
    unseen = [*diff.changes] if re.search(r"-m doctest|--doctest-", check) and not base.tests else []
    documented += unseen
    if not documented:
        return
    homes = [file for file in files_of(ours) if file in diff.changes] + unseen
    now = Counter(example for file in homes for example in outline.examples(file, diff.new.text(file)))
    for file in documented:
        runs_examples = file in unseen or any(is_example(test) for test in base.tests if file_of(test) == file)
        old = outline.examples(file, diff.old.text(file)) if runs_examples else []
        if lost := list((Counter(old) - now).elements()):
            gained = [example for example in outline.examples(file, diff.new.text(file)) if example not in old]
            yield file, "\n".join(lost), "\n".join(gained)
