"""Asking the gate about a test's repository."""

import asyncio

from proofcrew.gate.judge import Gate
from proofcrew.git.workspace import Workspaces
from proofcrew.model.evidence import Claim, Terms
from proofcrew.model.settings import Settings


def gate(project, scope="one", **settings):
    return Gate(Workspaces(project.repo, Settings(**settings)), scope)


def claim(project, checks, base="HEAD~", **options):
    flags = {name: options.pop(name) for name in ("final", "fail_first", "strict", "probe") if name in options}
    terms = Terms({"test": checks} if isinstance(checks, str) else checks, **options)
    return Claim(*project.git("rev-parse", base, "HEAD").split(), terms, **flags)


def judge(project, checks, settings=None, **options):
    return asyncio.run(gate(project, **settings or {}).judge(claim(project, checks, **options)))


def found(evidence, *levels):
    return {(one.kind, one.subject) for one in evidence.findings if one.level in (levels or ("fail", "ask"))}


def outcome(evidence, step):
    return next(one.outcome for one in evidence.steps if one.name == step)
