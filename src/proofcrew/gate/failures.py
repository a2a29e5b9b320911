"""The step `checks`: what is red on the candidate, and whether that is the candidate's doing."""

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from proofcrew.gate.findings import named, names
from proofcrew.gate.hearing import QUICK, Hearing, file_of, narrowed
from proofcrew.gate.outcomes import Outcome
from proofcrew.gate.results import digest
from proofcrew.git.workspace import in_thread
from proofcrew.model.evidence import Finding
from proofcrew.model.settings import Settings
from proofcrew.model.text import counted
from proofcrew.process.keys import withheld


def abortion(name: str, outcome: Outcome, settings: Settings, where: str = "") -> Finding:
    if outcome.setup_failed:
        return Finding("setup", "fail", "setup", f"the set-up command failed{where}", detail=outcome.output)
    message = f"the check {name} timed out{where} after {settings.timeouts.check:g} s"
    return Finding("check", "fail", name, message, detail=outcome.output)


def with_key_hint(finding: Finding, settings: Settings) -> Finding:
    keys = withheld(os.environ, settings.pass_env) if finding.level == "fail" else []
    likely = [key for key in keys if key in finding.detail]
    if not likely and not (keys and re.search(r"(?i)api[ _-]?key|AuthenticationError", finding.detail)):
        return finding
    hint = f"checks do not get {', '.join(likely or keys)}; name it in `pass_env` if they need it"
    return replace(finding, message=f"{finding.message} ({hint})")


async def judge(hearing: Hearing, ours: Outcome, base: Outcome | None) -> list[Finding]:
    """`base` is None for a check that must pass whatever the base does."""
    if ours.aborted:
        return [abortion(hearing.name, ours, hearing.trials.settings)]
    if ours.ok:
        return []
    if ours.unfinished or not ours.failing:
        return [await _whole_check(hearing, ours, base)]
    excused = {test for test in ours.failing if base and _no_worse(test, ours, base) and _may_stay(hearing, test)}
    findings = [Finding("known-failure", "note", test, f"{test} fails, as it does on the base") for test in excused]
    blamed = [test for test in ours.failing if test not in excused]
    flipped = await _flipped(hearing, ours, blamed) if blamed else set[str]()
    for test in blamed:
        detail = ours.said_of(test) or ours.output
        if test in flipped:
            findings.append(await flaky(hearing, test, detail))
        else:
            past = "" if not base or test not in base.tests else "; it passed on the base"
            past = "; it fails on the base too" if base and base.fails(test) else past
            findings.append(Finding("test", "fail", test, f"{test} fails{past}", detail=detail))
    if len(flipped) == len(blamed) and len(hearing.definition.commands) > 1:
        findings += await _hidden_by_red_tests(hearing, ours, base)
    return findings


def _may_stay(hearing: Hearing, subject: str) -> bool:
    terms = hearing.claim.terms
    if named(terms.must_pass, subject) or hearing.name in terms.must_pass:
        return False
    return not hearing.claim.final or named(terms.known_failures, subject) or hearing.name in terms.known_failures


def _no_worse(test: str, ours: Outcome, base: Outcome) -> bool:
    if not base.fails(test):
        # Its file, its Go package or the whole crate did not load on the base, so it was red without a name.
        return any(base.fails(owner) for owner in (file_of(test), os.path.dirname(file_of(test)), "."))
    now, before = ours.tests[test], base.tests[test]
    return now.failed <= before.failed and (now.shape != before.shape or set(now.red) <= set(before.red))


async def _flipped(hearing: Hearing, ours: Outcome, tests: list[str]) -> set[str]:
    """Those of `tests` that pass when the same tree is run again."""
    if ours.seconds > QUICK:
        # Passing alone proves nothing, as another test may be what breaks it. It only earns a whole run.
        alone = await hearing.run(replace(hearing.trial, only=narrowed(tests), attempt=1))
        if all(map(alone.fails, tests)):
            return set()
    flipped: set[str] = set()
    for attempt in (1, 2):
        again = await hearing.run(replace(hearing.trial, attempt=attempt))
        flipped |= {test for test in tests if again.passes(test) or (again.ok and "::" not in test)}
        if again.aborted or len(flipped) == len(tests) or (ours.seconds <= QUICK and not flipped):
            break
    return flipped


