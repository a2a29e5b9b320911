"""`crew release`."""

from typing import get_args

import click

from proofcrew.cli.evidence import in_terminal
from proofcrew.cli.output import at_terminal, json_option, print_json, say, styled, table
from proofcrew.engines.shipping import release as releasing
from proofcrew.engines.shipping.release import Release
from proofcrew.engines.shipping.versions import Part
from proofcrew.git.repo import find_repo


def _outline(planned: Release) -> str:
    draft = planned.draft
    rows = [
        ["version", f"{draft.old} to {draft.version}, tagged {draft.tag}"],
        ["changes", ", ".join(draft.files)],
        ["build", draft.build or "nothing"],
        ["publish", "done already" if planned.published else planned.publish or "nothing; see `publish` in [release]"],
        [
            "push",
            f"{draft.branch} and the tag to {planned.remote}" if planned.remote else "nothing: there is no remote",
        ],
    ]
    return "\n".join([*table(rows), "", styled(draft.notes)])


def _standing(result: Release) -> tuple[str, str, int]:
    """The status, a line for people, and the exit code."""
    again = f"`crew release {result.draft.part}`"
    if result.problem:
        gone = " and ".join(word for word in ("published", "pushed") if getattr(result, word))
        gone = gone or ("tagged only here" if result.tagged else "")
        left = f"{result.draft.tag} is {gone}; {again} finishes it" if gone else "nothing was changed"
        return "failed", f"{result.problem}\n{left}", 1
    if (result.remote and not result.pushed) or (result.publish and not result.published):
        return "waiting", f"{result.draft.tag} is tagged only here; {again} with --yes pushes and publishes it", 3
    return "released", f"{result.draft.tag} at {result.commit[:10]}", 0


def _document(status: str, result: Release) -> dict[str, object]:
    draft = result.draft
    facts = {"previous": draft.old, "version": draft.version, "tag": draft.tag, "files": list(draft.files)}
    progress = {"commit": result.commit or None, "published": result.published, "pushed": result.pushed}
    steps = {"build": draft.build, "publish": result.publish, "notes": draft.notes, "evidence": result.evidence}
    return {"status": status, "reason": result.problem or None, **facts, **progress, **steps}


@click.command()
@click.argument("part", type=click.Choice(get_args(Part), case_sensitive=False))
@click.option("--dry-run", is_flag=True, help="Show what would happen, and stop.")
@click.option("--yes", "-y", is_flag=True, help="Push and publish without asking.")
@json_option
def release(part: Part, dry_run: bool, yes: bool, as_json: bool) -> int:
    """Bump the version, write the changelog, check, build and tag; then, once you confirm, publish and push."""
    repo = find_repo()
    if dry_run:
        planned, _ = releasing.plan(repo, part)
        print_json(_document("planned", planned)) if as_json else click.echo(_outline(planned))
        return 0

    def confirm(checked: Release) -> bool:
        click.echo(f"{_outline(checked)}\n", err=True)
        return yes or (at_terminal() and click.confirm("Push and publish it?", err=True))

    result = releasing.release(repo, part, say, confirm)
    status, line, code = _standing(result)
    if as_json:
        print_json(_document(status, result))
        return code
    if result.evidence and result.evidence.verdict != "passed":
        click.echo("\n".join(in_terminal(result.evidence)))
    click.echo(f"{styled(status, status, bold=True)}  {styled(line)}")
    return code
