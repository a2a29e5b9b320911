"""The gate by itself, with no run and no model."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from proofcrew.config.files import decode
from proofcrew.config.settings import PROJECT_FILE, load_settings, parse_layer
from proofcrew.engines.project import with_detected
from proofcrew.engines.report import Report
from proofcrew.gate.judge import Gate
from proofcrew.git.repo import Repo
from proofcrew.git.workspace import Workspaces
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Claim, Evidence, Terms
from proofcrew.model.findings import gist
from proofcrew.model.settings import Settings

_STATUS = {"passed": "verified", "failed": "failed", "ask": "waiting"}


async def judging(repo: Repo, settings: Settings, claim: Claim) -> Evidence:
    return await Gate(Workspaces(repo, settings), f"check-{os.urandom(6).hex()}").judge(claim)


def judge(repo: Repo, settings: Settings, claim: Claim) -> Evidence:
    return asyncio.run(judging(repo, settings, claim))


def settings_of(repo: Repo, base: str, flags: Mapping[str, Any]) -> Settings:
    """From the base, so that a branch cannot choose its own judge."""
    source = f"{PROJECT_FILE} of the base"
    layer = parse_layer(decode(repo.read(base, PROJECT_FILE) or b"", source), source)
    settings = with_detected(load_settings(layer, flags), repo, base)
    if not settings.checks:
        raise CrewError(f"the base has no check to run; pass --check CMD, or commit [checks] in {PROJECT_FILE} to it")
    return settings


def claim_for(repo: Repo, settings: Settings, base: str, commit: str, approved: list[str], probe: bool) -> Claim:
    terms = Terms(
        checks=settings.checks,
        known_failures=settings.known_failures,
        may_change_tests=settings.may_change_tests,
        may_touch=settings.may_touch,
        approved=approved,
        brief=repo.git("log", "-200", "--no-show-signature", "--format=%B", f"{base}..{commit}"),
    )
    return Claim(base, commit, terms, probe=probe)


def verdict(evidence: Evidence, branch: str | None) -> Report:
    reason = None if evidence.verdict == "passed" else gist(evidence)
    status = _STATUS[evidence.verdict] if evidence.checks or reason else "unchecked"
    return Report(None, status, reason, branch, evidence.commit, evidence=evidence, seconds=round(evidence.seconds, 2))
