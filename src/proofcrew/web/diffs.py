"""A change between two commits, as files and runs of lines."""

import difflib
import itertools
import re
import textwrap
from collections.abc import Iterator

from msgspec import Struct

from proofcrew.git.repo import Repo, output, run_git

MOST_LINES = 50_000  # of all files together; a file that does not fit is listed without its lines
LONGEST_LINE = 2_000
OPEN_LINES = 600  # files start unfolded until they add up to this
_KINDS = {"+": "added", "-": "removed", " ": "same", "@": "hunk", "\\": "hunk"}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_HEADINGS = {"new file": "new", "deleted file": "deleted", "old mode": "mode changed", "Binary files": "binary"}


class Span(Struct, frozen=True):
    """What is compared, and what to call that."""

    base: str
    commit: str
    caption: str


class Block(Struct, frozen=True):
    """Neighbouring lines of one kind. A page with one element for each of these, not for each line, opens fast."""

    kind: str
    old_numbers: str
    new_numbers: str
    text: str


class File(Struct, frozen=True):
    path: str
    notes: list[str]
    added: int
    removed: int
    blocks: list[Block] | None  # None if there is no room for them
    unfolded: bool


def _revealed(text: str) -> str:
    """A reviewer has to see characters that would reorder or hide code."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def _shown(line: str) -> str:
    line = line.removesuffix("\r")
    cut = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]} [… {cut:,} characters left out]" if cut > 0 else line


def _numbers(first: int, count: int) -> str:
    return "\n".join(map(str, range(first, first + count)))


def _blocks(lines: list[str]) -> Iterator[Block]:
    old = new = 0
    for kind, group in itertools.groupby(lines, lambda line: _KINDS[line[:1] or " "]):
        texts = list(map(_shown, group))
        if kind == "hunk" and (hunk := _HUNK.match(texts[-1])):
            old, new = int(hunk[1]), int(hunk[2])
        olds, news = len(texts) * (kind in ("same", "removed")), len(texts) * (kind in ("same", "added"))
        yield Block(kind, _numbers(old, olds), _numbers(new, news), _revealed("\n".join(texts)))
        old, new = old + olds, new + news


def _names(listing: str) -> Iterator[tuple[str, list[str]]]:
    """From `--name-status -z`, in step with the patch, which has two parts for a file that changes its type."""
    entries = iter(listing.split("\0")[:-1])
    for status in entries:
        notes = [f"renamed from {_revealed(next(entries))}"] if status.startswith("R") else []
        yield from [(_revealed(next(entries)), notes)] * (2 if status == "T" else 1)


def changed_files(repo: Repo, span: Span) -> list[File]:
    def diff(*how: str) -> str:
        done = run_git(repo.root, "diff-tree", "-r", "-M", *how, span.base, span.commit)
        return output(done) if done.returncode else done.stdout.decode(errors="replace")

    files: list[File] = []
    shown = unfolded = 0
    parts = f"\n{diff('-p')}".removesuffix("\n").split("\ndiff --git ")[1:]
    for (path, notes), part in zip(_names(diff("--name-status", "-z")), parts, strict=True):
        heading, marker, hunks = part.partition("\n@@")
        body = marker + hunks
        length = body.count("\n")
        fits, unfolds = shown + length <= MOST_LINES, unfolded + length <= OPEN_LINES
        shown, unfolded = shown + fits * length, unfolded + unfolds * length
        notes = [*notes, *(note for start, note in _HEADINGS.items() if f"\n{start} " in heading)]
        blocks = list(_blocks(body.split("\n")[1:])) if fits else None
        files.append(File(path, notes, body.count("\n+"), body.count("\n-"), blocks, unfolds))
    return files


def _source_lines(text: str) -> list[str]:
    return textwrap.dedent(_revealed(text.replace("\r\n", "\n"))).strip("\n").splitlines()


def side_by_side(old: str, new: str) -> list[list[tuple[str, bool]]]:
    """The lines of each version, and for each line whether the other version lacks it."""
    before, after = _source_lines(old), _source_lines(new)
    matches = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
    kept_before = {match.a + offset for match in matches for offset in range(match.size)}
    kept_after = {match.b + offset for match in matches for offset in range(match.size)}
    return [
        [(line, number not in kept) for number, line in enumerate(lines)]
        for lines, kept in ((before, kept_before), (after, kept_after))
    ]
