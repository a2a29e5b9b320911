"""Finding the roles: ours, then the user's, then the project's. A later file of the same name wins."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.config.files import DATA, user_folder
from proofcrew.config.role_files import read_role
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.roles import Role, find_role


class Roster(Struct, frozen=True):
    roles: dict[str, Role]
    problems: list[str]  # one line for each file that did not load, or that another displaced
    shadowed: list[str] = []  # one line for each of the user's files that a nearer one stands in for


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _files(folder: Path) -> Iterator[Path]:
    seen: set[str] = set()
    for top, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(top)) in seen:  # a link back up the tree
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield from (Path(top, name) for name in sorted(names) if name.lower().endswith(".md") and name[0] != ".")


def _read_folder(folder: Path, problems: list[str]) -> dict[str, Role]:
    found: dict[str, Role] = {}
    for path in _files(folder):
        try:
            role = read_role(path, for_claude=folder.name == "agents")
        except CrewError as error:
            problems.append(str(error))
            continue
        if (first := found.setdefault(role.name.lower(), role)) is not role:
            problems.append(f"{path} is not used: {first.source} is also named {role.name!r}; rename one")
    return found


def load_roles(root: Path | None) -> Roster:
    problems: list[str] = []
    shadowed: list[str] = []
    roles = {name: replace(role, source="") for name, role in _read_folder(DATA / "roles", problems).items()}
    folders = [claude_folder() / "agents", user_folder() / "roles"]
    for folder in folders + ([root / ".claude/agents", root / ".crew/roles"] if root else []):
        for name, role in _read_folder(folder, problems).items():
            if earlier := roles.get(name):  # it takes over the part, with the part's other names and strength
                if earlier.source not in ("", role.source):
                    shadowed.append(f"{role.source} takes the place of {earlier.source}; rename one to have both")
                category = earlier.category if role.category == "standard" else role.category
                role = replace(role, name=earlier.name, aliases=[*role.aliases, *earlier.aliases], category=category)
            roles[name] = role
    return Roster({role.name: role for role in roles.values()}, problems, shadowed)


def own_agents(roles: Mapping[str, Role]) -> list[Role]:
    """Those that Claude Code knows as subagents too."""
    folders = ("/.claude/agents/", f"{claude_folder()}/agents/")
    return [role for role in roles.values() if any(folder in role.source for folder in folders)]


def require_role(roles: Mapping[str, Role], name: str) -> Role:
    if role := find_role(roles, name):
        return role
    raise unknown("role", name, [known for role in roles.values() for known in (role.name, *role.aliases)])
