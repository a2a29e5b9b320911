"""What `crew init --host openclaw` puts where, and taking it out again."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.backends.contract import folder
from proofcrew.hosts import ledger
from proofcrew.hosts.edits import Edit, block, whole_file
from proofcrew.hosts.installation import Installation, host_text, not_ours, skill
from proofcrew.hosts.ledger import Change, Proposal, read_exactly
from proofcrew.hosts.openclaw import agents, settings
from proofcrew.hosts.openclaw.settings import Json
from proofcrew.model.errors import CrewError
from proofcrew.model.roles import Role
from proofcrew.model.text import headline

_SKILLS = ("ultrawork", "plan", "start-work")
_PATCH_SECONDS = 300


class _Places(Struct, frozen=True):
    state: Path
    config: Path
    workspaces: Path  # of crew's agents
    ledger: Path


def _places() -> _Places:
    state = folder(os.environ, "OPENCLAW_STATE_DIR", ".openclaw").expanduser().absolute()
    config = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or state / "openclaw.json").expanduser().absolute()
    return _Places(state, config, state / "crew", ledger.ledger_file("openclaw", state))


def _read(places: _Places, text: str | None) -> Json:
    try:
        settings.our_agents(config := settings.parse(text), places.workspaces)
    except ValueError as error:
        raise CrewError(f"{places.config} cannot be parsed ({error}), so nothing was changed; correct it") from None
    return config


def _refuse_unwritable(places: _Places, config: Json) -> None:
    if settings.at(config, "agents", "list") is not None:
        raise CrewError(f"{places.config} has the retired `agents.list`; run `openclaw doctor --fix` first")
    sections = [
        config,
        *(settings.at(config, *keys[:depth]) for keys in (settings.ENTRIES, settings.SERVER) for depth in (1, 2)),
    ]
    if any(settings.at(section, "$include") for section in sections):
        raise CrewError(f"{places.config} may get its agents or servers from `$include`; move those into the file")


def _original(places: _Places) -> str | None:
    entry = ledger.read_ledger(places.ledger).files.get(str(places.config))
    return entry.bare if entry else None


def _config_edit(places: _Places) -> Edit:
    def remove(text: str) -> str:
        return settings.without_crew(text, places.workspaces, settings.parse(_original(places)))

    return Edit(places.config, remove, remove)


def _own_files(places: _Places, roles: list[Role], *, force: bool) -> list[Edit]:
    """A persona is the AGENTS.md of the agent's workspace."""
    rules, tool_names = host_text("openclaw/agent.md"), host_text("openclaw/tools.md")
    files = {
        places.state / "skills" / name / "SKILL.md": f"{skill(f'openclaw/{name}.md')}\n{tool_names}" for name in _SKILLS
    }
    files |= {
        places.workspaces / agents.agent_id(role) / "AGENTS.md": f"{role.prompt.strip()}\n\n{rules}" for role in roles
    }
    retired = [whole_file(path, None) for path in places.workspaces.glob("*/AGENTS.md") if path not in files]
    return [*retired, *(whole_file(path, content, force=force) for path, content in files.items())]


def _directive(roles: list[Role]) -> str:
    def listed(writes: bool) -> str:
        return ", ".join(agents.agent_id(role) for role in roles if role.writes == writes)

    return host_text("openclaw/directive.md").format(readers=listed(False), writers=listed(True))


def _directive_edits(places: _Places, config: Json, directive: str | None) -> list[Edit]:
    """The first is in the lead's workspace. Any other is where an earlier install put it."""
    path = settings.workspace(config, settings.lead(config, places.workspaces), places.state) / "AGENTS.md"
    known = map(Path, ledger.read_ledger(places.ledger).files)
    earlier = [one for one in known if one.name == path.name and one != path and one.parents[1] != places.workspaces]
    return [block(path, directive), *(block(one, None) for one in earlier)]


