"""`crew ask`."""

import sys
from pathlib import Path

import click

from proofcrew.cli.options import text_or_stdin
from proofcrew.cli.output import json_option, money, print_json, say, styled
from proofcrew.engines.asking import Enquiry, ask_now
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import RolePin

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def _progress(kind: str, text: str) -> None:
    if kind != "activity" or sys.stderr.isatty():
        say(text, kind)


@click.command()
@click.option("--agent", "role", required=True, metavar="ROLE", help="The role; `crew roles` lists them.")
@click.argument("text", metavar="(TEXT | -)")
@click.argument("folder", metavar="[DIR]", type=_FOLDER, default=".")
@click.option("--backend", default="", metavar="NAME", help="The CLI to use.")
@click.option("--model", default="", metavar="ID", help="The model to use.")
@click.option("--effort", "--reasoning-effort", default="", metavar="LEVEL", help="How hard it should think.")
@click.option("--attach", multiple=True, type=_FILE, metavar="FILE", help="An image, a PDF or a text file.")
@click.option("--continue", "conversation", default="", metavar="ID", help="Go on with an earlier conversation.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Default: two hours.")
@json_option
def ask(
    role: str,
    text: str,
    folder: Path,
    attach: tuple[str, ...],
    conversation: str,
    timeout: float | None,
    as_json: bool,
    **pin: str,
) -> int:
    """Put one question or job to one role, and print its answer. A role that writes edits DIR in place."""
    if not (text := text_or_stdin(text)).strip():
        raise CrewError("there is nothing to ask; give the text as an argument, or on stdin with `-`")
    flags = {"timeouts": {"agent": timeout}} if timeout is not None else {}
    chosen = RolePin(pin["backend"], pin["model"], pin["effort"])
    reply, route = ask_now(Enquiry(role, text, folder, chosen, list(attach), conversation, flags), _progress)
    if as_json:
        status = {"status": "failed" if reply.fault else "answered", "reason": reply.fault and reply.fault.message}
        facts = {"conversation": reply.conversation, "tokens": reply.usage.tokens, "cost_usd": reply.usage.cost_usd}
        print_json({**status, "answer": reply.text, "backend": route.backend, "model": route.model, **facts})
    elif reply.fault:
        say(f"crew: {reply.fault.message}", "error")
    else:
        click.echo(styled(reply.text.strip()))
        again = f"; go on with --continue {reply.conversation}" if reply.conversation else ""
        say(f"{route}, cost {money(reply.usage.cost_usd)}{again}")
    return 1 if reply.fault else 0
