"""Telling a program's options from its operands, and seeing through programs that only start another."""

import posixpath
from collections.abc import Collection

# For each wrapper: its options that take a value, and how many operands come before the command.
_WRAPPERS: dict[str, tuple[str, int]] = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E --timeout", 1),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o", 0),
    "exec": ("-a", 0),
    "watch": ("-n --interval", 0),
    "xargs": ("-I -n -P -d -L -s -a -E", 0),
    "parallel": ("-j -n -I --jobs", 0),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with --python -p", 0),
    "uv run": ("--with --python -p --project --directory --extra --group --env-file", 0),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "bunx"), ("", 0)),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "pdm run", "bundle exec", "pnpm exec"), ("", 0)),
}
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


def program(words: list[str]) -> str:
    return posixpath.basename(words[0]).lower() if words else ""


def _takes_next(option: str, valued: Collection[str]) -> bool:
    """Of grouped letters, as in `sudo -iu NAME`, only the last can."""
    if option.startswith("--"):
        return option in valued
    return [at for at, letter in enumerate(option) if at and f"-{letter}" in valued][:1] == [len(option) - 1]


def after_options(arguments: list[str], valued: Collection[str]) -> list[str]:
    """From the first operand on."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if _takes_next(arguments[index], valued) else 1
    return arguments[index:]


def git_arguments(arguments: list[str]) -> list[str]:
    """From git's subcommand on."""
    return after_options(arguments, _GIT_VALUED)


def has(options: Collection[str], *names: str) -> bool:
    """A long option may be cut short, as `--har` for `--hard`."""
    return any(given == name or (len(given) > 3 and name.startswith(given)) for given in options for name in names)


def parse(arguments: list[str], valued: Collection[str] = ()) -> tuple[dict[str, str], list[str]]:
    """Options with their values, in any order and with `-abc` taken apart, and the operands."""
    options: dict[str, str] = {}
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options[name] = next(rest, "") if name in valued and not equals else value
        elif word.startswith("-") and word != "-":
            for index, letter in enumerate(word[1:], 2):
                if f"-{letter}" in valued:
                    options[f"-{letter}"] = word[index:] or next(rest, "")
                    break
                options[f"-{letter}"] = ""
        else:
            operands.append(word)
    return options, operands


def unwrapped(words: list[str], stdin: str) -> tuple[list[str], list[str]]:
    """The command that really runs, and the `NAME=value` words that its wrappers were given."""
    assignments: list[str] = []
    while True:
        name = program(words)
        name = name if name in _WRAPPERS else " ".join([name, *words[1:2]])
        if name.startswith("python") and name.endswith(" -m"):
            words = words[2:]
            continue
        if name not in _WRAPPERS or (name == "command" and words[1:2] in (["-v"], ["-V"])):
            return words, assignments
        valued, skipped = _WRAPPERS[name]
        words = after_options(words[len(name.split()) :], valued.split())[skipped:]
        while words and "=" in words[0] and words[0].partition("=")[0].isidentifier():
            assignments.append(words[0])
            words = words[1:]
        if name == "xargs":
            words = [*words, *stdin.split()]
        elif len(words) == 1 and " " in words[0] and name in ("watch", "env"):
            words = ["eval", *words]
