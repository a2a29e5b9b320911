"""crew's part of openclaw.json: the patch that adds it, and taking it out of the file's text."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, cast

import json5

from proofcrew.hosts import json_text, launcher
from proofcrew.model import jsonc

Json = dict[str, Any]
Keys = tuple[str, ...]
SERVER = ("mcp", "servers", launcher.NAME)
ENTRIES = ("agents", "entries")
_SPAWNABLE = ("subagents", "allowAgents")
# When a second agent arrives, OpenClaw writes down that these belong to the first.
_OWNERS = (
    *(
        ("agents", "defaults", name, "agentId")
        for name in ("heartbeat", "systemAgent", "authInheritance", "sessionStore")
    ),
    ("talk", "agentId"),
)


def parse(text: str | None) -> Json:
    """The file is JSON5, though OpenClaw itself writes plain JSON, which is read far faster."""
    text = (text or "").removeprefix("\ufeff")
    try:
        return json_text.load(jsonc.plain(text))
    except ValueError:
        return json_text.load(json.dumps(json5.loads(text)))


def at(config: Any, *keys: str) -> Any:
    for key in keys:
        config = cast(Json, config).get(key) if isinstance(config, dict) else None
    return config


def _agents(config: Json) -> dict[str, Json]:
    found: object = at(config, *ENTRIES) or Json()
    if not isinstance(found, dict) or not all(isinstance(entry, dict) for entry in cast(Json, found).values()):
        raise ValueError("`agents.entries` must map each id to an object")
    return cast(dict[str, Json], found)


def our_agents(config: Json, folder: Path) -> list[str]:
    return [name for name, entry in _agents(config).items() if entry.get("workspace") == str(folder / name)]


def lead(config: Json, folder: Path) -> str:
    """The agent that the user talks to."""
    ours = our_agents(config, folder)
    own = {name: entry for name, entry in _agents(config).items() if name not in ours}
    marked = [name for name, entry in own.items() if entry.get("default")]
    named = [at(config, "agents", "defaults", "systemAgent", "agentId"), *marked, "main", *own]
    return next((name for name in named if name in own), "main")


def workspace(config: Json, agent: str, state: Path) -> Path:
    shared = at(config, "agents", "defaults", "workspace")
    if own := at(config, *ENTRIES, agent, "workspace"):
        path = own
    elif len(_agents(config)) > 1 and not at(config, *ENTRIES, agent, "default"):
        path = f"{shared}/{agent}" if shared else state / f"workspace-{agent}"
    else:
        path = shared or os.environ.get("OPENCLAW_WORKSPACE_DIR") or state / "workspace"
    return Path(os.path.expandvars(str(path))).expanduser()


def _inherited(config: Json, agent: str) -> list[str]:
    """Whom an agent with no list of its own may spawn."""
    listed = at(config, "agents", "defaults", *_SPAWNABLE)
    return [agent] if listed is None else listed


def _server(config: Json) -> Json:
    program, *arguments = launcher.command()
    found = at(config, *SERVER)
    kept: Json = found if launcher.is_ours(found) else {}
    return kept | {"command": program, "args": arguments, "env": launcher.references() | kept.get("env", {})}


def mark(entry: Json | None) -> str:
    return hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()


def wanted(
    config: Json, agents: dict[str, Json], folder: Path, marks: dict[str, str], *, force: bool
) -> tuple[dict[Keys, Any], list[str]]:
    """The values to set, None for those to delete, and the names of the user's entries that stay in place of crew's.

    Only the lead may spawn crew's agents: as a default, that would give a shell to an agent that was denied one.
    """
    ours = our_agents(config, folder)
    unedited = [name for name in ours if mark(at(config, *ENTRIES, name)) == marks.get(name)]
    retired = [name for name in unedited if name not in agents]
    values: dict[Keys, Any] = {(*ENTRIES, name): agents.get(name) for name in (*agents, *retired)}
    values[SERVER] = _server(config)
    free = [*((*ENTRIES, name) for name in unedited), *([SERVER] if launcher.is_ours(at(config, *SERVER)) else [])]
    differing = [keys for keys, value in values.items() if at(config, *keys) not in (None, value)]
    kept = [] if force else [keys for keys in differing if keys not in free]

    first = lead(config, folder)
    listed = at(config, *ENTRIES, first, *_SPAWNABLE)
    listed = _inherited(config, first) if listed is None else listed
    if "*" not in listed:
        added = [name for name in agents if (*ENTRIES, name) not in kept or name in ours]
        values[(*ENTRIES, first, *_SPAWNABLE)] = [one for one in dict.fromkeys([*listed, *added]) if one not in retired]
    changed = {keys: value for keys, value in values.items() if keys not in kept and at(config, *keys) != value}
    return changed, [".".join(keys) for keys in kept]


def _replacing(old: Any, new: Any) -> Any:
    """In a patch objects merge, so each key that must go is set to null."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    before, after = cast(Json, old), cast(Json, new)
    return dict.fromkeys(before) | {key: _replacing(before.get(key), value) for key, value in after.items()}