async def flaky(hearing: Hearing, subject: str, detail: str) -> Finding:
    text = await in_thread(hearing.diff.new.text, file_of(subject))
    mark = digest("flaky", subject, text or hearing.trial.command)
    message = f"{subject} is flaky: it failed and then passed on the same tree"
    return Finding("flaky", "ask", subject, message, mark, detail, blameless=True)


async def _whole_check(hearing: Hearing, ours: Outcome, base: Outcome | None) -> Finding:
    name = hearing.name
    was_red = base and not base.ok and not base.aborted and (bool(ours.tests) or not base.tests)
    if was_red and base and not (base.failing and not base.unfinished) and _may_stay(hearing, name):
        message = f"the check {name} fails, as it does on the base"
        return Finding("known-failure", "note", name, message, detail=ours.output)
    if was_red and not ours.unfinished and not hearing.claim.final and _may_stay(hearing, name):
        # The base's red tests may have kept the rest of the command from running.
        if (await _lenient_base(hearing)).exit_code != 0:
            return Finding("known-failure", "note", name, f"the check {name} fails, as it does on the base")
    elif not was_red and not hearing.is_tasks_own and (await hearing.run(replace(hearing.trial, attempt=1))).ok:
        return await flaky(hearing, name, ours.output)
    why = f"exit {ours.exit_code}"
    if ours.unfinished:
        why += f"; {' and '.join(ours.unfinished)} ended without reporting any results"
    past = "; it fails on the base too" if was_red and base and (base.unfinished or not base.failing) else ""
    return Finding("check", "fail", name, f"the check {name} fails ({why}){past}", detail=ours.output)


async def _lenient_base(hearing: Hearing) -> Outcome:
    return await hearing.trials.run(
        hearing.claim.base, replace(hearing.trial, tree=hearing.diff.old.tree, lenient=True)
    )


async def _hidden_by_red_tests(hearing: Hearing, ours: Outcome, base: Outcome | None) -> list[Finding]:
    """In `pytest && mypy`, a test that may stay red must not keep mypy from being heard."""
    whole = await hearing.run(replace(hearing.trial, lenient=True))
    hidden = [test for test in whole.failing if test not in ours.tests]
    if whole.exit_code == 0 and not hidden:
        return []
    if base:
        before = await _lenient_base(hearing)
        hidden = [test for test in hidden if not (_no_worse(test, whole, before) and _may_stay(hearing, test))]
        if not hidden and (whole.exit_code == 0 or (before.exit_code != 0 and _may_stay(hearing, hearing.name))):
            return []
    what = f"{counted(len(hidden), 'more test')} failed" if hidden else "it still fails"
    message = f"the check {hearing.name} was run on past its red tests, and {what}"
    return [Finding("check", "fail", hearing.name, message, detail=whole.output)]


def unmet(must_pass: list[str], outcomes: dict[str, Outcome]) -> Iterator[Finding]:
    """What `must_pass` names and no check showed to pass. A test that failed has its own finding."""
    opaque = [outcome for outcome in outcomes.values() if not outcome.runners]
    for pattern in must_pass:
        tallies = [tally for ran in outcomes.values() for test, tally in ran.tests.items() if names(pattern, test)]
        if pattern in outcomes or any(tally.ran for tally in tallies):
            continue
        if not tallies and len(opaque) == len(outcomes) and all(outcome.ok for outcome in opaque):
            yield Finding("test", "note", pattern, f"no check reports its tests, so {pattern} was not seen by name")
        else:
            what = "was skipped" if tallies else "was not seen to run"
            yield Finding("test", "fail", pattern, f"{pattern} must pass, but {what}")
