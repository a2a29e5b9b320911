"""`crew worker`."""

import click

from proofcrew.cli.output import say
from proofcrew.config.settings import project_settings
from proofcrew.engines.start import refuse_nesting
from proofcrew.git.repo import find_repo
from proofcrew.model import extras


@click.command()
@click.option("--jobs", type=int, metavar="N", help="Agents at once, and as many gates.")
def worker(jobs: int | None) -> None:
    """Take steps of this repository's Temporal runs, with the CLIs and logins of this machine, until stopped."""
    refuse_nesting()
    extras.require("temporal")
    from proofcrew.engines.temporal.worker import serve

    repo = find_repo()
    serve(repo, project_settings(repo.root, {"jobs": jobs}), say)
