"""Replacing a file in one step."""

import _thread  # hooks load this module, and `threading` is slow to import
import os


def replace(path: "str | os.PathLike[str]", content: bytes, mode: int = 0o666) -> None:
    """A link is written through, and a file that exists keeps its permissions. The folder must exist."""
    real = os.path.realpath(path)
    draft = f"{real}.{os.getpid()}.{_thread.get_ident():x}.crew-new"
    exists = os.path.exists(real)
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600 if exists else mode)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        if exists:
            os.chmod(draft, os.stat(real).st_mode)
        os.replace(draft, real)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
