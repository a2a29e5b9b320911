"""One role, one answer, in a folder as it is. It shares the runs' routing and fallback, but keeps no journal."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.backends import registry
from proofcrew.backends.converse import converse
from proofcrew.config.roles import load_roles, require_role
from proofcrew.config.routing import Router
from proofcrew.config.settings import project_settings
from proofcrew.engines.consent import with_consent
from proofcrew.engines.start import refuse_nesting
from proofcrew.flow.calls import call
from proofcrew.flow.slots import Slots
from proofcrew.flow.state import Halt, Run
from proofcrew.git.repo import Repo, clean_env, repo_if_any
from proofcrew.model import steps
from proofcrew.model.agents import Call, Fault, Reply, Usage
from proofcrew.model.errors import CrewError
from proofcrew.model.recipes import Recipe
from proofcrew.model.roles import Role
from proofcrew.model.runs import Answer, Question, Spec
from proofcrew.model.settings import RolePin, Route, Settings
from proofcrew.process.sandbox import find_sandbox
from proofcrew.process.spawn import Site
from proofcrew.steps.agents import with_guides
from proofcrew.steps.effects import pause

R = TypeVar("R")


class Enquiry(Struct, frozen=True):
    role: str
    text: str
    folder: Path
    pin: RolePin = RolePin()
    attachments: list[str] = []
    conversation: str = ""  # `backend:id`, as an earlier answer gave it
    flags: Mapping[str, Any] = {}


class _Direct:
    """A Context that does each step at once."""

    def __init__(self, settings: Settings, site: Site, say: Callable[[str, str], None]) -> None:
        self._settings, self._site, self._say = settings, site, say

    async def _do(self, request: steps.Request[Any]) -> object:
        match request:
            case steps.Consult():
                return steps.Attempt(await converse(request.call, self._settings, self._site, self._say), time.time())
            case steps.Remember():
                return request.value
            case steps.Announce():
                return self._say("warning", request.text)
            case steps.Pause():
                return await pause(request)
            case _:
                return Usage()

    async def step(self, key: str, request: steps.Request[R]) -> R:
        return cast(R, await self._do(request))

    async def wait_for_person(self, key: str, question: Question) -> Answer:
        return Answer(approved=False)


def _routes(enquiry: Enquiry, role: Role, settings: Settings, roles: Mapping[str, Role]) -> list[Route]:
    backend, colon, _ = enquiry.conversation.partition(":")
    pin = replace(enquiry.pin, backend=backend) if colon else enquiry.pin
    if pin != RolePin():
        settings = replace(settings, roles={role.name: pin})
    router = Router(settings, registry.offers(replace(settings, allow=[*settings.allow, pin.backend])))
    if not (routes := router.cast(roles)[role.name].routes):
        raise router.nobody(role.name)
    if all(problems := [registry.login_problem(route.backend, settings) for route in routes]):
        raise CrewError(str(problems[0]))
    return routes[:1] if enquiry.conversation else routes


def _site(folder: Path, scratch: Path, repo: Repo | None, role: Role, settings: Settings) -> Site:
    sandbox = find_sandbox(settings.sandbox, settings.writable)
    if sandbox:
        guarded = [repo.root, repo.common / "hooks", repo.common / "config", repo.state] if repo else []
        sandbox = sandbox.with_access("read", guarded).with_access("write" if role.writes else "read", [folder])
        sandbox = sandbox.with_access("write", [scratch])
    return Site(folder, clean_env(), scratch, None, sandbox)


async def ask(enquiry: Enquiry, say: Callable[[str, str], None]) -> tuple[Reply, Route]:
    refuse_nesting()
    repo = repo_if_any(enquiry.folder)
    root = repo.root if repo else enquiry.folder
    settings = with_consent(project_settings(root, enquiry.flags), repo)
    roles = load_roles(root).roles
    role = require_role(roles, enquiry.role)
    routes = _routes(enquiry, role, settings, roles)
    conversation = enquiry.conversation.partition(":")[2] or enquiry.conversation
    request = Call(role, Route(), enquiry.text, conversation=conversation, attachments=enquiry.attachments)
    recipe = Recipe("ask", [])
    with tempfile.TemporaryDirectory(prefix="crew-") as scratch:
        request = with_guides(request, enquiry.text, root, Path(scratch).resolve(), say)
        context = _Direct(settings, _site(enquiry.folder, Path(scratch).resolve(), repo, role, settings), say)
        run = Run(context, Spec("", "", "", recipe, "", None, settings, roles, {}, {}), 1, recipe, "", Slots(1), None)
        try:
            attempt, route = await call(run, "ask", steps.Consult(request, ""), routes)
        except Halt as halt:
            return Reply(fault=Fault("quota", halt.reason)), routes[0]
    if not (attempt.reply.fault or role.writes or attempt.reply.text.strip()):
        return replace(attempt.reply, fault=Fault("invalid", f"the {role.name} gave no answer; ask again")), route
    named = attempt.reply.conversation and f"{route.backend}:{attempt.reply.conversation}"
    return replace(attempt.reply, conversation=named), route


def ask_now(enquiry: Enquiry, say: Callable[[str, str], None]) -> tuple[Reply, Route]:
    return asyncio.run(ask(enquiry, say))
