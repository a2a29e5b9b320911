"""`crew ui`."""

import threading
import webbrowser

import click

from proofcrew.cli.output import json_option, print_json, say
from proofcrew.git.repo import find_repo
from proofcrew.model import extras


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@json_option
def ui(port: int, no_open: bool, as_json: bool) -> None:
    """Watch and steer this repository's runs in your browser. It listens on loopback only, until Ctrl-C."""
    repo = find_repo()
    extras.require("web")
    from proofcrew.web.server import Address, serve

    def ready(address: Address) -> None:
        if as_json:
            print_json({"url": address.url, "port": address.port, "token": address.token})
        else:
            click.echo(address.url)
        say("Whoever has this address can steer your runs. Ctrl-C closes the dashboard; runs go on.")
        if not no_open:  # a browser in the terminal returns only when it is closed
            threading.Thread(target=webbrowser.open, args=(address.single_use_url,), daemon=True).start()

    serve(repo, port, ready)
