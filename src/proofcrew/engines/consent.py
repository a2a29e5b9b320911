"""The user's one-time answers on which further backends may get this project's code. They stay out of the checkout."""

import msgspec
from msgspec.structs import replace

from proofcrew import atomic
from proofcrew.git.repo import Repo
from proofcrew.model.settings import Settings

_FILE = "consent.json"


def answers(repo: Repo) -> dict[str, bool]:
    path = repo.state / _FILE
    return msgspec.json.decode(path.read_bytes(), type=dict[str, bool]) if path.exists() else {}


def save_answer(repo: Repo, backend: str, allowed: bool) -> None:
    repo.state.mkdir(exist_ok=True)
    atomic.replace(repo.state / _FILE, msgspec.json.encode(answers(repo) | {backend: allowed}))


def with_consent(settings: Settings, repo: Repo | None) -> Settings:
    allowed = [backend for backend, yes in answers(repo).items() if yes] if repo else []
    return replace(settings, allow=list(dict.fromkeys([*settings.allow, *allowed])))
