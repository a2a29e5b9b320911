"""Which tools a role gets, in Claude Code's names. Each backend translates these to its own."""

from collections.abc import Mapping, Sequence

from proofcrew.backends.contract import Turn
from proofcrew.model.settings import McpServer

READING = ("Read", "Grep", "Glob")
EDITING = ("Edit", "Write", "NotebookEdit")
OPTIONAL = ("WebFetch", "WebSearch")  # only for roles that name them
DOCS = "docs"  # the name of the one MCP server


def split(rule: str) -> tuple[str, str]:
    """`Bash(git diff:*)` is the tool `Bash` with the pattern `git diff:*`."""
    name, _, pattern = rule.strip().partition("(")
    pattern = pattern.removesuffix(")")
    return name, "" if pattern == "*" else pattern


def granted(turn: Turn) -> list[str]:
    """The role's rules, without those that it may not have."""
    role = turn.call.role
    usual = [*READING, "Edit", "Write", "Bash"] if role.writes else READING
    # Even `git diff` can write a file, so a reader has a shell only where the sandbox keeps its folder read-only.
    shell = ["Bash"] if role.writes or turn.site.sandbox else []
    possible = {*READING, *OPTIONAL, *shell, *(EDITING if role.writes else ())}
    possible -= {name for name, pattern in map(split, role.disallowed_tools) if not pattern}
    return [rule for rule in (usual if role.tools is None else role.tools) if split(rule)[0] in possible]


def names(turn: Turn) -> list[str]:
    return list(dict.fromkeys(split(rule)[0] for rule in granted(turn)))


def translated(turn: Turn, own: Mapping[str, Sequence[str]]) -> list[str]:
    """The granted tools in a CLI's own names. One with a pattern is left out, since the name alone grants more."""
    whole = [name for name, pattern in map(split, granted(turn)) if not pattern]
    return list(dict.fromkeys(tool for name in whole for tool in own.get(name, ())))


def stdio_server(server: McpServer) -> dict[str, object]:
    """The entry for an MCP server that is a program, in the form that most CLIs share; empty if it is not one."""
    return {"command": server.command[0], "args": server.command[1:]} if server.command else {}


def command_prefixes(rules: Sequence[str]) -> list[str]:
    """How the commands start that the `Bash(...)` rules among `rules` are about."""
    patterns = [pattern for name, pattern in map(split, rules) if name == "Bash"]
    return [prefix for pattern in patterns if (prefix := pattern.partition("*")[0].rstrip(": "))]


def warn_of_patterns(turn: Turn, *, commands_kept: bool) -> None:
    """For CLIs that cannot express what a rule's pattern means."""
    rules = [*granted(turn), *turn.call.role.disallowed_tools]
    lost = [rule for rule in rules if split(rule)[1] and not (commands_kept and split(rule)[0] == "Bash")]
    if lost and not turn.conversation:
        turn.report("warning", f"{turn.call.route.backend} cannot apply the pattern of {', '.join(lost)}")
