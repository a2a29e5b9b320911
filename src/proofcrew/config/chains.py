"""Chains: project recipes that are nothing but a list of roles."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import tomlkit

from proofcrew.config.recipes import PROJECT_FOLDER, read_recipe, recipe_files
from proofcrew.config.roles import require_role
from proofcrew.config.trades import trade_of
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.roles import Role


def saved(root: Path, roles: Mapping[str, Role]) -> dict[str, list[str]]:
    chains: dict[str, list[str]] = {}
    for name, path in recipe_files(root).items():
        with contextlib.suppress(CrewError):  # `crew recipes` names the broken ones
            stages = read_recipe(path, roles).stages if path.is_relative_to(root / PROJECT_FOLDER) else []
            if stages and all(stage.kind == "role" for stage in stages):
                chains[name] = [stage.role for stage in stages]
    return chains


def save(root: Path, name: str | None, members: Iterable[str], roles: Mapping[str, Role]) -> str:
    names = [require_role(roles, member).name for member in members]
    name = (name or re.sub(r"\W+", "-", f"{names[0]} chain")).lower()
    if not re.fullmatch(r"\w[\w-]{0,60}", name):
        raise CrewError(f"{name!r} cannot name a recipe; use letters, digits and '-'")
    if name in recipe_files(root) and saved(root, roles).get(name) != names:
        raise CrewError(f"there is a recipe {name!r} already; choose another with --name, or --remove it")
    path = root / PROJECT_FOLDER / f"{name}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    recipe = {"description": " then ".join(names), "stages": [{"role": role} for role in names]}
    path.write_text(tomlkit.dumps(recipe), encoding="utf-8")  # pyright: ignore[reportUnknownMemberType]
    return name


def remove(root: Path, name: str, roles: Mapping[str, Role]) -> None:
    if name.lower() not in (chains := saved(root, roles)):
        raise unknown("chain", name, chains)
    recipe_files(root)[name.lower()].unlink()


def suggest(roles: Mapping[str, Role]) -> list[list[str]]:
    """For each of the user's agents that builds: design, that agent, test, review, docs, as far as they have them."""
    by_trade: dict[str, list[str]] = {}
    for role in (role for role in roles.values() if role.source):
        by_trade.setdefault(trade_of(role), []).append(role.name)
    design, *after = (by_trade.get(trade, [])[:1] for trade in ("design", "test", "review", "docs"))
    chains = [
        [*design, builder, *(name for names in after for name in names)]
        for builder in by_trade.get("build", ["executor"])
    ]
    return [chain for chain in chains if len(chain) > 1][:5]
