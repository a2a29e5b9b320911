"""Clearing ordinary shell commands without parsing them.

Each test here may say "look closer" too often, and must never clear what the full rules would stop.
"""

from proofcrew.policy.paths import has_source_suffix, protection

_SEPARATE = str.maketrans(dict.fromkeys(";&|()<>{}`=,$", " "))
_RISKY = {"rm", "-delete", "push", "reset", "clean", "drop", "truncate", "dropdb", "crew", "proofcrew"}
_WRITERS = {"rm", "tee", "cp", "mv", "ln", "install", "rsync", "dd", "touch", "unlink", "shred", "curl", "wget"}
_PATCHERS = {"patch", "apply"}
_EDITORS = {"sed", "gsed", "perl", "ruby"}
_SILENCERS = ("2>&1", ">&2", ">/dev/null", "> /dev/null")


def words_of(command: str) -> set[str]:
    """Quotes and backslashes may join a word or end one, so both readings are kept."""
    text = command.lower().replace("\\\n", "").translate(_SEPARATE)
    joined = spaced = text
    for mark in ("\\n", "\\", "'", '"'):
        spaced = spaced.replace(mark, " ")
        joined = joined.replace(mark, "") if len(mark) == 1 else joined
    words = {*joined.split(), *spaced.split()}
    return words | {word.rpartition("/")[2] for word in words}


def _may_write(command: str, words: set[str]) -> bool:
    for silencer in _SILENCERS:
        command = command.replace(silencer, "")
    in_place = words & _EDITORS and any(word.startswith("-") and "i" in word for word in words)
    scripted = "open(" in command or ".write" in command or "File" in command
    return ">" in command or bool(in_place or words & _WRITERS or words & _PATCHERS) or scripted


def may_harm(command: str, words: set[str], folder: str) -> bool:
    if words & _RISKY:
        return True
    return _may_write(command, words) and ("{" in command or any(map(protection, (folder, *words))))


def may_edit_source(command: str, words: set[str]) -> bool:
    return _may_write(command, words) and any(map(has_source_suffix, words))
