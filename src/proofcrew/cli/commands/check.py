"""`crew check`."""

from typing import Any

import click

from proofcrew.cli.options import approve_option, as_settings, gate_options
from proofcrew.cli.output import json_option, say
from proofcrew.cli.summary import present
from proofcrew.engines import checking
from proofcrew.engines.project import fork_point
from proofcrew.git.commits import commit_uncommitted
from proofcrew.git.repo import find_repo
from proofcrew.hosts.claude.own_files import with_own_files
from proofcrew.model.markdown import as_markdown


@click.command()
@click.option("--base", metavar="REV", help="What to compare with. Default: where the branch left the main line.")
@click.option("--probe", is_flag=True, help="Also find changed lines that no test guards.")
@click.option("--committed", is_flag=True, help="Leave out uncommitted work.")
@gate_options
@approve_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request or a job summary.")
@json_option
def check(
    base: str | None,
    probe: bool,
    committed: bool,
    approved: tuple[str, ...],
    markdown: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Put the current branch through the gate, whoever wrote it. The settings are those of the base."""
    repo = find_repo()
    start, head = fork_point(repo, base), repo.head()
    settings = checking.settings_of(repo, start, as_settings(flags))
    commit = head if committed else commit_uncommitted(repo, head)
    settings = settings if committed else with_own_files(settings, repo, start)
    what = head[:10] + (" with your uncommitted work" if commit != head else "")
    say(f"checking {what} against {start[:10]}: {', '.join(settings.checks.values())}")
    if commit == start:
        say("that is the base itself, so only the checks apply; --base REV compares with something older", "warning")
    evidence = checking.judge(repo, settings, checking.claim_for(repo, settings, start, commit, list(approved), probe))
    result = checking.verdict(evidence, repo.branch())
    if markdown and not as_json:
        click.echo("\n".join([f"### crew check: {result.status}", "", *as_markdown(evidence)]))
    else:
        present(result, as_json)
    if result.status == "waiting":
        say(f"\nIf it is meant, add: {' '.join(f'--approve {finding.fingerprint}' for finding in evidence.at('ask'))}")
    return result.exit_code
