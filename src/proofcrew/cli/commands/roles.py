"""`crew roles`."""

from pathlib import Path

import click
import msgspec

from proofcrew.backends import registry
from proofcrew.cli.output import json_option, print_json, say, styled, table
from proofcrew.config.roles import load_roles, require_role
from proofcrew.config.routing import Router
from proofcrew.config.settings import project_settings
from proofcrew.engines.consent import with_consent
from proofcrew.git.repo import repo_if_any
from proofcrew.model.text import headline


@click.command()
@click.argument("name", required=False)
@json_option
def roles(name: str | None, as_json: bool) -> None:
    """List the roles and who would play each, or show one with its prompt."""
    repo = repo_if_any()
    root = repo.root if repo else Path.cwd()
    roster, settings = load_roles(root), with_consent(project_settings(root), repo)
    for problem in roster.problems:
        say(problem, "warning")
    cast = Router(settings, registry.offers(settings)).cast(roster.roles)
    documents = [
        msgspec.structs.asdict(role) | msgspec.structs.asdict(cast[role.name])
        for role in ([require_role(roster.roles, name)] if name else roster.roles.values())
    ]
    if as_json:
        return print_json(documents[0] if name else {"roles": documents, "problems": roster.problems})
    for one in documents:
        one["may"] = "write" if one["writes"] else "read"
        one["played by"] = ", then ".join(map(str, one["routes"])) or "(nobody)"
    if not name:
        rows = [
            [one["name"], one["may"], one["category"], one["played by"], headline(one["description"])]
            for one in documents
        ]
        return click.echo("\n".join(table([["ROLE", "MAY", "CATEGORY", "PLAYED BY", "FOR"], *rows])))
    role = documents[0] | {
        key: ", ".join(map(str, documents[0][key] or [])) for key in ("aliases", "tools", "stronger")
    }
    keys = ("name", "aliases", "description", "may", "tools", "category", "played by", "stronger", "source")
    return click.echo("\n".join([*table([[key, role[key]] for key in keys if role[key]]), "", styled(role["prompt"])]))
