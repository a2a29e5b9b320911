"""Deciding what to do with all that the readers found, and doing it. What the user has set always stays."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import tomlkit
from msgspec import Struct
from msgspec.structs import replace

from proofcrew.backends import registry
from proofcrew.config import chains
from proofcrew.config.files import user_folder, validate
from proofcrew.config.recipes import PROJECT_FOLDER, recipe_files
from proofcrew.config.roles import load_roles
from proofcrew.config.settings import PROJECT_FILE, Layer, load_settings, read_layer
from proofcrew.engines import consent, notebook
from proofcrew.git.repo import Repo, repo_if_any
from proofcrew.hosts import ledger
from proofcrew.hosts.ledger import Change, Ledger, Proposal
from proofcrew.hosts.moving.found import Chain, Found, Keys, Left, Scene, Setting
from proofcrew.hosts.moving.settings_text import spelled, with_settings
from proofcrew.hosts.moving.sources import Source
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import Note
from proofcrew.model.roles import find_role
from proofcrew.model.settings import Route, Settings
from proofcrew.model.text import headline

Outcome = Literal["imported", "present", "left"]


class Item(Struct, frozen=True):
    source: str
    what: str
    outcome: Outcome
    detail: str  # what it is in crew, or why it was left


class Recipient(Struct, frozen=True):
    """A backend that the imported settings name, which lets it have the code."""

    backend: str
    vendor: str
    installed: bool
    everywhere: bool  # in all of the user's projects, not only this one


def _backends(setting: Setting) -> list[str]:
    tables: list[dict[str, Any]] = [setting.values]
    if setting.table == ("categories",):
        tables = [route for routes in setting.values.values() for route in routes]
    return [table["backend"] for table in tables if "backend" in table and setting.table[:1] != ("claude",)]


def _nested(keys: Keys, values: Layer) -> Layer:
    return {keys[0]: _nested(keys[1:], values)} if keys else values


def _inner(layer: Layer, keys: Keys) -> Layer:
    return _inner(layer.get(keys[0], {}), keys[1:]) if keys else layer


def _described(setting: Setting) -> str:
    values = ", ".join(f"{key} = {spelled(value)}" for key, value in setting.values.items())
    table = f"[{'.'.join(setting.table)}] " if setting.table else ""
    return table + values + (" (in your own settings)" if setting.for_user else "")


class Plan:
    """Nothing is written until `apply`."""

    def __init__(self, root: Path, sources: list[Source]) -> None:
        self._user_file = user_folder() / "config.toml"
        layers = read_layer(self._user_file), read_layer(root / PROJECT_FILE)
        self._scene = Scene(root, load_roles(root).roles, load_roles(None).roles, *layers)
        self._repo = repo_if_any(root)
        self._refused = [name for name, yes in consent.answers(self._repo).items() if not yes] if self._repo else []
        self._known_notes: set[tuple[str, str]] | None = None
        self._settings: list[Setting] = []
        self._recipes: dict[str, Change] = {}
        self._notes: list[Note] = []
        self.items = [
            Item(str(source.path), *self._decide(found))
            for source in sources
            for found in source.read(source.path, self._scene)
        ]

    def _decide(self, found: Found) -> tuple[str, Outcome, str]:
        match found:
            case Setting():
                return found.what, *self._add_setting(self._as_the_user_names_it(found))
            case Chain():
                return found.what, *self._add_chain(found)
            case Note():
                return "note", *self._add_note(found)
            case Left():
                return found.what, "left", found.why

    def _as_the_user_names_it(self, setting: Setting) -> Setting:
        """They may have pinned the role under an alias, and two tables for one role would hide each other."""
        if setting.table[:1] != ("roles",):
            return setting
        scene, name = self._scene, setting.table[1]
        pinned = (*scene.user.get("roles", {}), *scene.project.get("roles", {}))
        name = next((alias for alias in pinned if find_role(scene.roles, alias) is scene.roles[name]), name)
        return replace(setting, table=("roles", name))

    def _own_values(self, setting: Setting) -> Layer:
        """What the user has set in its place. A project's value would override theirs, so that counts too."""
        own = _inner(self._scene.user, setting.table)
        if not setting.for_user:
            own = own | _inner(self._scene.project, setting.table)
        is_route = setting.table[:1] == ("roles",) and "backend" in setting.values
        return {key: own[key] for key in (Route.__struct_fields__ if is_route else setting.values) if key in own}

    def _add_setting(self, setting: Setting) -> tuple[Outcome, str]:
        try:
            validate(_nested(setting.table, setting.values), Settings, "crew cannot take it")
        except CrewError as error:
            return "left", str(error)
        if own := self._own_values(setting):
            return ("present", _described(setting)) if own == setting.values else ("left", "your own setting stays")
        if refused := [backend for backend in _backends(setting) if backend in self._refused]:
            return "left", f"you declined to send this project's code to {refused[0]}"
        for other in self._settings:
            same_place = (other.table, other.for_user) == (setting.table, setting.for_user)
            if same_place and other.values.keys() & setting.values.keys():
                return "left", f"{other.what} is the same thing in crew, and came first"
        self._settings.append(setting)
        return "imported", _described(setting)

    def _add_chain(self, chain: Chain) -> tuple[Outcome, str]:
        root, name = self._scene.root, re.sub(r"\W+", "-", chain.name.lower()).strip("-")[:60] or "workflow"
        described = f"`crew run --recipe {name}`: {' then '.join(chain.roles)}"
        if name in recipe_files(root) or name in self._recipes:
            same = chains.saved(root, self._scene.roles).get(name) == chain.roles
            return ("present", described) if same else ("left", f"a recipe is named {name!r}; use `crew chain --name`")
        recipe = {"description": " then ".join(chain.roles), "stages": [{"role": role} for role in chain.roles]}
        text = tomlkit.dumps(recipe)  # pyright: ignore[reportUnknownMemberType]
        self._recipes[name] = Change(root / PROJECT_FOLDER / f"{name}.toml", None, text)
        return "imported", described

    def _add_note(self, note: Note) -> tuple[Outcome, str]:
        if self._repo is None:
            return "left", "notes belong to a git repository; import from inside one"
        if self._known_notes is None:
            self._known_notes = set(_notes_of(self._repo))
        if (note.kind, note.text) in self._known_notes:
            return "present", headline(note.text)
        self._known_notes.add((note.kind, note.text))
        self._notes.append(note)
        return "imported", headline(note.text)

    def recipients(self) -> list[Recipient]:
        offers = registry.offers(load_settings(self._scene.project))
        named = [(backend, setting.for_user) for setting in self._settings for backend in _backends(setting)]
        return [
            Recipient(name, offers[name].vendor, offers[name].installed, (name, True) in named) for name in dict(named)
        ]

    def proposal(self) -> Proposal:
        """With an empty ledger: what is imported is the user's, and `crew uninstall` leaves it."""
        files = {self._user_file: True, self._scene.root / PROJECT_FILE: False}
        changes = [
            with_settings(path, settings)
            for path, for_user in files.items()
            if (settings := [setting for setting in self._settings if setting.for_user == for_user])
        ]
        return Proposal([*changes, *self._recipes.values()], ledger.ledger_file("import", self._scene.root), Ledger())

    def apply(self, proposal: Proposal) -> None:
        ledger.apply(proposal)
        if self._notes:
            notebook.change(notebook.open_memory(self._scene.root).notes, [], self._notes)


def _notes_of(repo: Repo) -> Iterator[tuple[str, str]]:
    if repo.state.exists():  # opening the journal would create it, which a dry run must not
        yield from ((note.kind, note.text) for note in notebook.open_memory(repo.root).notes.latest())
