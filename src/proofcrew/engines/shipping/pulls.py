"""Publishing a run that has ended."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from proofcrew.config.settings import project_settings
from proofcrew.engines.control import Handle
from proofcrew.engines.landing import delivered
from proofcrew.gate.judge import Gate
from proofcrew.git.workspace import Workspaces
from proofcrew.model.ship_settings import PrSettings
from proofcrew.model.shipping import Publication
from proofcrew.steps import publishing
from proofcrew.store.shipping import beside, fix_rounds


def lead_of(handle: Handle) -> Handle:
    """The run that owns the pull request."""
    return Handle(handle.repo, beside(handle.record, handle.record.spec().shipping.lead or handle.record.id))


def newest(lead: Handle) -> Handle:
    """That run, or the last of its fix rounds that passed the gate."""
    passed = [record for record in fix_rounds(lead.record) if (outcome := record.outcome()) and outcome.commit]
    return Handle(lead.repo, passed[-1]) if passed else lead


def wishes_for(handle: Handle, flags: Mapping[str, Any]) -> PrSettings:
    """Today's settings, since where to publish is no part of what judged the run."""
    return project_settings(handle.repo.root, {"pr": {name: value for name, value in flags.items() if value}}).pr


def publish(handle: Handle, wishes: PrSettings, approved: list[str]) -> Publication:
    spec, outcome, _ = delivered(handle)
    if outcome.terms:
        outcome = replace(outcome, terms=replace(outcome.terms, approved=[*outcome.terms.approved, *approved]))

    async def run() -> Publication:
        gate = Gate(Workspaces(handle.repo, spec.settings), f"pr-{os.urandom(6).hex()}")
        return await publishing.publish(handle.repo, gate, handle.record, outcome, wishes)

    return asyncio.run(run())
