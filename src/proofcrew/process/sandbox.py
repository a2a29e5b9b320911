"""Confining writes, with bubblewrap on Linux and Seatbelt on macOS."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from proofcrew.model.errors import CrewError

Access = Literal["write", "read", "hide"]

# Without its capabilities even root cannot undo the mounts, or reach around them through /proc.
_BWRAP = ["--ro-bind", "/", "/", "--dev", "/dev", "--cap-drop", "ALL"]
_SEATBELT = '(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))'
_SEATBELT_RULES = {"write": "allow file-read* file-write*", "read": "deny file-write*", "hide": "deny file*"}
_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_CACHES = (
    *(".cache", "Library/Caches", ".npm", ".yarn/berry", ".local/share/pnpm", "Library/pnpm", ".bun/install/cache"),
    *(".cargo/registry", ".cargo/git", ".cargo/.package-cache", ".cargo/.global-cache", "go/pkg"),
    *(".local/share/uv/python", ".m2/repository", ".gradle/caches"),
)
_CACHE_VARIABLES = ("TMPDIR", "XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "GOCACHE")


class Sandbox(Struct, frozen=True):
    """Everything is readable and nothing writable, except as the rules say. The deepest rule, then the last, wins."""

    program: str
    rules: tuple[tuple[Path, Access], ...] = ()

    def with_access(self, access: Access, paths: Iterable[Path]) -> "Sandbox":
        """A path that does not exist when the command starts is passed over, so create it first."""
        return Sandbox(self.program, (*self.rules, *((path.expanduser().resolve(), access) for path in paths)))

    def wrap(self, argv: Sequence[str], folder: Path) -> list[str]:
        rules = sorted((rule for rule in dict(self.rules).items() if rule[0].exists()), key=lambda r: len(r[0].parts))
        if sys.platform == "darwin":
            profile = "".join(
                f"({_SEATBELT_RULES[access]} (subpath {json.dumps(str(path), ensure_ascii=False)}))"
                for path, access in rules
            )
            return [self.program, "-p", _SEATBELT + profile, *argv]
        mounts: list[str] = []
        sealed: list[str] = []
        for path, access in rules:
            if access == "hide":
                mounts += ["--tmpfs", str(path)]
                sealed += ["--remount-ro", str(path)]
            else:
                mounts += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
        return [self.program, *_BWRAP, *mounts, *sealed, "--chdir", str(folder), "--", *argv]


@functools.cache
def _working_program() -> str | None:
    """Containers often have bubblewrap but forbid namespaces, so only a trial tells."""
    program = shutil.which("sandbox-exec" if sys.platform == "darwin" else "bwrap")
    trial = program and subprocess.run(Sandbox(program).wrap(["true"], Path("/")), capture_output=True)
    return program if trial and trial.returncode == 0 else None


def find_sandbox(mode: str, writable: Iterable[str] = ()) -> Sandbox | None:
    """A sandbox in which temporary folders, package caches and `writable` can be written; None if off or absent."""
    program = None if mode == "off" else _working_program()
    if program is None:
        if mode == "require":
            raise CrewError('sandbox = "require", but none works here; install bubblewrap, or set sandbox = "auto"')
        return None
    caches = [Path.home() / name for name in _CACHES]
    for cache in caches:
        # A tool cannot create its cache from inside, where the home folder is read-only.
        tool = {".npm": "npm", "pkg": "go", "registry": "cargo", "pnpm": "pnpm", "berry": "yarn"}.get(cache.name)
        if tool and not cache.exists() and "Library" not in cache.parts and shutil.which(tool):
            cache.mkdir(parents=True, exist_ok=True)
    named = [os.environ[name] for name in _CACHE_VARIABLES if os.environ.get(name)]
    return Sandbox(program).with_access("write", [*caches, *map(Path, (*_TEMPORARY, *named, *writable))])
