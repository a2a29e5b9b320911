"""Telling the gate which protected files are only what `crew init` wrote."""

import os
from pathlib import Path

from msgspec.structs import replace

from proofcrew.git.repo import Repo
from proofcrew.hosts.claude.scope import Scope
from proofcrew.hosts.ledger import only_crews
from proofcrew.model.settings import Settings


def with_own_files(settings: Settings, repo: Repo, base: str) -> Settings:
    """For a commit that holds the files as they are in the checkout now."""

    def on_base(path: Path) -> str | None:
        content = repo.read(base, os.path.relpath(path, repo.root))
        return None if content is None else content.decode(errors="replace")

    own = only_crews(Scope(repo.root).ledger_file, on_base)
    return replace(settings, may_touch=[*settings.may_touch, *(os.path.relpath(path, repo.root) for path in own)])
