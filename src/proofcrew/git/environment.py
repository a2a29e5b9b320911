"""The environment of a worktree, in which nothing may resolve to the user's checkout."""

import os
from pathlib import Path

from proofcrew.git.repo import Repo, clean_env

_REDIRECT = Path(__file__).parent.parent / "data" / "redirect"
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def _moved(entries: str, source: Path, target: Path) -> str:
    def move(entry: str) -> str:
        if not Path(entry).is_relative_to(source):
            return entry
        twin = target / Path(entry).relative_to(source)
        return str(twin) if twin.exists() else entry

    return os.pathsep.join(map(move, entries.split(os.pathsep)))


def environment(repo: Repo, worktree: Path, *, own_setup: bool) -> dict[str, str]:
    env = clean_env()
    for name in _SEARCH_PATHS:
        if name in env:
            env[name] = _moved(env[name], repo.root, worktree)
    if own_setup:
        # Installers would otherwise point the user's own environment at this worktree.
        for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
            env.pop(name, None)
        env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    homes = [worktree] if own_setup or "VIRTUAL_ENV" in env else [worktree, repo.root]
    candidates = [home / name / "bin" for home in homes for name in (".venv", "venv")]
    if programs := next((folder for folder in candidates if (folder / "python").exists()), None):
        env["PATH"] = f"{programs}{os.pathsep}{env.get('PATH', os.defpath)}"
    found = programs.parent if programs and not programs.is_relative_to(worktree) else None
    if borrowed := found or os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        env["CREW_BORROWED"] = os.path.realpath(borrowed)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_REDIRECT), env.get("PYTHONPATH")]))
    env["CREW_CHECKOUT"], env["CREW_WORKTREE"] = str(repo.root), str(worktree)
    env["GIT_CEILING_DIRECTORIES"] = str(worktree.parent)
    return env
