"""`crew recipes`."""

import click
import msgspec

from proofcrew.cli.output import json_option, print_json, say, styled, table
from proofcrew.config.recipes import all_recipes, load_recipe
from proofcrew.config.roles import load_roles
from proofcrew.git.repo import project_root
from proofcrew.model.recipes import Recipe


def _show(recipe: Recipe) -> str:
    rows = [[stage.name, stage.command or ", ".join(stage.roles)] for stage in recipe.stages]
    aliases = f" (also {', '.join(recipe.aliases)})" if recipe.aliases else ""
    return "\n".join([styled(f"{recipe.name}{aliases}: {recipe.description}"), *table(rows, "  ")])


@click.command()
@click.argument("name", required=False)
@json_option
def recipes(name: str | None, as_json: bool) -> None:
    """List the recipes, or show one with the roles of each stage. Your own go in .crew/recipes/."""
    root = project_root()
    roles = load_roles(root).roles
    if name:
        recipe = load_recipe(root, name, roles)
        return print_json(msgspec.structs.asdict(recipe)) if as_json else click.echo(_show(recipe))
    found, problems = all_recipes(root, roles)
    for problem in problems:
        say(problem, "warning")
    if as_json:
        return print_json({"recipes": [msgspec.structs.asdict(recipe) for recipe in found]})
    rows = [[recipe.name, recipe.description, ", ".join(stage.name for stage in recipe.stages)] for recipe in found]
    return click.echo("\n".join(table([["RECIPE", "FOR", "STAGES"], *rows])))
