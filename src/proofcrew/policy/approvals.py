"""What only the person may tell `crew`: approvals, waivers of the gate, and `--yes`."""

from collections.abc import Iterator, Sequence

from proofcrew.policy.options import program
from proofcrew.policy.shell import Command

_WAIVERS = ("--approve", "--may-change-tests", "--may-touch", "--known-failure", "--known-failures")
_BUDGETS = ("--budget", "--token-budget")  # on `resume`, these answer the question of a run that ran out
# What these confirm cannot be undone or reaches beyond the project, so a `--yes` for anything else does not count.
_CONFIRMED_BY_NAME = ("release", "gc", "feedback", "omc")
_VARIABLES = ("CREW_MAY_CHANGE_TESTS=", "CREW_MAY_TOUCH=", "CREW_KNOWN_FAILURES=")


def _privileges(arguments: Sequence[str]) -> Iterator[str]:
    valued = (*_WAIVERS, *(_BUDGETS if "resume" in arguments[:1] else ()))
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name in valued:
            yield f"{name} {value if equals else following}"
        elif word in ("--yes", "-y"):
            yield f"{arguments[0]} --yes" if arguments[0] in _CONFIRMED_BY_NAME else "--yes"
        elif word == "--no-check":
            yield word
    if list(arguments[:2]) == ["notes", "promote"]:
        yield "notes promote"


def granted(arguments: Sequence[str]) -> list[str]:
    """The privileges among the arguments that the person typed after `/crew`."""
    return list(_privileges(arguments))


def overreach(commands: list[Command], given: Sequence[str]) -> str | None:
    """Why the model may not run these commands, if it may not."""
    for command in commands:
        arguments = command.words[1:] if program(command.words) in ("crew", "proofcrew") else []
        if "--help" in arguments or "-h" in arguments:
            continue
        if arguments[:1] == ["approve"]:
            return "Only the user can approve. Show them what is waiting; they approve by typing /crew:approve."
        taken = [*_privileges(arguments), *(word for word in command.assignments if word.startswith(_VARIABLES))]
        if extra := next((privilege for privilege in taken if privilege not in given), None):
            return (
                f"Only the user can give crew `{extra}`. Run the command without it, or ask them to type it"
                " themselves, as `/crew SUBCOMMAND ARGUMENTS`."
            )
    return None
