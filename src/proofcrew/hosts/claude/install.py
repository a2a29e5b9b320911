"""What `crew init` puts where, and taking it out again."""

import os
import shutil
from pathlib import Path

from msgspec import Struct

from proofcrew.config.files import DATA, read_text
from proofcrew.config.roles import load_roles, own_agents
from proofcrew.config.settings import PROJECT_FILE
from proofcrew.git.repo import Repo, repo_if_any
from proofcrew.hosts import ledger, lsp
from proofcrew.hosts.claude import omc, orchestrator, registration
from proofcrew.hosts.claude.preferences import CACHE
from proofcrew.hosts.claude.scope import USER, Scope, claude_settings, read_json
from proofcrew.hosts.claude.wire import claude_state
from proofcrew.hosts.edits import Edit, block, whole_file
from proofcrew.hosts.ledger import Proposal, read_exactly
from proofcrew.hosts.settings_template import template
from proofcrew.model.errors import CrewError
from proofcrew.model.host_settings import ClaudeSettings
from proofcrew.places import user_settings_file

PLUGIN = DATA / "claude/plugin"
_DISPATCHER = "crew"  # `/crew SUBCOMMAND`; the other commands are `/crew:NAME`


class Install(Struct, frozen=True):
    proposal: Proposal
    settings: ClaudeSettings
    agents: int
    maturity: str
    beside_omc: bool
    agent_problems: list[str]
    notices: list[str]


def is_installed(scope: Scope) -> bool:
    return (scope.folder / "commands/crew/run.md").exists() or bool(scope.ledger.files) or _has_hooks(scope)


def _has_hooks(scope: Scope) -> bool:
    return registration.is_ours(read_json(scope.settings_file).get("hooks"))


def scope_at(root: Path, *, user: bool) -> Scope:
    if not user and Scope(root).folder.resolve() == USER.folder.resolve():
        raise CrewError("this is your home folder; go to a project, or pass --user for all of them")
    return USER if user else Scope(root)


def _commands(scope: Scope) -> list[Edit]:
    """Copied, since Claude Code loads a project's plugin only after `claude plugin install` and a trust dialog."""
    folder = scope.folder / "commands"
    ours = {
        folder / ("" if file.stem == _DISPATCHER else "crew") / file.name: read_text(file)
        for file in sorted((PLUGIN / "commands").glob("*.md"))
    }
    retired = dict.fromkeys(folder.glob("crew/*.md"))
    return [whole_file(path, content) for path, content in (retired | ours).items()]


def _settings_template(scope: Scope, *, wanted: bool) -> Edit:
    """It is written once. After that only `crew uninstall` touches it, and only if the user has not."""
    path = scope.root / PROJECT_FILE if scope.root else Path(user_settings_file())
    file = whole_file(path, template(for_user=not scope.root), "# {}")
    return Edit(path, lambda text: text or (file.add(text) if wanted else ""), file.remove)


def _exclusion(repo: Repo | None) -> list[Edit]:
    """Keeps the file with this machine's paths out of commits, without touching the team's .gitignore."""
    return [block(repo.common / "info/exclude", "/.claude/settings.local.json", "# {}")] if repo else []


def _memory_files(scope: Scope) -> list[Path]:
    """Ours goes in the first. That is the one that has it already, or else one that exists."""
    distinct = {path.resolve(): path for path in reversed(scope.memory_files)}.values()
    return sorted(
        distinct,
        key=lambda path: ("crew:start" not in (read_exactly(path) or ""), not path.exists(), len(path.parts)),
    )


def _users_words(path: Path) -> str:
    try:
        return block(path, None).remove((read_exactly(path) or "").removeprefix("\ufeff"))
    except ValueError as error:
        raise CrewError(f"{path} cannot be parsed ({error}), so nothing was changed; correct it") from None


