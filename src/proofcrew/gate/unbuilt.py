"""Changes to a Python project's compiled modules, which a plain run of its tests never sees."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from proofcrew.gate.changes import Diff
from proofcrew.gate.findings import listing
from proofcrew.gate.results import digest
from proofcrew.git.setup import NATIVE
from proofcrew.model.evidence import Finding

_COMPILES = re.compile(r"ext[-_]modules|cythonize|maturin|mesonpy|scikit.build|setuptools.rust")
_MAY_BUILD = re.compile(
    r"\b(c?make|tox|nox|pip3?|uv|poetry|hatch|pdm|pixi|maturin|meson|cargo|just|(ba)?sh|build|setup\.py)\b"
)


def find(diff: Diff, commands: Iterable[str]) -> Iterator[Finding]:
    """`commands` are the set-up and the checks."""
    native = [path for path in diff.changes if any(fnmatchcase(posixpath.basename(path), name) for name in NATIVE)]
    if not native or any(map(_MAY_BUILD.search, commands)):
        return
    if any(_COMPILES.search(diff.new.text(manifest)) for manifest in ("pyproject.toml", "setup.py")):
        message = f"nothing compiled {listing(native, 3)}, so no test ran that change; give a `setup` that builds it"
        mark = digest("unbuilt", [diff.changes[path] for path in native])
        yield Finding("unbuilt", "ask", native[0], message, mark, blameless=True)
