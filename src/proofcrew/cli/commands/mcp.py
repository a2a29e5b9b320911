"""`crew mcp`."""

import asyncio

import click

from proofcrew.hosts import launcher
from proofcrew.model import extras


@click.command()
def mcp() -> None:
    """Serve crew's tools over MCP, on stdin and stdout. `crew init --host NAME` registers it with a host."""
    extras.require("mcp")
    from proofcrew.hosts.mcp.server import serve

    launcher.drop_unresolved()
    asyncio.run(serve())