def _prompt_edits(scope: Scope, prompt: str, *, inline: bool) -> list[Edit]:
    memory, *others = _memory_files(scope)
    own_file = scope.folder / "crew.md"
    # An import is relative to the file that a link leads to.
    relative = os.path.relpath(own_file.parent.resolve() / own_file.name, memory.resolve().parent)
    leaves_project = scope.root is not None and not memory.resolve().is_relative_to(scope.root.resolve())
    inline = inline or leaves_project or " " in relative
    lines = [prompt if inline else f"@{relative}"]
    # Claude Code reads AGENTS.md only where there is no CLAUDE.md, so ours must not hide it.
    if scope.root and (scope.root / "AGENTS.md").exists() and not any(map(_users_words, scope.memory_files)):
        lines.insert(0, f"@{os.path.relpath(scope.root / 'AGENTS.md', memory.parent)}")
    return [
        whole_file(own_file, None if inline else prompt),
        block(memory, "\n".join(lines)),
        *(block(other, None) for other in others),
    ]


def _is_tracked(repo: Repo | None, path: Path) -> bool:
    return bool(repo and any(repo.ask("ls-files", "--", str(name)) for name in (path, path.resolve())))


def _has_own_status_line(scope: Scope) -> bool:
    lines = [read_json(path).get("statusLine") for path in scope.settings_files]
    return any(line and not registration.is_ours(line) for line in lines)


def _taken_over(files: list[Edit]) -> list[str]:
    theirs = (file.path for file in files if file.remove(read_exactly(file.path) or ""))
    return [f"{path} is not as crew wrote it, so it is left alone; delete it to get crew's" for path in theirs]


def propose(scope: Scope, flags: dict[str, str], *, config: bool = False) -> Install:
    choices = scope.ledger.choices | flags
    settings = claude_settings(scope, choices)
    repo = repo_if_any(scope.root) if scope.root else None
    roster, beside_omc = load_roles(scope.root), omc.is_active(scope)
    agents = own_agents(roster.roles)
    memory = "\n".join(map(_users_words, {*scope.memory_files, *USER.memory_files}))
    level = orchestrator.maturity(memory, agents) if settings.maturity == "auto" else settings.maturity
    with_rules = not (scope.root and _has_hooks(USER))
    prompt = orchestrator.prompt(agents, settings, level, beside_omc=beside_omc, with_rules=with_rules)
    prompt_file, *memories = _prompt_edits(scope, prompt, inline=settings.output == "inline")
    files, settings_template = [prompt_file, *_commands(scope)], _settings_template(scope, wanted=config)
    line = "off" if _has_own_status_line(scope) else settings.status_line
    portable = _is_tracked(repo, scope.settings_file)
    hooks = registration.settings_edit(scope.settings_file, line, portable=portable)

    notices = _taken_over([*files, settings_template] if config else files)
    if portable:
        notices.append(f"{scope.settings_file} is committed, so it calls the slower `crew hook`; stop tracking it")
    if beside_omc and settings.mode == "standalone":
        notices.append(f"{omc.NAME} is active and answers to the same prefixes; consider `crew switch integrated`")
    edits = [*_exclusion(repo), hooks, *memories, settings_template, *files]
    proposal = ledger.propose_install(scope.ledger_file, edits, choices)
    return Install(proposal, settings, len(agents), level, beside_omc, roster.problems, notices)


def propose_removal(scope: Scope) -> Proposal:
    edits = [
        registration.settings_edit(scope.settings_file, "off", portable=False),
        *_exclusion(repo_if_any(scope.root) if scope.root else None),
        whole_file(scope.folder / "crew.md", None),
        *(block(path, None) for path in _memory_files(scope)),
        *_commands(scope),
        _settings_template(scope, wanted=False),
    ]
    return lsp.with_removal(ledger.propose_removal(scope.ledger_file, edits), scope.folder)


def apply(proposal: Proposal) -> None:
    """With the last install goes all that the hooks kept."""
    others = [file for file in proposal.file.parent.glob("claude-*.json") if file != proposal.file]
    stays = others or proposal.ledger.files or proposal.ledger.choices
    if os.path.exists(stale := claude_state(CACHE) if stays else claude_state()):
        shutil.rmtree(stale)
    ledger.apply(proposal)
