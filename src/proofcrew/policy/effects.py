"""The files that one simple command would change, and the folders that it would delete whole."""

import posixpath
import re

from proofcrew.policy.options import parse, program, unwrapped
from proofcrew.policy.shell import UNKNOWN, Command

_EVERY_OPERAND = ("rm", "unlink", "shred", "tee", "touch", "truncate", "mv")
_COPIERS = ("cp", "mv", "ln", "install", "rsync")
_DOWNLOADS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document")}
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_OTHER_TESTS = ("-regex", "-iregex", "-empty", "-newer", "-mtime", "-mmin", "-atime", "-size", "-xtype", "-lname")
_SCRIPTED_WRITE = re.compile(
    r"""open\(\s*['"]([^'"]+)['"]\s*,\s*(?:mode=)?['"][wax]"""
    r"""|Path\(\s*['"]([^'"]+)['"]\s*\)\.write_"""
    r"""|(?:write|append)File(?:Sync)?\(\s*['"]([^'"]+)['"]"""
)
_PATCHED = re.compile(r"^\+\+\+ (?:b/)?(\S+)", re.MULTILINE)


def _copied(name: str, arguments: list[str]) -> list[str]:
    valued = ("--exclude", "--include", "-e") if name == "rsync" else ("-t", "--target-directory", "-m", "-o", "-g")
    options, operands = parse(arguments, valued)
    folder = options.get("-t") or options.get("--target-directory")
    if not folder and len(operands) < 2:
        return []
    *sources, target = [*operands, folder] if folder else operands
    if folder or len(sources) > 1 or target.endswith("/") or target in (".", ".."):
        return [posixpath.join(target, posixpath.basename(source)) for source in sources]
    return [target]


def _edited_in_place(arguments: list[str]) -> list[str]:
    scripts = ("-e", "-f", "--expression", "--file")
    # What follows `-i` in the same word is the suffix of a backup, and the macOS form is `-i ''`.
    words = [re.sub(r"^(-[a-zA-Z0-9]*?i).*", r"\1", word) for word in arguments if word]
    options, operands = parse(words, (*scripts, "-M", "-I"))
    if not options.keys() & {"-i", "--in-place"}:
        return []
    return operands if options.keys() & scripts else operands[1:]


def _found_and_deleted(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Of a `find` that deletes: the folders that it empties, and the names that it picks."""
    started = [unwrapped(arguments[at + 1 :], "")[0] for at, word in enumerate(arguments) if word.startswith("-exec")]
    if "-delete" not in arguments and "rm" not in map(program, started):
        return [], []
    tests = [at for at, word in enumerate(arguments[:-1]) if word in _NAME_TESTS and arguments[at + 1] != "*"]
    if tests or any(word in _OTHER_TESTS for word in arguments):
        kept = [at for at in tests if arguments[at - 1] in ("!", "-not") or "-prune" in arguments[at + 2 : at + 3]]
        return [], [arguments[at + 1] for at in tests if at not in kept]
    first_test = next(at for at, word in enumerate(arguments) if word.startswith("-") and len(word) > 2)
    return [word for word in arguments[:first_test] if not word.startswith("-")] or ["."], []


def _named_outputs(command: Command) -> list[str]:
    name, arguments = program(command.words), command.words[1:]
    if name in ("sed", "gsed", "perl", "ruby"):
        return _edited_in_place(arguments)
    if name == "dd":
        return [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
    if name in _DOWNLOADS:
        options, _ = parse(arguments, _DOWNLOADS[name])
        return [options[option] for option in _DOWNLOADS[name] if option in options]
    if name == "find":
        emptied, picked = _found_and_deleted(arguments)
        return emptied + picked
    if name == "patch" or (name == "git" and "apply" in arguments):
        return _PATCHED.findall(command.stdin)
    if name.startswith(("python", "node")):
        return ["".join(groups) for groups in _SCRIPTED_WRITE.findall("\n".join([*arguments, command.stdin]))]
    operands = parse(arguments, ("--reference",))[1] if name in _EVERY_OPERAND else []
    return operands + (_copied(name, arguments) if name in _COPIERS else [])


def written(command: Command) -> list[str]:
    return [command.path(word) for word in (*command.redirected_to, *_named_outputs(command)) if word]


def deleted_whole(command: Command) -> list[str]:
    name, arguments = program(command.words), command.words[1:]
    options, operands = parse(arguments)
    if name == "find":
        operands = _found_and_deleted(arguments)[0]
    elif name != "rm" or not options.keys() & {"-r", "-R", "--recursive"}:
        return []
    return [
        re.sub(r"(/\.?\*+){1,9}$", "", command.path(word)) or "/" for word in operands if word and UNKNOWN not in word
    ]
