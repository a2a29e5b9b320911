"""`crew feedback`."""

import click

from proofcrew.cli.options import text_or_stdin
from proofcrew.cli.output import at_terminal, json_option, print_json, say, styled
from proofcrew.engines.shipping.feedback import compose, submit
from proofcrew.git.forge import obstacle
from proofcrew.model.errors import CrewError


@click.command()
@click.argument("words", metavar="(TEXT | -)", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, help="Send it without asking.")
@json_option
def feedback(words: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Show a report for crew's maintainers, then open it as an issue through gh, or print a link that does."""
    composed = compose(text_or_stdin(" ".join(words)))
    say(f"To: {composed.to.page}\nTitle: {composed.title}\n\n{composed.body}\n")
    url = ""
    if not obstacle(composed.to) and (yes or (at_terminal() and click.confirm("Send this?", err=True))):
        try:
            url = submit(composed)
        except CrewError as error:
            say(str(error), "warning")
    if as_json:
        return print_json(
            {"sent": bool(url), "url": url or composed.link, "title": composed.title, "body": composed.body}
        )
    if not url:
        paste = "" if "&body=" in composed.link else " and paste the text above"
        say(f"Nothing was sent. To send it, open this link{paste}:")
    return click.echo(styled(url or composed.link))
