"""The guard: which writes and commands are accidents that cannot be undone."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from proofcrew.policy.effects import deleted_whole, written
from proofcrew.policy.options import git_arguments, has, parse, program
from proofcrew.policy.paths import protection
from proofcrew.policy.shell import Command, Place

# For each rule: what it stops, and what to do instead.
RULES = {
    "env-file": ("changes an environment file", "change .env.example, or ask the user"),
    "key-file": ("changes a key or credentials", "ask the user to do it"),
    "git-folder": ("changes git's own files", "use a git command"),
    "delete-tree": ("deletes the root, the home folder or the repository", "name the folders to delete"),
    "force-push": ("overwrites the remote's history", "use --force-with-lease"),
    "hard-reset": ("discards uncommitted work", "use `git stash` or `git reset --keep`"),
    "force-clean": ("deletes untracked files", "list them with `git clean -n`, and delete those you mean"),
    "drop-table": ("drops or empties a table or a database", "write a migration, or ask the user"),
}
_SQL_CLIENTS = {"psql", "pgcli", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client", "cockroach"}
_REMOTE = ("docker", "docker-compose", "podman", "kubectl", "ssh")
_SQL_ASIDES = re.compile(r"'[^']*'|--\s[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SQL_DROP = re.compile(r"\bdrop\s+(table|database|schema)\b|(^|[;\n=])[ \t]*truncate\s+[\w\"`]", re.IGNORECASE)
_SYSTEM_FOLDERS = ("/bin", "/boot", "/etc", "/home", "/lib", "/opt", "/root", "/sbin", "/usr", "/var", "/Users")


class Allowance(NamedTuple):
    """What the user's own settings let through."""

    rules: Sequence[str] = ()
    paths: Sequence[str] = ()
    commands: Sequence[str] = ()


class Denial(NamedTuple):
    rule: str
    subject: str

    def __str__(self) -> str:
        harm, remedy = RULES[self.rule]
        subject = self.subject.replace("\0", "…")[:200]
        return f"crew's guard stopped this ({self.rule}): `{subject}` {harm}. Do not work around it; {remedy}."


def judge_write(path: str, place: Place, allowed: Allowance) -> Denial | None:
    rule = protection(path)
    if not rule or rule in allowed.rules:
        return None
    names = (path, path.removeprefix(f"{place.root}/"), path.rpartition("/")[2], "~" + path.removeprefix(place.home))
    return None if any(fnmatchcase(name, glob) for name in names for glob in allowed.paths) else Denial(rule, path)


def judge_commands(commands: list[Command], place: Place, allowed: Allowance) -> Denial | None:
    for command in commands:
        line = " ".join(command.words)
        if any(fnmatchcase(line, glob) for glob in allowed.commands):
            continue
        for rule in _broken_rules(command, place):
            if rule not in allowed.rules:
                return Denial(rule, line)
        for path in written(command):
            if denial := judge_write(path, place, allowed):
                return denial
    return None


def _broken_rules(command: Command, place: Place) -> Iterator[str]:
    precious = (place.root, place.home, *_SYSTEM_FOLDERS)
    if any(f"{kept}/".startswith(f"{gone.rstrip('/')}/") for gone in deleted_whole(command) for kept in precious):
        yield "delete-tree"
    if program(command.words) == "git" and (rule := _git_rule(git_arguments(command.words[1:]))):
        yield rule
    if _drops_data(command):
        yield "drop-table"


def _git_rule(arguments: list[str]) -> str:
    verb = "".join(arguments[:1])
    options, operands = parse(arguments[1:], ("-o", "-e", "--exclude", "--push-option"))
    if has(options, "-n", "--dry-run", "-h", "--help"):
        return ""
    forced = has(options, "-f", "--force")
    if verb == "push" and (forced or has(options, "--mirror") or any(ref.startswith("+") for ref in operands)):
        return "force-push"
    if verb == "reset" and has(options, "--hard"):
        return "hard-reset"
    return "force-clean" if verb == "clean" and forced else ""


def _drops_data(command: Command) -> bool:
    name, texts = program(command.words), [*command.words[1:], command.stdin]
    texts += [text[2:] for text in texts if text.startswith(("-c", "-e"))]  # as in -e"DROP TABLE t"
    names = {name}
    if name in _REMOTE:  # the client is among the arguments, and its whole command line may be one of them
        names = {program([word]) for text in command.words for word in text.split()}
        texts += [quoted for text in texts if text.startswith(tuple(_SQL_CLIENTS)) for quoted in text.split("'")]
    if "--help" in texts or ":memory:" in texts:
        return False
    if "dropdb" in names or ("mysqladmin" in names and "drop" in texts):
        return True
    return bool(names & _SQL_CLIENTS) and any(_SQL_DROP.search(_SQL_ASIDES.sub(" ", text)) for text in texts)
