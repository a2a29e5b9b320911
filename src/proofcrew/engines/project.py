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
_MAIN_LINES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "@{upstream}")


def _require_pytest(repo: Repo, python: str) -> None:
    """Otherwise every attempt would be paid for, and fail for a reason that no agent can mend."""
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    env = environment(repo, repo.root, own_setup=False)
    program = shutil.which(python, path=env.get("PATH"))
    if not program or subprocess.run([program, "-c", probe], env=env, cwd="/", capture_output=True).returncode:
        raise CrewError(
            f"this project's tests need pytest, which {program or python} does not have;"
            " activate its environment, or set `setup` and [checks] in .crew/config.toml"
        )


def with_detected(settings: Settings, repo: Repo, commit: str) -> Settings:
    """Fills in the checks and the set-up command where the settings name none."""
    if settings.checks and settings.setup is not None:
        return settings

    @functools.cache
    def read(path: str) -> str:
        return (repo.read(commit, path) or b"").decode("utf-8-sig", errors="replace")

    depth = [] if settings.checks else ["-r"]  # set-up depends only on the files at the top
    found = detect(Files(frozenset(repo.paths("ls-tree", *depth, "--name-only", "-z", commit)), read))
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
    if not (settings.checks or setup) and (plain := next((c for c in guessed if _PLAIN_PYTEST.match(c)), None)):
        _require_pytest(repo, plain.split()[0])
    return replace(settings, checks=settings.checks or found.checks, setup=setup)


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
