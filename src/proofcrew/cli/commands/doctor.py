"""`crew doctor`."""

import click

from proofcrew.cli.output import json_option, print_json, say, table
from proofcrew.git.repo import project_root
from proofcrew.hosts.claude import diagnosis
from proofcrew.hosts.diagnosis import machine_checks


@click.command()
@click.option("--fix", is_flag=True, help="Mend the project's own files; never global settings or an agent's body.")
@click.option("--deep", is_flag=True, help="Prove that the hooks fire in your Claude Code, with a scripted model.")
@json_option
def doctor(fix: bool, deep: bool, as_json: bool) -> int:
    """Check the CLIs, logins, git, sandbox, hooks and agent files. It spends no tokens, and exits 1 on an error."""
    root = project_root()
    fixed = diagnosis.fix(root) if fix else []
    for path in fixed:
        say(f"mended {path}")
    checks = [*machine_checks(root), *diagnosis.claude_checks(root), *(diagnosis.deep_checks(root) if deep else ())]
    healthy = all(check.status != "error" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks, "fixed": fixed})
    else:
        click.echo("\n".join(table([[check.status, check.name, check.detail] for check in checks])))
        if any(check.fixable for check in checks):
            say("\n`crew doctor --fix` can mend some of this.")
    return int(not healthy)
