"""`crew worktree` and `crew gc`."""

import click
from msgspec.structs import asdict

from proofcrew.cli.output import at_terminal, json_option, print_json, say, table
from proofcrew.engines import housekeeping
from proofcrew.engines.housekeeping import Item
from proofcrew.git import pool
from proofcrew.git.repo import find_repo
from proofcrew.model.errors import CrewError
from proofcrew.model.text import counted

_dry_run = click.option("--dry-run", is_flag=True, help="Only report.")


def _amount(size: int) -> str:
    scale, unit = next(
        (scale, unit) for scale, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if max(size, 1e3) >= scale
    )
    return f"{size / scale:.1f} {unit}"


def _present(items: list[Item], dry_run: bool, as_json: bool) -> None:
    freed, kept = (sum(item.bytes for item in items if bool(item.kept) == stays) for stays in (False, True))
    if as_json:
        return print_json({"items": items, "freed_bytes": freed, "kept_bytes": kept, "dry_run": dry_run})
    gone = "can go" if dry_run else "removed"
    rows = [[item.kind, item.name, _amount(item.bytes), f"kept: {item.kept}" if item.kept else gone] for item in items]
    total = f"{_amount(freed)} {'can be freed' if dry_run else 'freed'}, {_amount(kept)} kept"
    return click.echo("\n".join([*table(rows), total]))


@click.group()
def worktree() -> None:
    """The pooled worktrees in which agents and checks run. Removing one never loses work."""


def _show(name: str | None, as_json: bool, *, sizes: bool) -> None:
    repo = find_repo()
    slots = [housekeeping.find_slot(repo, name)] if name else pool.slots(repo)
    measured = {slot: housekeeping.worktree_size(repo, slot) for slot in slots if sizes}
    if as_json:
        return print_json({"worktrees": [asdict(s) | ({"bytes": measured[s]} if sizes else {}) for s in slots]})
    rows = [[s.name, s.state, s.run, *([_amount(measured[s])] if sizes else []), s.path] for s in slots]
    heading = ["NAME", "STATE", "RUN", *(["SIZE"] if sizes else []), "PATH"]
    return click.echo("\n".join(table([heading, *rows])) if rows else "there is no worktree; runs make them as needed")


@worktree.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List them, and say which are in use."""
    _show(None, as_json, sizes=False)


@worktree.command()
@click.argument("name", required=False)
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show one or all, with the disk that each takes."""
    _show(name, as_json, sizes=True)


@worktree.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove one that is not in use. Interrupted work in it is saved under refs/crew first."""
    repo = find_repo()
    slot = housekeeping.find_slot(repo, name)
    size = housekeeping.worktree_size(repo, slot)
    housekeeping.remove_worktree(repo, slot)
    _present([Item(housekeeping.WORKTREE, slot.name, size)], False, as_json)


@worktree.command()
@click.option("--all", "--force", "every", is_flag=True, help="Also those with interrupted work, once it is saved.")
@_dry_run
@json_option
def clean(every: bool, dry_run: bool, as_json: bool) -> None:
    """Remove those that are only pooled. One in use always stays."""
    repo = find_repo()
    items = housekeeping.worktrees(repo, abandoned_too=every)
    _present(items if dry_run else housekeeping.free(repo, items), dry_run, as_json)


@click.command()
@click.option("--unlanded", is_flag=True, help="Also drop the branches and attempts of runs that have not landed.")
@click.option("--yes", "-y", is_flag=True, help="Drop those without asking.")
@_dry_run
@json_option
def gc(unlanded: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Report the disk that crew uses, and free idle worktrees, cached results and what landed runs left."""
    repo = find_repo()
    items = housekeeping.survey(repo, unlanded=unlanded)
    losses = [item.name for item in items if item.kind == housekeeping.UNLANDED and not item.kept]
    if losses and not (yes or dry_run):
        warning = f"this drops the work of {counted(len(losses), 'run')} for good ({', '.join(losses[:10])})"
        if not at_terminal():
            raise CrewError(f"{warning}; add --yes if you mean it")
        say(warning, "warning")
        click.confirm("Drop it?", abort=True, err=True)
    _present(items if dry_run else housekeeping.free(repo, items), dry_run, as_json)
