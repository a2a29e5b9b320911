"""Which backends there are. Nothing here starts a process."""

import os
import shutil
from importlib import import_module
from typing import cast, get_args

from msgspec import Struct

from proofcrew.backends.contract import Backend
from proofcrew.model.agents import Offer
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.settings import BackendSettings, Category, Route, Settings

ENTRY_POINTS = "proofcrew.backends"
CLIS = ("claude", "codex", "gemini", "opencode", "openclaw")  # in order of preference
KINDS = {kind: f"proofcrew.backends.{kind}" for kind in (*CLIS, "acp", "command")}


class Entry(Struct, frozen=True):
    """A backend's module, with what the settings say about it."""

    kind: str
    module: Backend
    command: list[str]
    own: BackendSettings


def _kinds(settings: Settings) -> dict[str, str]:
    """Module paths by kind. Scanning entry points is slow, so it is done only if the settings may mean one."""
    routes = [*settings.roles.values(), *(route for routes in settings.categories.values() for route in routes)]
    named = {settings.backend, *settings.allow, *(route.backend for route in routes)} - settings.backends.keys()
    named |= {own.kind or ("command" if own.command else name) for name, own in settings.backends.items()}
    if named <= {"", *KINDS}:
        return KINDS
    from importlib.metadata import entry_points

    return {point.name: point.module for point in entry_points(group=ENTRY_POINTS)} | KINDS


def _entry(name: str, settings: Settings, kinds: dict[str, str]) -> Entry:
    if name not in settings.backends and name not in kinds:
        raise unknown("backend", name, {*CLIS, *settings.backends, *(kinds.keys() - KINDS.keys())})
    own = settings.backends.get(name, BackendSettings())
    kind = own.kind or (name if name in kinds else "command")
    if kind not in kinds:
        raise unknown(f"kind of backend {name!r}:", kind, kinds)
    try:
        module = cast(Backend, import_module(kinds[kind]))
    except ImportError as error:
        raise CrewError(f"backend {name!r} cannot be loaded ({error}); reinstall the package that has it") from error
    command = own.command or list(module.TRAITS.program)
    if not command or not command[0].strip():
        raise CrewError(f'backend {name!r} has no program; add command = ["program", "argument"] to [backends.{name}]')
    return Entry(kind, module, [os.path.expanduser(command[0]), *command[1:]], own)


def find(name: str, settings: Settings) -> Entry:
    usual = name in CLIS or name in settings.backends
    return _entry(name, settings, _kinds(settings if usual else Settings(backend=name)))


def _offer(name: str, entry: Entry) -> Offer:
    traits, program = entry.module.TRAITS, entry.command[0]
    # A relative path names a file of the worktree, which does not exist yet.
    in_project = os.sep in program and not os.path.isabs(program)
    installed = in_project or shutil.which(program, path=entry.own.env.get("PATH")) is not None
    defaults = {category: Route(name, *traits.models.get(category, ())) for category in get_args(Category)}
    return Offer(name, entry.kind, entry.own.vendor or traits.vendor or name, installed, defaults)


def offers(settings: Settings) -> dict[str, Offer]:
    """The built-in CLIs in order of preference, then plugged-in and configured backends."""
    kinds = _kinds(settings)
    names = dict.fromkeys([*CLIS, *sorted(kinds.keys() - KINDS.keys()), *settings.backends])
    return {name: _offer(name, _entry(name, settings, kinds)) for name in names}


def login_problem(name: str, settings: Settings) -> str | None:
    entry = find(name, settings)
    # A wrapper of the user's own may bring a login that we cannot see.
    if entry.own.command or not entry.module.logged_out({**os.environ, **entry.own.env}):
        return None
    return f"{name} has no login; {entry.module.TRAITS.login}"
