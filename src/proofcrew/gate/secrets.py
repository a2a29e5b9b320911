"""Finding credentials with detect-secrets' rules, which load in a process of their own: they cost 20 MB."""

import re
import subprocess
import sys

import msgspec
from msgspec import Struct

Line = tuple[str, int, str]  # path, number, text

_TOKEN = re.compile(r"[A-Za-z0-9+/_-]{20,}")
_MIXED = re.compile(r"\d[A-Za-z]|[A-Z]{12}|[A-Za-z]\d\d|\d{8}|([a-z][A-Z].{0,3}){4}|^(gh._|sk-|xox|[rs]k_live)")
_TELLING = re.compile(r"PRIVATE KEY|PuTTY-User|://[^/\s:]+:[^/\s]+@|_authToken|xox.-")


class Hit(Struct, frozen=True):
    path: str
    line: int
    kind: str
    value: str


def may_hold_one(line: str) -> bool:
    """A cheap test that ordinary code does not pass."""
    return bool(_TELLING.search(line)) or any(map(_MIXED.search, _TOKEN.findall(line)))


def scan(lines: list[Line]) -> list[Hit]:
    if not lines:
        return []
    asked = msgspec.msgpack.encode([(index, _bytes(path), _bytes(text)) for index, (path, _, text) in enumerate(lines)])
    # -P: the folder that crew was started in is the user's, and must not supply modules.
    command = [sys.executable, "-P", "-m", "proofcrew.gate.secret_rules"]
    said = subprocess.run(command, input=asked, stdout=subprocess.PIPE, check=True, start_new_session=True).stdout
    found = msgspec.msgpack.decode(said, type=list[tuple[int, str, str]])
    return [Hit(*lines[index][:2], kind, value) for index, kind, value in found]


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
