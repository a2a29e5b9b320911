"""What a project's files say about how to check it, and what to compare a branch with."""

import functools
import re
import shutil
import subprocess

from msgspec.structs import replace

from proofcrew.config.detect import Files, detect
from proofcrew.git.environment import environment
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import Settings

_PLAIN_PYTEST = re.compile(r"python3? -m pytest")
_IN_SRC = re.compile(r"src/(\w+)/__init__\.py$")
_PROBE = "import importlib.util, sys; print(*filter(importlib.util.find_spec, sys.argv[1:]))"
_MAIN_LINES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "@{upstream}")


def _runnable(repo: Repo, command: str, paths: frozenset[str]) -> str:
    """A plain pytest command, made fit for this environment. Otherwise every attempt would be paid for, and fail."""
    if not _PLAIN_PYTEST.match(command):
        return command
    python, env = command.split()[0], environment(repo, repo.root, own_setup=False)
    packages = [] if "src/__init__.py" in paths else [found[1] for found in map(_IN_SRC.match, paths) if found]
    program = shutil.which(python, path=env.get("PATH"))
    probe = [program or python, "-c", _PROBE, "pytest", *packages]
    found = subprocess.run(probe, env=env, cwd="/", capture_output=True, text=True).stdout.split() if program else []
    if "pytest" not in found:
        raise CrewError(
            f"this project's tests need pytest, which {program or python} does not have;"
            " activate its environment, or set `setup` and [checks] in .crew/config.toml"
        )
    return f"PYTHONPATH=src {command}" if packages and found == ["pytest"] else command  # as where only tox installs it


def with_detected(settings: Settings, repo: Repo, commit: str) -> Settings:
    """Fills in the checks and the set-up command where the settings name none."""
    if settings.checks and settings.setup is not None:
        return settings

    @functools.cache
    def read(path: str) -> str:
        return (repo.read(commit, path) or b"").decode("utf-8-sig", errors="replace")

    depth = [] if settings.checks else ["-r"]  # set-up depends only on the files at the top
    paths = frozenset(repo.paths("ls-tree", *depth, "--name-only", "-z", commit))
    found = detect(Files(paths, read))
    setup = found.setup if settings.setup is None else settings.setup
    guessed = [
        *(setup.split(" && ") if setup != settings.setup else ()),
        *(() if settings.checks else found.checks.values()),
    ]
    for command in filter(None, guessed):
        program = command.split()[0]
        if not program.startswith("python") and not shutil.which(program):
            raise CrewError(
                f"this project needs `{command}`, but {program} is not installed;"
                " install it, or set `setup` and [checks] in .crew/config.toml"
            )
    checks = settings.checks or {
        name: command if setup else _runnable(repo, command, paths) for name, command in found.checks.items()
    }
    return replace(settings, checks=checks, setup=setup)


def fork_point(repo: Repo, revision: str | None) -> str:
    """Where HEAD left `revision`; by default the main line, or HEAD itself if there is none."""
    head = repo.head()
    if revision is None:
        forks = (repo.ask("merge-base", head, line) for line in _MAIN_LINES)
        return next(filter(None, forks), head)
    if (commit := repo.commit(revision)) is None:
        raise CrewError(f"{revision!r} is not a commit here; fetch it, or name another with --base")
    if fork := repo.ask("merge-base", head, commit):
        return fork
    raise CrewError(f"HEAD shares no history with {revision!r}; in a shallow clone run `git fetch --unshallow`")
