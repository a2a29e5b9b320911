"""After a subagent is called: the log of delegations, and the next step of a saved chain."""

import time
from datetime import date, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from proofcrew.hosts.claude import chain_progress
from proofcrew.hosts.claude.chain_progress import Progress
from proofcrew.hosts.claude.wire import Answer, Event, claude_state
from proofcrew.model.text import headline
from proofcrew.places import folder_key


class Delegation(Struct, frozen=True):
    at: float
    conversation: str
    agent: str
    model: str
    description: str


def _log_folder(root: Path) -> Path:
    return Path(claude_state("logs", folder_key(str(root))))


def read_log(root: Path, limit: int) -> list[Delegation]:
    """The latest, oldest first."""
    found: list[Delegation] = []
    for file in sorted(_log_folder(root).glob("*.jsonl"), reverse=True):
        found[:0] = filter(None, map(_entry, file.read_bytes().splitlines()))
        if len(found) >= limit:
            break
    return found[-limit:]


def _entry(line: bytes) -> Delegation | None:
    try:
        return msgspec.json.decode(line, type=Delegation)
    except (msgspec.DecodeError, UnicodeDecodeError):  # a line that a full disk cut short
        return None


def clean_log(root: Path, days: int) -> int:
    """Keeps that many days, today included, and returns how many days' files went."""
    last_to_go = (date.today() - timedelta(days)).isoformat()
    old = [file for file in _log_folder(root).glob("*.jsonl") if file.stem <= last_to_go]
    for file in old:
        file.unlink()
    return len(old)


def after_delegation(event: Event) -> Answer:
    def line(*keys: str) -> str:
        return headline(event.text(*keys).encode(errors="replace").decode())

    agent = line("tool_input", "subagent_type") or "general-purpose"
    model = line("tool_response", "resolvedModel") or line("tool_input", "model")
    entry = Delegation(time.time(), event.session, agent, model, line("tool_input", "description"))
    folder = _log_folder(Path(event.root))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{date.today().isoformat()}.jsonl").open("ab") as log:
        log.write(msgspec.json.encode(entry) + b"\n")
    return {} if event.in_subagent or not event.session else _next_in_chain(event, agent)


def _chain_from(root: Path, agent: str) -> Progress | None:
    if not (root / ".crew/recipes").is_dir():
        return None
    from proofcrew.config.chains import saved
    from proofcrew.config.roles import load_roles

    chains = saved(root, load_roles(root).roles).items()
    started = ((name, agents) for name, agents in chains if agents[1:] and agents[0].lower() == agent.lower())
    return next((Progress(name, str(root), agents, 1) for name, agents in started), None)


def _next_in_chain(event: Event, agent: str) -> Answer:
    progress = chain_progress.load(event.session)
    if progress is None:
        progress = _chain_from(Path(event.root), agent)
    elif progress.agents[progress.done].lower() in (agent.lower(), event.text("tool_input", "description").lower()):
        progress = replace(progress, done=progress.done + 1)
    else:
        return {}
    if progress is None:
        return {}
    if progress.done == len(progress.agents):
        chain_progress.end(event.session)
        return event.context(f"crew: {agent} is the last of the chain {progress.chain}.")
    event.remember(chain_progress.MEMO, msgspec.json.encode(progress).decode())
    following = progress.agents[progress.done]
    return event.context(
        f"crew: {progress}. Once {agent} has finished, call {following} with its result. If there is no such subagent,"
        f' call a general-purpose one with the description "{following}" and what `crew roles {following}` prints.'
    )
