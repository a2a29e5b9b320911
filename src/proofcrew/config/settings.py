"""Settings in layers: built in, the user's, the project's, `CREW_*` variables, flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from proofcrew import atomic
from proofcrew.config.files import parse_toml, read_text, user_folder, validate
from proofcrew.config.variables import from_variables
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import McpServer, Settings

PROJECT_FILE = ".crew/config.toml"
Layer = dict[str, Any]

# A declaration in one layer is not withdrawn by another's.
_ADDITIVE = ("allow", "exclude", "writable", "pass_env", "known_failures", "may_change_tests", "may_touch")
USER_ONLY = ("guard", "notify")


def parse_layer(text: str, source: object) -> Layer:
    layer = parse_toml(text, source)
    validate(layer, Settings, source)
    return layer


def read_layer(path: Path) -> Layer:
    return parse_layer(read_text(path), path) if path.exists() else {}


def _merged(lower: Layer, upper: Mapping[str, Any]) -> Layer:
    merged = dict(lower)
    for key, value in upper.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            value = _merged(merged[key], cast(Layer, value))
        elif key in _ADDITIVE and isinstance(merged.get(key), list):
            value = list(dict.fromkeys([*merged[key], *cast(list[str], value)]))
        merged[key] = value
    return merged


def load_settings(project: Layer, flags: Mapping[str, Any] | None = None) -> Settings:
    """Tables merge key by key, except that checks given as flags replace the rest."""
    given = {key: value for key, value in (flags or {}).items() if value not in (None, (), [], {})}
    if misplaced := [table for table in USER_ONLY if table in project]:
        raise CrewError(f"{PROJECT_FILE} may not hold [{misplaced[0]}]; move it to {user_folder() / 'config.toml'}")
    settings = _merged(_merged(read_layer(user_folder() / "config.toml"), project), from_variables())
    if "checks" in given:
        settings["checks"] = {}
    return validate(_merged(settings, given), Settings, "options")


def project_settings(root: Path, flags: Mapping[str, Any] | None = None) -> Settings:
    return load_settings(read_layer(root / PROJECT_FILE), flags)


def without_keys(settings: Settings) -> Settings:
    """Fit to be stored: without the values that may hold a key, whatever they are called."""
    backends = {name: replace(own, env=dict.fromkeys(own.env, "")) for name, own in settings.backends.items()}
    docs_server = settings.docs_server and McpServer()
    return replace(settings, backends=backends, docs_server=docs_server, notify=Settings().notify)


def with_live_keys(stored: Settings, root: Path) -> Settings:
    """Stored settings, with the values that were left out read from today's files."""
    if stored.docs_server is None and not any(own.env for own in stored.backends.values()):
        return stored
    live = project_settings(root)

    def env(name: str) -> dict[str, str]:
        today = live.backends[name].env if name in live.backends else {}
        return {variable: today[variable] for variable in stored.backends[name].env if variable in today}

    backends = {name: replace(own, env=env(name)) for name, own in stored.backends.items()}
    return replace(stored, backends=backends, docs_server=stored.docs_server and live.docs_server)


def add_to_project(root: Path, key: str, values: list[str]) -> None:
    """Extends a list in the project's file, keeping its comments and layout."""
    import tomlkit

    path = root / PROJECT_FILE
    ending = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    document[key] = list(dict.fromkeys([*document.unwrap().get(key, []), *values]))
    path.parent.mkdir(exist_ok=True)
    atomic.replace(path, document.as_string().replace("\n", ending).encode())