def _patch(patch: str) -> None:
    """By OpenClaw itself, which validates it, and keeps the channels with the first agent when others arrive."""
    try:
        done = subprocess.run(
            ["openclaw", "config", "patch", "--stdin"],
            input=patch.encode(),
            capture_output=True,
            timeout=_PATCH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CrewError("`openclaw config patch` did not end; see what `openclaw doctor` says") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-500:]
        raise CrewError(f"OpenClaw refused the change, so nothing was changed: {headline(said, 500)}; put that right")


def _apply(places: _Places, before: str | None, patch: str, proposal: Proposal) -> None:
    if read_exactly(places.config) != before:
        raise CrewError(f"{places.config} changed just now, so crew changed nothing; try again")
    files = replace(proposal, changes=[change for change in proposal.changes if change.path != places.config])
    try:
        if patch:
            _patch(patch)
        ledger.apply(ledger.adopt(files, _config_edit(places), before))
    except BaseException:
        if read_exactly(places.config) != before:
            ledger.write(places.config, before)
        raise


def propose(*, force: bool) -> Installation:
    if shutil.which("openclaw") is None:
        raise CrewError("OpenClaw is not installed; run `npm install -g openclaw`")
    places, roles = _places(), agents.roles()
    config = _read(places, before := read_exactly(places.config))
    _refuse_unwritable(places, config)
    entries, marks = agents.entries(roles, places.workspaces), ledger.read_ledger(places.ledger).marks
    values, kept = settings.wanted(config, entries, places.workspaces, marks, force=force)
    files, directives = _own_files(places, roles, force=force), _directive_edits(places, config, _directive(roles))
    proposal = ledger.propose_install(places.ledger, [*files, *directives], {})
    marks = {name: settings.mark(entry) for name, entry in entries.items()}
    proposal = replace(proposal, ledger=replace(proposal.ledger, marks=marks))
    if patch := settings.as_patch(config, values):
        proposal = replace(proposal, changes=[Change(places.config, before, patch), *proposal.changes])
    theirs = [*kept, *([] if force else not_ours(files))]
    notices = [f"{name} differs from crew's, and is kept; --force replaces it" for name in theirs]
    if patch and re.search(r"(^|\s)/[/*]", before or ""):
        notices.append(f"OpenClaw drops the comments of {places.config} as it writes; uninstalling brings them back")
    if len(settings.at(config, *settings.ENTRIES) or ()) < 2:
        lead = settings.lead(config, places.workspaces)
        notices.append(f"with several agents, commands such as `openclaw skills` will need `--agent {lead}`")
    if not directives[0].path.exists():
        notices.append(f"OpenClaw has not written {directives[0].path} yet, and will not add its template to crew's")
    first_step = "In OpenClaw, try `/ultrawork fix the failing test in /path/to/project`."
    return Installation(proposal, notices, first_step, functools.partial(_apply, places, before, patch))


def _backups(places: _Places, restored: str | None) -> list[Change]:
    """OpenClaw takes a file that has halved in size for damaged, and puts a backup in its place.

    That would bring crew back, or undo the user's later edits, so the backups become the restored file. If that is
    not the original, which alone has the comments, the original is kept beside it.
    """

    def change(ending: str, text: str | None) -> Change:
        path = places.config.with_name(places.config.name + ending)
        return Change(path, read_exactly(path), text)

    changes = [one for one in (change(".bak", restored), change(".last-good", restored)) if one.before is not None]
    if (original := _original(places)) not in (None, restored):
        changes.append(change(".before-crew", original))
    return [one for one in changes if one.before != one.after]


def propose_removal() -> Proposal:
    places = _places()
    config = _read(places, read_exactly(places.config))
    files = [*_own_files(places, [], force=False), *_directive_edits(places, config, None)]
    proposal = ledger.propose_removal(places.ledger, [_config_edit(places), *files])
    backups = [
        one for change in proposal.changes if change.path == places.config for one in _backups(places, change.after)
    ]
    return replace(proposal, changes=[*backups, *proposal.changes])
