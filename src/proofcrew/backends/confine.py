"""The environment and the sandbox that an agent runs in."""

from pathlib import Path

from msgspec.structs import replace

from proofcrew.backends.registry import Entry
from proofcrew.model.agents import Call
from proofcrew.process.spawn import Site


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix:
        with path.open("x") as file:
            file.write("{}\n" if path.suffix == ".json" else "")
    else:
        path.mkdir()


def confined(site: Site, call: Call, entry: Entry) -> Site:
    """Raises OSError if the CLI's own folders cannot be made."""
    marks = {
        "CREW_RUN": call.run or "ask",
        "CREW_ROLE": call.role.name,
        "CREW_TASK": call.task,
        "CREW_ATTEMPT": str(call.attempt),
    }
    env = site.env | entry.own.env | marks
    if site.sandbox is None:
        return replace(site, env=env)
    state = entry.module.state(env)
    writable = [*state.writable, *(Path(name).expanduser() for name in entry.own.state)]
    for path in writable:
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True, mode=0o700)
    for path in state.sealed:
        try:
            _create(path)
        except FileExistsError:
            continue
    read_only = [*state.sealed, *state.sealed_if_present, *([] if call.role.writes else [site.path])]
    sandbox = site.sandbox.with_access("write", writable).with_access("read", read_only)
    return replace(site, env=env, sandbox=sandbox)
