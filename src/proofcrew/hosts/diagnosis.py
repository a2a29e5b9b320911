"""`crew doctor`'s checks of the machine and the project. None of them starts a coding CLI."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from proofcrew.backends import registry
from proofcrew.config.recipes import all_recipes
from proofcrew.config.roles import load_roles
from proofcrew.config.settings import project_settings
from proofcrew.engines.project import with_detected
from proofcrew.git.repo import find_repo, output, repo_if_any, run_git
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import NO_CHECK
from proofcrew.model.settings import Settings
from proofcrew.process.sandbox import find_sandbox
from proofcrew.store.journal import existing, unusable

_OLDEST_GIT = (2, 38)


class Check(Struct, frozen=True):
    name: str
    status: Literal["passed", "warning", "error"]
    detail: str
    fixable: bool = False  # by `crew doctor --fix`


def _git(root: Path) -> Check:
    try:
        version = output(run_git(root, "--version"))
    except CrewError as error:
        return Check("git", "error", str(error))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Check("git", "error", f"{version} is too old; install git 2.38 or newer")
    return Check("git", "passed", version)


def _project(root: Path, settings: Settings) -> Check:
    try:
        repo = find_repo(root)
        checks = with_detected(settings, repo, repo.head()).checks
    except CrewError as error:
        return Check("checks", "warning", str(error))
    return Check("checks", "passed", ", ".join(checks.values())) if checks else Check("checks", "warning", NO_CHECK)


def _backends(settings: Settings) -> Iterator[Check]:
    offers = registry.offers(settings)
    installed = [name for name, offer in offers.items() if offer.installed]
    for name in installed:
        problem = registry.login_problem(name, settings)
        yield Check(name, "warning", problem) if problem else Check(name, "passed", "installed")
    if settings.backend and settings.backend not in installed:
        install = registry.find(settings.backend, settings).module.TRAITS.install or "correct its `command`"
        yield Check(settings.backend, "error", f"the settings name it, but it is not installed; {install}")
    elif not installed:
        yield Check("CLIs", "warning", f"none is installed; install one of {', '.join(registry.CLIS)}")


def _sandbox(settings: Settings) -> Check:
    if sandbox := find_sandbox(settings.sandbox):
        return Check("sandbox", "passed", sandbox.program)
    why = "it is switched off" if settings.sandbox == "off" else "none works here; install bubblewrap"
    return Check("sandbox", "warning", f"agents and checks can write wherever you can: {why}")


def _recipes(root: Path) -> Iterator[Check]:
    return (Check("recipes", "error", problem) for problem in all_recipes(root, load_roles(root).roles)[1])


def _journal(root: Path) -> Iterator[Check]:
    try:
        if (repo := repo_if_any(root)) and (journal := existing(repo.state)):
            journal.recent(1)
    except (sqlite3.DatabaseError, CrewError) as error:
        yield Check("journal", "error", str(error) if isinstance(error, CrewError) else unusable(error))


def machine_checks(root: Path) -> Iterator[Check]:
    yield _git(root)
    yield from _journal(root)
    yield from _recipes(root)
    try:
        settings = project_settings(root)
        yield _project(root, settings)
        yield from _backends(settings)
        yield _sandbox(settings)
    except CrewError as error:
        yield Check("settings", "error", str(error))
