"""Clearing ordinary shell commands without parsing them.

Each test here may say "look closer" too often, and must never clear what the full rules would stop.
"""

from proofcrew.policy.paths import has_source_suffix, protection

_SEPARATE = str.maketrans(dict.fromkeys(";&|()<>{}`=,$", " "))
_RISKY = {
    *("-delete", "--ha", "--har", "--hard", "--mi", "--mir", "--mirr", "--mirro", "--mirror", "crew", "proofcrew"),
    *("drop", "-cdrop", "-edrop", "truncate", "-ctruncate", "-etruncate", "dropdb", "rimraf", "--delete"),
}
_LEAD_ELSEWHERE = {"cd", "pushd", "xargs", "find"}
_WRITERS = {
    "rm",
    "tee",
    "sponge",
    "cp",
    "mv",
    "ln",
    "install",
    "rsync",
    "dd",
    "touch",
    "unlink",
    "shred",
    "curl",
    "wget",
}
_SOMETIMES_WRITERS = {"patch", "apply", "sort", "openssl", "ssh-keygen", "inplace"}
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
    return ">" in command or bool(in_place or words & _WRITERS or words & _SOMETIMES_WRITERS) or scripted


def _may_force(words: set[str]) -> bool:
    forced = any(word.startswith("+") or (word.startswith("-") and "f" in word) for word in words)
    return forced and "git" in words and ("push" in words or "clean" in words)


def _stays_below(command: str, words: set[str], folder: str, home: str) -> bool:
    """Whether every path in the command is spelled out, and lies in the folder, which does not hold the home."""
    if words & _LEAD_ELSEWHERE or any(sign in command for sign in ("..", *"$`~*{\\")):
        return False
    leads_out = any(word.startswith("/") or (word and not word.strip("./")) for word in words - {"/dev/null"})
    return not leads_out and not home.startswith(folder.rstrip("/") + "/")


def may_harm(command: str, words: set[str], folder: str, home: str) -> bool:
    if "rmtree(" in command or "rmSync(" in command:
        return True
    if words & _RISKY or _may_force(words) or ("rm" in words and not _stays_below(command, words, folder, home)):
        return True
    return _may_write(command, words) and ("{" in command or any(map(protection, (folder, *words))))


def may_edit_source(command: str, words: set[str]) -> bool:
    return _may_write(command, words) and any(map(has_source_suffix, words))
