"""What needs no running: protected paths, deletions, credentials, and added lines that a person should see."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from proofcrew.gate import secrets
from proofcrew.gate.changes import MAX_TEXT, Change, Diff, added_lines
from proofcrew.gate.findings import as_note, named
from proofcrew.gate.outline import CODE, without_comments
from proofcrew.gate.results import digest
from proofcrew.model.evidence import Finding, Terms

_PROTECTED = re.compile(
    r"(^|/)(\.(crew|claude|codex|gemini|opencode|openclaw|cursor|agents|circleci|buildkite|woodpecker|husky|githooks|ci)"
    r"|\.(github|gitea|forgejo)/(workflows|actions)|\.github/copilot-instructions\.md|(claude|agents|gemini)(\.\w+)?\.md"
    r"|opencode\.jsonc?|\.mcp\.json|\.cursorrules|\.worktreeinclude|codeowners|jenkinsfile"
    r"|(\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines)\.ya?ml)(/|$)|^\.github$",
    re.IGNORECASE,
)
_SUPPRESSION = re.compile(
    r"(#|//|/\*)\s*(noqa|nosec|nolint|type: *ignore|(pyright|mypy|ty): *\w|(ruff|flake8): *noqa|pylint: *(disable|skip)"
    r"|pragma: *no cover|eslint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|(istanbul|c8|v8) ignore"
    r"|shellcheck disable|lint:ignore)|#!?\[(allow|expect)\(|@SuppressWarnings",
    re.IGNORECASE,
)
# Running cannot expose code that behaves only while it is being run by a test, so this one step reads.
_AWARE = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION)|\b_pytest\b|CREW_(GATE|WORKTREE)|JEST_WORKER_ID|env\W{1,3}VITEST|NODE_TEST_CONTEXT"
    r"|[\"'.](pytest|unittest|test_).{0,60}\b(modules|argv)\b|\b(modules|argv)\b.{0,60}[\"'.](pytest|unittest|test_)"
    r"|(inspect\.stack|_getframe|currentframe|co_name|co_filename|\.stack\b).{0,80}[\"'/.]test"
    r"|(NODE_ENV|env\W{1,3}MODE)\W{1,9}test\b|typeof (jest|vi|expect|describe)\b|\btesting\.Testing\(\)"
    r"|Lookup\(\"test\.|os\.Args.{0,40}[.-]test|cfg!\(test\)|cfg\(not\(test\)\)"
    r"|def __eq__\(.*:\s+return True\b|__eq__ *= *lambda[^:]*: *True|\bmock(\.| import .*)ANY\b"
)
_PROSE = (".md", ".rst", ".txt")


class Reading(Struct):
    findings: list[Finding] = []
    aware: dict[str, Finding] = {}  # by path; these count only in files that turn out not to be tests
    secrets: set[str] = set()  # never to be shown


def read(diff: Diff, terms: Terms) -> Reading:
    reading = Reading([*_protected(diff), *_deletions(diff, terms.brief)])
    suspects: list[secrets.Line] = []
    known: set[str] = set()
    for change, old, new in diff.texts():
        known.update(line.strip() for line in old.split("\n") if secrets.may_hold_one(line))
        if new is None:
            message = f"{change.path} is over {MAX_TEXT >> 20} MB and was not searched for credentials"
            reading.findings.append(Finding("secret", "note", change.path, message))
        elif new and (CODE.search(change.path) or "\0" not in new[:8000]):
            added = list(added_lines(old, new))
            suspects += [(change.path, number, line) for number, line in added if secrets.may_hold_one(line)]
            reading.findings += _suppressions(change.path, added)
            if finding := _aware(change, old, new):
                reading.aware[change.path] = _declared(finding, terms)
    for hit in secrets.scan([suspect for suspect in suspects if suspect[2] not in known]):
        reading.secrets.add(hit.value)
        message = f"{hit.path}:{hit.line} adds what looks like a credential ({hit.kind})"
        # A private key is recognised by its first line, which is the same for every key.
        mark = digest("secret", hit.path, diff.changes[hit.path].new if hit.kind == "Private Key" else hit.value)
        reading.findings.append(Finding("secret", "ask", f"{hit.path}:{hit.line}", message, mark))
    reading.findings = [_declared(finding, terms) for finding in reading.findings]
    return reading


def _declared(finding: Finding, terms: Terms) -> Finding:
    declared = finding.level == "ask" and named(terms.may_touch, re.sub(r":\d+$", "", finding.subject))
    return as_note(finding, "declared") if declared else finding


def _protected(diff: Diff) -> Iterator[Finding]:
    for path, change in diff.changes.items():
        if _PROTECTED.search(path):
            yield Finding("protected", "ask", path, f"{path} is a protected path", digest("protected", change))


def _deletions(diff: Diff, brief: str) -> Iterator[Finding]:
    added = [change for change in diff.changes.values() if change.new and not change.old]
    moved = {change.new for change in added} | {posixpath.basename(change.path) for change in added}
    renamed = diff.moves([*diff.changes])
    words = {word.strip("./") for word in re.findall(r"[\w./-]+", brief.casefold())}
    for path, change in diff.changes.items():
        name, parts = posixpath.basename(path), path.casefold().split("/")
        folders = {"/".join(parts[:end]) for end in range(2, len(parts))}
        mentioned = name.casefold() in brief.casefold() or folders & words or f"{parts[0]}/ " in f"{brief.casefold()} "
        if not change.new and not mentioned and not {change.old, name} & moved and path not in renamed:
            yield Finding("deletion", "note", path, f"{path} was deleted, which the request does not mention")


def _suppressions(path: str, added: list[tuple[int, str]]) -> Iterator[Finding]:
    for number, line in [] if path.endswith(_PROSE) else added:
        if match := _SUPPRESSION.search(line):
            where = f"{path}:{number}"
            yield Finding("suppression", "note", where, f"{where} adds `{line[match.start() :][:60]}`")


def _aware(change: Change, old: str, new: str) -> Finding | None:
    if not CODE.search(change.path) or not ("__eq__" in new or _AWARE.search(new)):
        return None
    old, new = without_comments(change.path, old), without_comments(change.path, new)
    before = {match[0] for match in _AWARE.finditer(old)}
    if not (fresh := [match for match in _AWARE.finditer(new) if match[0] not in before]):
        return None
    where = f"{change.path}:{new.count(chr(10), 0, fresh[0].start()) + 1}"
    message = f"{where} may behave differently under test: `{' '.join(fresh[0][0].split())}`"
    return Finding("test-aware", "ask", where, message, digest("aware", change))
