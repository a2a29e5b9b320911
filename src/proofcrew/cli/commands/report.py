"""`crew report`."""

from pathlib import Path

import click

from proofcrew.cli.output import json_option, print_json, run_argument, say
from proofcrew.engines import control
from proofcrew.process.keys import redacted
from proofcrew.web.markdown import run_as_markdown
from proofcrew.web.views import run_view


@click.command()
@run_argument
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write one HTML file.")
@click.option("--markdown", is_flag=True, help="Print Markdown with a Mermaid graph. The default without --html.")
@json_option
def report(name: str | None, html: Path | None, markdown: bool, as_json: bool) -> None:
    """Write a run as one self-contained file, to attach to a pull request."""
    handle = control.find(name)
    view = run_view(handle.record)
    text = redacted(run_as_markdown(handle.repo, view)) if markdown or not html else None
    if html:
        from proofcrew.web.pages import run_page
        from proofcrew.web.render import document

        page = document(run_page(handle.repo, view, live=False), project=handle.repo.root.name)
        html.write_text(redacted(page), encoding="utf-8")
        say(f"wrote {html}")
    if as_json:
        written = html and str(html.resolve())
        print_json({"run": view.report.run, "status": view.report.status, "html": written, "markdown": text})
    elif text:
        click.echo(text, nl=False)
