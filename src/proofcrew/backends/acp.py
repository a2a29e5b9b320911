"""Any agent that speaks the Agent Client Protocol. Its SDK is heavy, so it loads on first use."""

import asyncio
from importlib import import_module

from proofcrew.backends.contract import Env, State, Traits, Turn
from proofcrew.model import extras
from proofcrew.model.agents import Fault, Reply

TRAITS = Traits(takes_files=("image/", "application/pdf"))


def logged_out(_env: Env) -> bool:
    return False


def state(_env: Env) -> State:
    return State()


async def take(turn: Turn) -> Reply:
    if advice := extras.lacking("acp"):
        return Reply(fault=Fault("missing", advice))
    await asyncio.to_thread(import_module, "acp")  # most of a second, in which other agents must still be heard
    from proofcrew.backends import acp_client

    return await acp_client.take(turn)
