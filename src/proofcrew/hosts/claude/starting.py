"""Switching a mode on."""

from pathlib import Path

from proofcrew.hosts.claude import modes
from proofcrew.hosts.claude.modes import Mode
from proofcrew.hosts.claude.wire import Answer, Event, notice
from proofcrew.model.errors import CrewError
from proofcrew.model.text import clip

_LONGEST_TASK = 2000  # characters; it is only a reminder


def _kept(task: str) -> str:
    return clip(task, _LONGEST_TASK).encode(errors="replace").decode()


def _in_ralph(session: str) -> bool:
    try:
        return (mode := modes.load(session)) is not None and mode.kind == "ralph"
    except CrewError:  # damaged, and starting a mode again is the remedy
        return False


def start_ultrawork(event: Event, task: str) -> Answer:
    mode = Mode("ultrawork", event.root, _kept(task))
    if not _in_ralph(event.session):  # which only its own bounds or a cancellation may end
        modes.begin(event.session, mode)
    return event.context(modes.instructions(mode))


def start_ralph(event: Event, task: str, rounds: int, gate_wait: float) -> Answer:
    """The base includes what the user had not committed, so that only this conversation's changes are judged."""
    from proofcrew.engines.checking import settings_of
    from proofcrew.git.commits import commit_uncommitted
    from proofcrew.git.repo import find_repo
    from proofcrew.hosts.claude.detached_gate import freeze

    try:
        repo = find_repo(Path(event.root))
        base = commit_uncommitted(repo, repo.head())
        settings = settings_of(repo, base, {})
        said = f"ralph holds this conversation until these pass: {', '.join(settings.checks.values())}"
    except CrewError as error:
        base, settings, said = "", None, f"ralph can go by the todos alone, since there is no gate: {error}"
    mode = Mode("ralph", event.root, _kept(task), rounds=rounds, base=base, gate_wait=gate_wait)
    modes.begin(event.session, mode)
    if settings:
        freeze(modes.folder_of(event.session), settings)
    return notice(said) | event.context(modes.instructions(mode))
