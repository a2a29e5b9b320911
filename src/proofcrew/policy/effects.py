"""The files that one simple command would change, and the folders that it would delete whole."""

import itertools
import posixpath
import re

from proofcrew.policy import finding
from proofcrew.policy.options import git_arguments, has, parse, program, unwrapped
from proofcrew.policy.shell import UNKNOWN, Command

_EVERY_OPERAND = ("rm", "unlink", "shred", "tee", "sponge", "rimraf", "touch", "truncate", "mv")
_COPIERS = ("cp", "mv", "ln", "install", "rsync")
_RSYNC_VALUED = ("--exclude", "--include", "--exclude-from", "--filter", "-f", "-e")
_OUTPUTS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document"), "sort": ("-o", "--output")}
_KEYGEN_MAKES_NO_KEY = {"-l", "-y", "-e", "-i", "-B", "-F", "-L", "-R", "-Y"}
_SCRIPTED_WRITE = re.compile(
    r"""open\(\s*['"]([^'"]+)['"]\s*,\s*(?:mode=)?['"][wax]"""
    r"""|Path\(\s*['"]([^'"]+)['"]\s*\)\.write_"""
    r"""|(?:write|append)File(?:Sync)?\(\s*['"]([^'"]+)['"]"""
)
_SCRIPTED_DELETE = re.compile(r"""\b(?:rmtree|rmSync)\(\s*['"]([^'"]+)['"]""")
_PATCHED = re.compile(r"^\+\+\+ (?:b/)?(\S+)", re.MULTILINE)


def _copied(name: str, arguments: list[str]) -> list[str]:
    valued = _RSYNC_VALUED if name == "rsync" else ("-t", "--target-directory", "-m", "-o", "-g")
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


def _finds_and_deletes(arguments: list[str]) -> bool:
    return "-delete" in arguments or any(
        program(unwrapped(words, "")[0]) == "rm" for words in finding.started(arguments)
    )


def _changed_by_git(arguments: list[str], stdin: str) -> list[str]:
    verb, *rest = git_arguments(arguments) or [""]
    options, operands = parse(rest)
    if options.keys() & {"--cached", "--check", "-n", "--dry-run"}:
        return []
    return _PATCHED.findall(stdin) if verb == "apply" else operands if verb in ("mv", "rm") else []


def _scripted(pattern: re.Pattern[str], command: Command) -> list[str]:
    """The paths that `pattern` captures in inline Python or Node."""
    if not program(command.words).startswith(("python", "node")):
        return []
    return [found[found.lastindex or 0] for found in pattern.finditer("\n".join([*command.words[1:], command.stdin]))]


def _named_outputs(command: Command) -> list[str]:
    name, arguments = program(command.words), command.words[1:]
    if name in ("sed", "gsed", "perl", "ruby"):
        return _edited_in_place(arguments)
    if name == "dd":
        return [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
    if name in _OUTPUTS:
        options, _ = parse(arguments, _OUTPUTS[name])
        return [options[option] for option in _OUTPUTS[name] if option in options]
    if name == "openssl":
        return [word for option, word in itertools.pairwise(arguments) if option in ("-out", "-keyout")]
    if name == "ssh-keygen":
        options, _ = parse(arguments, ("-f", "-t", "-b", "-C", "-N", "-P", "-m", "-E"))
        return [] if options.keys() & _KEYGEN_MAKES_NO_KEY else [options.get("-f", "")]
    if name in ("awk", "gawk"):
        options, operands = parse(arguments, ("-i", "-f", "-v", "-F"))
        return operands[0 if "-f" in options else 1 :] if options.get("-i") == "inplace" else []
    if name == "find":
        return finding.picked(arguments) if _finds_and_deletes(arguments) else []
    if name == "git":
        return _changed_by_git(arguments, command.stdin)
    if name == "patch":
        return _PATCHED.findall(command.stdin)
    operands = parse(arguments, ("--reference",))[1] if name in _EVERY_OPERAND else []
    return operands + (_copied(name, arguments) if name in _COPIERS else [])


def written(command: Command) -> list[str]:
    named = (*command.redirected_to, *_named_outputs(command), *_scripted(_SCRIPTED_WRITE, command))
    return [command.path(word) for word in (*named, *_scripted(_SCRIPTED_DELETE, command)) if word]


def deleted_whole(command: Command) -> list[str]:
    name, arguments = program(command.words), command.words[1:]
    options, operands = parse(arguments, _RSYNC_VALUED if name == "rsync" else ())
    if name == "find":
        operands = finding.folders(arguments) if _finds_and_deletes(arguments) and finding.takes_all(arguments) else []
    elif name == "rsync" and "--delete" in options and not has(options, "-n", "--dry-run"):
        sources, operands = operands[:-1], operands[-1:]
        # Without the slash a source is copied into the target, and only that copy is pruned.
        operands = operands if any(source.endswith(("/", "/.")) for source in sources) else []
    elif name != "rimraf" and not (name == "rm" and has(options, "-r", "-R", "--recursive")):
        operands = _scripted(_SCRIPTED_DELETE, command)
    return [
        re.sub(r"(/\.?\*+){1,9}$", "", command.path(word)) or "/" for word in operands if word and UNKNOWN not in word
    ]
