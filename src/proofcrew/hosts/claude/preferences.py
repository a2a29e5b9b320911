"""The `[claude]` and `[guard]` settings for a hook, from a cache that lasts until one of their sources changes."""

import os

from proofcrew.hosts.claude.wire import Event, claude_state, loads, read_text, use_packages
from proofcrew.places import checkout_of, folder_key, user_settings_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CACHE = "settings"


def _stamp(root: str) -> str:
    files = (user_settings_file(), f"{root}/.crew/config.toml", __file__)  # the last changes with an upgrade
    found = [os.stat(file) if os.path.exists(file) else None for file in files]
    variables = [item for item in os.environ.items() if item[0].startswith("CREW_CLAUDE_")]
    return repr([*(stat and (stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in found), *variables])


def preferences(event: Event) -> "dict[str, Any]":
    """`claude` and `guard` as plain tables, and `problems` with the files that had to be passed over."""
    project = os.environ.get("CLAUDE_PROJECT_DIR")  # stays the same when the model enters a submodule
    root = (checkout_of(project) or project) if project else event.root
    cache, stamp = claude_state(CACHE, folder_key(root)), _stamp(root)
    kept_stamp, _, kept = read_text(cache).partition("\n")
    try:
        found = loads(kept) if kept_stamp == stamp else {}
    except ValueError:  # a damaged cache must not switch the guard off
        found = {}
    return found if "guard" in found else _reload(root, cache, stamp)


def _reload(root: str, cache: str, stamp: str) -> "dict[str, Any]":
    use_packages()
    import contextlib
    from pathlib import Path

    import msgspec

    from proofcrew import atomic
    from proofcrew.hosts.claude.scope import hook_settings

    document = msgspec.json.encode(hook_settings(Path(root)))
    with contextlib.suppress(OSError):  # without the cache a hook is slower, and as right
        os.makedirs(os.path.dirname(cache), exist_ok=True)
        atomic.replace(cache, stamp.encode() + b"\n" + document)
    return msgspec.json.decode(document)
