"""Where an install lives, for one project or for the user, and the settings that hold there."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from proofcrew.config.files import validate
from proofcrew.config.roles import claude_folder
from proofcrew.config.settings import PROJECT_FILE, load_settings, read_layer
from proofcrew.hosts import json_text
from proofcrew.hosts.ledger import Ledger, ledger_file, read_exactly, read_ledger
from proofcrew.model.errors import CrewError
from proofcrew.model.host_settings import ClaudeSettings, GuardSettings
from proofcrew.places import user_settings_file


class Scope(Struct, frozen=True):
    root: Path | None  # None for the user's

    @property
    def folder(self) -> Path:
        return self.root / ".claude" if self.root else claude_folder()

    @property
    def settings_file(self) -> Path:
        """The one that gets our hooks. A project's `settings.json` is the team's, so it is not that."""
        return self.folder / ("settings.local.json" if self.root else "settings.json")

    @property
    def settings_files(self) -> list[Path]:
        """All that apply here, the weakest first."""
        return [USER.settings_file, *([self.folder / "settings.json", self.settings_file] if self.root else [])]

    @property
    def memory_files(self) -> list[Path]:
        return [*([self.root / "CLAUDE.md"] if self.root else []), self.folder / "CLAUDE.md"]

    @property
    def ledger_file(self) -> Path:
        return ledger_file("claude", self.folder)

    @property
    def ledger(self) -> Ledger:
        return read_ledger(self.ledger_file)

    @property
    def flag(self) -> str:
        return "" if self.root else " --user"


USER = Scope(None)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json_text.load((read_exactly(path) or "").removeprefix("\ufeff"))
    except ValueError as error:
        raise CrewError(f"{path} cannot be parsed ({error}); correct it") from None


def claude_settings(scope: Scope, choices: dict[str, str]) -> ClaudeSettings:
    """`[claude]`, under the flags that `crew init` and `crew switch` were given."""
    project = read_layer(scope.root / PROJECT_FILE) if scope.root else {}
    settings = msgspec.to_builtins(load_settings({"claude": project.get("claude", {})}).claude)
    return msgspec.convert(settings | (USER.ledger.choices if scope.root else {}) | choices, ClaudeSettings)


class HookSettings(Struct, frozen=True):
    claude: ClaudeSettings
    guard: GuardSettings
    problems: list[str]


def hook_settings(root: Path) -> HookSettings:
    """A mistake in a file leaves the defaults in force, since a hook has nobody to refuse."""
    claude, guard, problems = ClaudeSettings(), GuardSettings(), list[str]()
    try:
        # Not from `CREW_GUARD_*` either: a project's Claude Code settings can set variables.
        guard = validate(read_layer(Path(user_settings_file())).get("guard", {}), GuardSettings, "[guard]")
        claude = claude_settings(Scope(root), Scope(root).ledger.choices)
    except CrewError as error:
        problems.append(f"{error} (until then the hooks use their defaults)")
    return HookSettings(claude, guard, problems)
