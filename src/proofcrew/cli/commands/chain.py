"""`crew chain`."""

import click

from proofcrew.cli.output import json_option, print_json, styled, table
from proofcrew.config import chains
from proofcrew.config.roles import load_roles
from proofcrew.git.repo import project_root


@click.command()
@click.argument("names", metavar="[ROLE]...", nargs=-1)
@click.option("--name", metavar="NAME", help="What to call it. Default: its first role and `-chain`.")
@click.option("--remove", metavar="NAME", help="Delete a saved chain.")
@json_option
def chain(names: tuple[str, ...], name: str | None, remove: str | None, as_json: bool) -> None:
    """Save roles, in order, as a recipe. With none, list the saved chains and suggest some from your own agents."""
    root = project_root()
    roles = load_roles(root).roles
    said = ""
    if remove:
        chains.remove(root, remove, roles)
        said = f"removed {remove}"
    elif names:
        said = f'saved; use it with `crew run --recipe {chains.save(root, name, names, roles)} "..."`'
    saved = chains.saved(root, roles)
    suggested = [one for one in chains.suggest(roles) if one not in saved.values()]
    if as_json:
        return print_json({"chains": saved, "suggested": suggested})
    lines = table([[title, " -> ".join(members)] for title, members in saved.items()])
    lines += [styled(f"suggested: crew chain {' '.join(members)}") for members in suggested]
    return click.echo(
        styled(said) if said else "\n".join(lines) or "no chain is saved; try `crew chain explore executor reviewer`"
    )