def as_patch(config: Json, values: dict[Keys, Any]) -> str:
    patch = ""
    for keys, value in values.items():
        patch = json_text.put(patch, keys, _replacing(at(config, *keys), value))
    return patch


def _holds_crew(config: Json, folder: Path) -> bool:
    return launcher.is_ours(at(config, *SERVER)) or bool(our_agents(config, folder))


def _restored(text: str, keys: Keys, original: Json) -> str:
    if (was := at(original, *keys)) is not None:
        return json_text.put(text, keys, was)
    return text if at(parse(text), *keys) is None else json_text.drop(text, keys)


def _unlisted(text: str, agent: str, gone: list[str], original: Json) -> str:
    keys, config = (*ENTRIES, agent, *_SPAWNABLE), parse(text)
    listed: list[str] = at(config, *keys) or []
    rest = [name for name in listed if name not in gone or name in (at(original, *keys) or ())]
    if rest == listed:
        return text
    if at(original, *keys) is not None or rest != _inherited(config, agent):
        return json_text.put(text, keys, rest)
    entry = {key: value for key, value in at(config, *ENTRIES, agent).items() if key != "subagents"}
    others = {key: value for key, value in at(config, *keys[:-1]).items() if key != keys[-1]}
    return json_text.drop(text, keys) if entry or others else json_text.put(text, (*ENTRIES, agent), {})


def _alone_again(text: str, agent: str, state: Path, original: Json) -> str:
    """Takes out what OpenClaw added for a second agent, where the user has not changed it."""
    for keys in _OWNERS:
        text = _restored(text, keys, original) if at(parse(text), *keys) == agent else text
    text = _restored(text, ("agents", "ownership"), original)
    bindings: list[Json] = parse(text).get("bindings", [])
    for index, binding in reversed(list(enumerate(bindings))):
        catch_all = {"agentId": agent, "match": {"channel": at(binding, "match", "channel"), "accountId": "*"}}
        if binding == catch_all and binding not in original.get("bindings", []):
            text = json_text.drop(text, ["bindings", index])
    entry = at(parse(text), *ENTRIES, agent)
    implied = (Json(), {"workspace": str(workspace(original, agent, state))})
    is_implied = agent == "main" and at(original, *ENTRIES) is None and entry in implied
    return json_text.drop(text, ENTRIES) if is_implied else text


def without_crew(text: str, folder: Path, original: Json) -> str:
    """`original` is the settings before crew came, if they are known. What `--force` displaced comes back."""
    config = parse(text)
    if not _holds_crew(config, folder):
        return text
    try:
        json_text.load(jsonc.plain(text))
    except ValueError:  # other JSON5, which OpenClaw would also rewrite in this way
        text = json.dumps(config, indent=2, ensure_ascii=False) + "\n"
    ours = our_agents(config, folder)
    for agent in [name for name in _agents(config) if name not in ours]:
        text = _unlisted(text, agent, ours, original)
    for keys in [*((*ENTRIES, name) for name in ours), *([SERVER] if launcher.is_ours(at(config, *SERVER)) else [])]:
        text = _restored(text, keys, original)
    left = list(_agents(parse(text)))
    return _alone_again(text, left[0], folder.parent, original) if len(left) == 1 else text
