"""Preparing a worktree: the files of `.worktreeinclude`, then the set-up command, no more often than needed."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import msgspec
from msgspec import Struct

from proofcrew import atomic
from proofcrew.git.repo import Repo
from proofcrew.git.worktree import Worktree, remove

# These read only manifests. Any other command may read anything, so it runs again for each new tree.
_INSTALLER = re.compile(r"(uv sync|poetry install|npm (ci|install)|pnpm install|yarn( install)?|go mod|cargo fetch)\b")
_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "uv.toml", "*.lock", "requirements*.txt", ".python-version"),
    *("package.json", "package-lock.json", "pnpm-*.yaml", ".npmrc", ".yarnrc.yml", "*.patch"),
    *("go.mod", "go.sum", "Cargo.toml"),
)
# A Python installer compiles these, and may put the result among what it fetched.
NATIVE = ("*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.pyx", "*.pxd", "*.rs", "CMakeLists.txt", "meson.build")
_VERSION_FILE = re.compile(r"""(?:version[-_]file|write_to)["']?\s*[=:]\s*["']([\w./-]+\.py)["']""")
# What installers fetch, which is kept from tree to tree. Anything else was built from one tree's source.
_FETCHED = re.compile(
    r"(.*/)?(node_modules/|\.?venv/|\.yarn/|\.pnp\.\w+$|__pycache__/|[^/]*\.egg-info/|[^/]*[.-]lock(\.json|\.yaml)?$)"
)


class Prepared(Struct, frozen=True):
    """What set-up last ran on in a worktree, and what it left there."""

    command: str = ""
    stamp: str = ""
    products: list[str] = []


def last_prepared(worktree: Worktree, command: str) -> Prepared:
    record = worktree.private / "prepared"
    if record.exists() and worktree.path.is_dir():
        prepared = msgspec.json.decode(record.read_bytes(), type=Prepared)
        if prepared.command == command and all((worktree.path / path).exists() for path in prepared.products):
            return prepared
    record.unlink(missing_ok=True)
    return Prepared()


def record_prepared(worktree: Worktree, prepared: Prepared) -> None:
    atomic.replace(worktree.private / "prepared", msgspec.json.encode(prepared))


def _holds_a_copy(worktree: Worktree, product: str) -> bool:
    """Whether it is an environment with some of this tree's code copied in, as a path dependency is."""
    records = (worktree.path / product).glob("lib/*/site-packages/*.dist-info/direct_url.json")
    origins = (record.read_text("utf-8", "replace") for record in records)
    return any('"dir_info"' in origin and not re.search(r'"editable": *true', origin) for origin in origins)


def lasting(worktree: Worktree, command: str, inputs: str, products: list[str]) -> Prepared:
    """What may be kept of a set-up. If it built anything, it has to run again on the next checkout."""
    fetched = [found[0] for path in products if (found := _FETCHED.match(path))]
    copies = {path for path in set(fetched) if path.endswith("venv/") and _holds_a_copy(worktree, path)}
    fetched = [path for path in fetched if path not in copies]
    return Prepared(command, inputs if len(fetched) == len(products) else "", list(dict.fromkeys(fetched)))


def stamp(worktree: Worktree, command: str) -> str:
    """Names everything in the checked-out tree that the command's outcome depends on."""
    installs = all(_INSTALLER.match(part.strip()) for part in re.split(r"[;&|\n]+", command))
    names = [*_MANIFESTS, *(NATIVE if re.search("uv|poetry", command) else ())]
    inputs = [f":(glob)**/{name}" for name in names] if installs else []
    return hashlib.sha256(worktree.git("ls-files", "--stage", "--", *inputs).encode()).hexdigest()


def demand_build(worktree: Worktree) -> None:
    """uv builds a project again only if its manifest is newer, though the last build's files have been removed."""
    for path in worktree.git("ls-files", "-z", "--", ":(glob)**/pyproject.toml").split("\0")[:-1]:
        os.utime(worktree.path / path, follow_symlinks=False)


def included_files(repo: Repo) -> list[str]:
    """The user's ignored files that a worktree needs."""
    return [*_version_files(repo), *_named_files(repo)]


def _version_files(repo: Repo) -> list[str]:
    """Installing the project wrote these, as with setuptools-scm, and its package cannot be imported without."""
    manifests = map(Path, repo.paths("ls-files", "-z", "--", ":(glob)**/pyproject.toml", ":(glob)**/setup.py"))
    texts = {
        file: (repo.root / file).read_text("utf-8", "replace") for file in manifests if (repo.root / file).is_file()
    }
    named = [str(file.parent / path) for file, text in texts.items() for path in _VERSION_FILE.findall(text)]
    return (repo.ask("check-ignore", "--", *named) or "").splitlines() if named else []


def _named_files(repo: Repo) -> list[str]:
    listing = repo.root / ".worktreeinclude"
    if not listing.is_file():
        return []
    named = repo.paths("ls-files", "-z", "--others", "--ignored", f"--exclude-from={listing}")
    ignored = repo.paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    folders, files = tuple(path for path in ignored if path.endswith("/")), set(ignored)
    return [path for path in named if path in files or path.startswith(folders)]


def copy_in(worktree: Worktree, paths: list[str]) -> None:
    for path in paths:
        source, target = worktree.repo.root / path, worktree.path / path
        # A link in the commit must not lead the copy out of the worktree.
        if source.is_file() and target.parent.resolve().is_relative_to(worktree.path):
            target.parent.mkdir(parents=True, exist_ok=True)
            remove(target)
            shutil.copy2(source, target)
