"""Settings in layers: built in, the user's, the project's, `CREW_*` variables, flags."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from proofcrew.config.files import parse_toml, read_text, user_folder, validate
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import Settings, is_key

PROJECT_FILE = ".crew/config.toml"
Layer = dict[str, Any]

# A declaration in one layer is not withdrawn by another's.
_ADDITIVE = ("allow", "exclude", "writable", "pass_env", "known_failures", "may_change_tests", "may_touch")
_USER_ONLY = ("guard", "notify")


def parse_layer(text: str, source: object) -> Layer:
    layer = parse_toml(text, source)
    validate(layer, Settings, source)
    return layer


def read_layer(path: Path) -> Layer:
    return parse_layer(read_text(path), path) if path.exists() else {}


def _variables() -> Layer:
    """`CREW_JOBS=2`, `CREW_TIMEOUTS_IDLE=60`; lists are separated by commas."""
    layer: Layer = {}
    given = {name[5:].lower(): value for name, value in os.environ.items() if name.startswith("CREW_") and value}
    for name, default in msgspec.structs.asdict(Settings()).items() if given else ():
        if isinstance(default, dict | msgspec.Struct):
            found = {key[len(name) + 1 :]: value for key, value in given.items() if key.startswith(f"{name}_")}
        elif name in given and isinstance(default, list):
            found = [part.strip() for part in given[name].split(",")]
        else:
            found = given.get(name)
        if found:
            validate({name: found}, Settings, f"CREW_{name.upper()}")
            layer[name] = found
    return layer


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
    if misplaced := [table for table in _USER_ONLY if table in project]:
        raise CrewError(f"{PROJECT_FILE} may not hold [{misplaced[0]}]; move it to {user_folder() / 'config.toml'}")
    settings = _merged(_merged(read_layer(user_folder() / "config.toml"), project), _variables())
    if "checks" in given:
        settings["checks"] = {}
    return validate(_merged(settings, given), Settings, "options")


def project_settings(root: Path, flags: Mapping[str, Any] | None = None) -> Settings:
    return load_settings(read_layer(root / PROJECT_FILE), flags)


def without_keys(settings: Settings) -> Settings:
    """Fit to be stored: a key in a backend's `env` is left out, and so are the addresses to notify."""
    backends = {
        name: replace(own, env={variable: "" if is_key(variable) else value for variable, value in own.env.items()})
        for name, own in settings.backends.items()
    }
    return replace(settings, backends=backends, notify=Settings().notify)


def with_live_keys(stored: Settings, root: Path) -> Settings:
    """Stored settings, with the keys that were left out read from today's files."""
    if not any(is_key(variable) for own in stored.backends.values() for variable in own.env):
        return stored
    live = project_settings(root).backends
    backends = {
        name: replace(
            own, env=own.env | {k: v for k, v in live.get(name, own).env.items() if k in own.env and is_key(k)}
        )
        for name, own in stored.backends.items()
    }
    return replace(stored, backends=backends)


def add_to_project(root: Path, key: str, values: list[str]) -> None:
    """Extends a list in the project's file, keeping its comments and layout."""
    import tomlkit

    path = root / PROJECT_FILE
    ending = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    document[key] = list(dict.fromkeys([*document.unwrap().get(key, []), *values]))
    path.parent.mkdir(exist_ok=True)
    path.write_text(document.as_string(), encoding="utf-8", newline=ending)
