"""What differs between a base and a candidate, read from git's objects, and trees that mix the two."""

import functools
import os
import posixpath
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from proofcrew.git.repo import Repo, clean_env

MAX_TEXT = 4 << 20  # a larger file is compared by its id and not read
_LINK = "120000"


class Entry(Struct, frozen=True):
    mode: str
    id: str


class Change(Struct, frozen=True):
    path: str
    old: Entry | None
    new: Entry | None


def read_blobs(repo: Repo, names: list[str]) -> Iterator[str | None]:
    """The text of each object in turn: empty if it is missing or no file, None if it is too large."""
    if not names:
        return
    env = clean_env() | {"GIT_NO_REPLACE_OBJECTS": "1"}
    pipe = subprocess.PIPE
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=repo.root, env=env, stdin=pipe, stdout=pipe) as git:
        assert git.stdin and git.stdout
        for name in names:
            git.stdin.write(os.fsencode(name.replace("\n", " ")) + b"\n")
            git.stdin.flush()
            header = git.stdout.readline().split()
            size = int(header[-1]) if header and header[-1].isdigit() else -1
            if size > MAX_TEXT:
                for start in range(0, size + 1, MAX_TEXT):
                    git.stdout.read(min(MAX_TEXT, size + 1 - start))
                yield None
            else:
                content = git.stdout.read(size + 1)[:-1]
                yield content.decode(errors="surrogateescape") if size > 0 and header[-2] == b"blob" else ""


class Snapshot:
    """The files of one tree."""

    def __init__(self, repo: Repo, commit: str, tree: str) -> None:
        self.repo, self.commit, self.tree = repo, commit, tree
        self.text = functools.lru_cache(maxsize=32)(self._text)

    @functools.cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self.repo.paths("ls-tree", "-rz", "--name-only", self.tree))

    @functools.cached_property
    def links(self) -> dict[str, str]:
        """Each symbolic link, and the path that it leads to."""
        entries = self.repo.paths("ls-tree", "-rz", self.tree)
        links = [entry.partition("\t")[2] for entry in entries if entry.startswith(_LINK)]
        return {path: posixpath.normpath(posixpath.join(posixpath.dirname(path), self.text(path))) for path in links}

    def _text(self, path: str) -> str:
        [text] = read_blobs(self.repo, [f"{self.tree}:{path}"])
        return text or ""

    def mentioning(self, words: list[str]) -> list[str]:
        patterns = [part for word in words for part in ("-e", word)]
        found = self.repo.ask("grep", "-lzIF", *patterns, self.tree) or ""
        return [entry.partition(":")[2] for entry in found.split("\0")[:-1]]

    def overlaid(self, files: Mapping[str, Entry | str | None]) -> str:
        """This tree with some files replaced by an entry or by text, or removed."""
        if not files:
            return self.tree
        gone = Entry("0", "0" * len(self.tree))
        entries = {path: self._store(path, new) if isinstance(new, str) else new or gone for path, new in files.items()}
        ordered = sorted(entries.items(), key=lambda item: item[1] is not gone)
        listing = "".join(f"{entry.mode} {entry.id}\t{path}\0" for path, entry in ordered)
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.hooksPath=/dev/null")
            self.repo.git(*plain, "read-tree", self.tree, env=env)
            self.repo.git(*plain, "update-index", "-z", "--index-info", stdin=os.fsencode(listing), env=env)
            return self.repo.git(*plain, "write-tree", env=env)

    def link(self, target: str) -> Entry:
        return Entry(_LINK, self.repo.git("hash-object", "-w", "--stdin", stdin=os.fsencode(target)))

    def _store(self, path: str, text: str) -> Entry:
        executable = self.repo.git("ls-tree", self.tree, "--", path).startswith("100755")
        blob = self.repo.git("hash-object", "-w", "--stdin", stdin=text.encode(errors="surrogateescape"))
        return Entry("100755" if executable else "100644", blob)


class Diff:
    def __init__(self, repo: Repo, base: str, commit: str) -> None:
        old_tree, new_tree = repo.git("rev-parse", f"{base}^{{tree}}", f"{commit}^{{tree}}").split()
        self.repo, self.old, self.new = repo, Snapshot(repo, base, old_tree), Snapshot(repo, commit, new_tree)
        fields = repo.paths("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old_tree, new_tree)
        self.changes = {path: _change(path, about) for about, path in zip(fields[::2], fields[1::2], strict=True)}

    def moves(self, among: list[str]) -> dict[str, str]:
        """For those of `among` that were moved to another of them, the new path by the old."""
        gone = [path for path in among if not self.changes[path].new]
        added = [path for path in among if not self.changes[path].old]
        if not gone or not added:
            return {}
        found = self.repo.paths(
            "diff-tree", "-r", "-z", "-M30%", "--diff-filter=R", "--name-status", self.old.tree, self.new.tree
        )
        alike = dict(zip(found[1::3], found[2::3], strict=True))
        namesakes = {posixpath.basename(path): path for path in added}
        pairs = ((path, alike.get(path) or namesakes.get(posixpath.basename(path))) for path in gone)
        return {old: new for old, new in pairs if new and new in added}

    def texts(self) -> Iterator[tuple[Change, str, str | None]]:
        """Each change, with the old and the new text. The new one is None if it is too large to read."""
        changes = self.changes.values()
        texts = read_blobs(self.repo, [side.id for change in changes for side in (change.old, change.new) if side])
        for change in changes:
            yield change, (change.old and next(texts)) or "", next(texts) if change.new else ""


def _change(path: str, about: str) -> Change:
    old_mode, new_mode, old_id, new_id, _ = about.removeprefix(":").split()
    old, new = Entry(old_mode, old_id), Entry(new_mode, new_id)
    return Change(path, old if int(old_mode) else None, new if int(new_mode) else None)


def added_lines(old: str, new: str) -> Iterator[tuple[int, str]]:
    """The lines that `new` has more of than `old`, stripped, with their numbers. Moving a line does not add it."""
    before = Counter(map(str.strip, old.split("\n")))
    for number, line in enumerate(map(str.strip, new.split("\n")), 1):
        if before[line]:
            before[line] -= 1
        elif line:
            yield number, line
