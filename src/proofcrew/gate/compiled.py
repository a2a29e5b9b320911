"""Tests that run as the JavaScript that they were compiled to go by the name of their TypeScript source."""

import functools
import posixpath
import re
from collections.abc import Iterable

from proofcrew.gate.changes import Snapshot


class Sources:
    def __init__(self, files: Snapshot) -> None:
        self._files = files
        self.of = functools.cache(self._of)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._files.paths:
            if name := re.fullmatch(r"(.+)\.[cm]?tsx?", posixpath.basename(path)):
                found.setdefault(name[1], []).append(path)
        return found

    def _of(self, path: str) -> str:
        """The committed file that `path` was built from; itself if it is committed, or its source is in doubt."""
        name = re.fullmatch(r"(.+)\.[cm]?jsx?", posixpath.basename(path))
        if not name or path in self._files.paths:
            return path
        ranked = sorted((_distance(path, source), source) for source in self._by_stem.get(name[1], []))
        nearest = [source for distance, source in ranked if distance == ranked[0][0]]
        return nearest[0] if len(nearest) == 1 else path


def _distance(built: str, source: str) -> tuple[int, int]:
    """A build keeps the package's folders at the start of a path, and the source's own at its end."""
    ours, theirs = built.split("/")[:-1], source.split("/")[:-1]
    return -_shared(ours, theirs) - _shared(reversed(ours), reversed(theirs)), abs(len(ours) - len(theirs))


def _shared(ours: Iterable[str], theirs: Iterable[str]) -> int:
    alike = [one == other for one, other in zip(ours, theirs, strict=False)]
    return [*alike, False].index(False)
