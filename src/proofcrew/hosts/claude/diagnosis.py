"""`crew doctor`'s checks of the install in Claude Code and of the user's agents, and what `--fix` mends."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from proofcrew import atomic
from proofcrew.config.roles import load_roles, own_agents
from proofcrew.hosts import lsp
from proofcrew.hosts.claude import install, modes, registration, repairs
from proofcrew.hosts.claude.activity import activities
from proofcrew.hosts.claude.scope import USER, Scope, read_json
from proofcrew.hosts.diagnosis import Check
from proofcrew.model.errors import CrewError
from proofcrew.model.roles import Role
from proofcrew.model.text import counted


def _scopes(root: Path) -> list[Scope]:
    return [USER] if Scope(root).folder.resolve() == USER.folder.resolve() else [Scope(root), USER]


def _install(scope: Scope) -> Iterator[Check]:
    found = install.propose(scope, {})
    stale = {change.path for change in found.proposal.changes}
    remedy, fixable = f"run `crew refresh{scope.flag}`", scope.root is not None
    if scope.settings_file in stale:
        yield Check("hooks", "error", f"{scope.settings_file} lacks ours, or names another install; {remedy}", fixable)
    else:
        yield Check("hooks", "passed", str(scope.settings_file))
    if others := sorted(path.name for path in stale - {scope.settings_file}):
        yield Check("files", "warning", f"missing or out of date: {', '.join(others)}; {remedy}", fixable)
    else:
        yield Check("files", "passed", "the commands, the prompt and its markers are up to date")
    yield from (Check("install", "warning", notice) for notice in found.notices)


def _installs(root: Path) -> Iterator[Check]:
    installed = False
    for scope in _scopes(root):
        try:
            if install.is_installed(scope):
                installed = True
                yield from _install(scope)
            for path in scope.settings_files if scope.root else ():
                if read_json(path).get("disableAllHooks"):
                    yield Check("hooks", "error", f"{path} sets disableAllHooks, so no mode or guard works; remove it")
        except CrewError as error:
            installed = True
            yield Check("install", "error", str(error))
    if not installed:
        yield Check("hooks", "warning", "crew is not installed in Claude Code; run `crew init`")


def _is_mendable(agent: Role, root: Path) -> bool:
    """Only the project's own files are ever changed."""
    inside = root != Path.home() and Path(agent.source).resolve().is_relative_to(root.resolve())
    return inside and repairs.repaired(agent) is not None


def _agents(root: Path) -> Iterator[Check]:
    roster = load_roles(root)
    agents = own_agents(roster.roles)
    yield Check("agents", "passed", f"{counted(len(agents), 'agent')} of your own")
    yield from (Check("agents", "warning", problem) for problem in [*roster.problems, *roster.shadowed])
    for agent in agents:
        if flaw := repairs.flaw(agent):
            detail = f"Claude Code may leave out {agent.source}, since {flaw}; correct that"
            yield Check("agents", "warning", detail, _is_mendable(agent, root))
        if narrowed := next((tool for tool in agent.tools or () if tool.startswith("Bash(")), None):
            detail = f"in a conversation, `{narrowed}` in the tools of {agent.source} grants all of Bash"
            yield Check("agents", "warning", f"{detail}; narrow it with deny rules in the settings")


def claude_checks(root: Path) -> Iterator[Check]:
    yield from _installs(root)
    yield from _agents(root)
    yield from lsp.checks(root)
    yield from (Check("modes", "warning", one.progress, True) for one in activities(root) if one.kind == "damaged")


def deep_checks(root: Path) -> Iterator[Check]:
    from proofcrew.hosts.claude.rehearsal import rehearse

    registered = []
    with contextlib.suppress(CrewError):  # the plain checks name the file
        registered = [read_json(scope.settings_file).get("hooks") for scope in _scopes(root)]
    hooks = next(filter(registration.is_ours, registered), None)
    if (claude := shutil.which("claude")) is None:
        yield Check("deep", "error", "`claude` is not on PATH; install Claude Code")
    elif hooks is None:
        yield Check("deep", "error", "there are no hooks to try; run `crew init`")
    else:
        for claim, seen in rehearse(claude, hooks).items():
            yield Check("deep", "passed", claim) if seen else Check("deep", "error", f"not seen: {claim}")


def fix(root: Path) -> list[str]:
    """Returns what it changed. The user's global files, and the body of any agent, are never among them."""
    changed: list[str] = []
    for agent in own_agents(load_roles(root).roles):
        if repairs.flaw(agent) and _is_mendable(agent, root):
            atomic.replace(agent.source, (repairs.repaired(agent) or "").encode())
            changed.append(agent.source)
    for activity in activities(root):
        if activity.kind == "damaged":
            modes.end(activity.conversation)
            changed.append(str(modes.folder_of(activity.conversation)))
    with contextlib.suppress(CrewError):  # the checks that follow name the file that cannot be parsed
        if (scope := _scopes(root)[0]).root and install.is_installed(scope):
            proposal = install.propose(scope, {}).proposal
            install.apply(proposal)
            changed += [str(change.path) for change in proposal.changes]
    return changed
