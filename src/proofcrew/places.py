"""Where crew keeps what belongs to this machine. Hooks load this on every call, so it asks no git and no library."""

import os
import sys


def _platform_folder(variable: str, usual: str) -> str:
    usual = "Library/Application Support" if sys.platform == "darwin" else usual
    return os.path.join(os.environ.get(variable, "").strip() or os.path.expanduser(f"~/{usual}"), "crew")


def state_folder() -> str:
    return _platform_folder("XDG_STATE_HOME", ".local/state")


def user_settings_file() -> str:
    return os.path.join(_platform_folder("XDG_CONFIG_HOME", ".config"), "config.toml")


def checkout_of(folder: str) -> str | None:
    while not os.path.exists(f"{folder}/.git"):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def folder_key(folder: str) -> str:
    """A file name that stands for a folder."""
    digest = int.from_bytes(os.fsencode(os.path.realpath(folder)), "big") % (2**89 - 21)
    return f"{digest:x}"
