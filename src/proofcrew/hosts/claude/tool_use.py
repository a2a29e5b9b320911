"""Before a tool runs: the guard, what only the user may approve, and the delegation rule."""

import os

from proofcrew.hosts.claude.preferences import preferences
from proofcrew.hosts.claude.wire import Answer, Event, read_text, use_packages
from proofcrew.policy import screen
from proofcrew.policy.paths import PLANS, has_source_suffix, is_source, protection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from proofcrew.policy.guard import Allowance
    from proofcrew.policy.shell import Place

LONGEST_COMMAND = 500_000  # characters
_DELEGATE = "hand source changes to a subagent (the Agent tool), and check its work"


def before_tool(event: Event, in_worker: bool) -> Answer:
    main_thread = not in_worker and not event.in_subagent
    if event.tool in ("Bash", "Monitor"):
        return _before_shell(event, event.text("tool_input", "command"), main_thread)
    if event.tool in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
        path = event.text("tool_input", "file_path") or event.text("tool_input", "notebook_path")
        return _before_write(event, path, main_thread) if path and "\0" not in path else {}
    if event.tool in ("CronCreate", "ScheduleWakeup"):
        from proofcrew.hosts.claude.prompts import speaks_for_user

        if speaks_for_user(event.text("tool_input", "prompt")):  # it would come back as if the user had typed it
            return event.deny("Only the user can approve, so a scheduled prompt may not. Ask them to type it.")
    return {}


def _terms(event: Event) -> "tuple[Place, Allowance]":
    from proofcrew.policy.guard import Allowance
    from proofcrew.policy.shell import Place

    own = preferences(event)["guard"]
    place = Place(event.folder, event.root, os.path.expanduser("~"))
    return place, Allowance(own["allow"], own["allow_paths"], own["allow_commands"])


def _before_write(event: Event, given: str, main_thread: bool) -> Answer:
    path = os.path.normpath(os.path.join(event.folder, os.path.expanduser(given)))
    real = os.path.realpath(path)
    for name in (path, real):
        if protection(name):
            use_packages()
            from proofcrew.policy.guard import judge_write

            if denial := judge_write(name, *_terms(event)):
                return event.deny(str(denial))
    if PLANS in path and not os.path.exists(path):
        use_packages()
        from proofcrew.hosts.claude.plan_files import before_plan_write

        return before_plan_write(event, path)
    source = main_thread and (_as_source(event, path) or _as_source(event, real))
    return _on_source_edit(event, source) if source and _rule(event) else {}


def _as_source(event: Event, path: str) -> str:
    """Its name in the project, if it is source. The project itself may have been reached through a link."""
    if not has_source_suffix(path):
        return ""
    for root in (event.root, os.path.realpath(event.root)):
        if is_source(path, root):
            return os.path.relpath(path.replace("\0", "…"), root)
    return ""


def _before_shell(event: Event, script: str, main_thread: bool) -> Answer:
    words = screen.words_of(script)
    watched = main_thread and screen.may_edit_source(script, words) and _rule(event)
    if not watched and not screen.may_harm(script, words, event.folder, os.path.expanduser("~")):
        return {}
    if len(script) > LONGEST_COMMAND:
        return event.deny(f"crew's guard reads commands of up to {LONGEST_COMMAND:,} characters; split this one.")
    use_packages()
    from proofcrew.policy.approvals import overreach
    from proofcrew.policy.effects import written
    from proofcrew.policy.guard import judge_commands
    from proofcrew.policy.shell import commands

    place, allowed = _terms(event)
    try:
        found = commands(script, place)
    except RecursionError:
        return event.deny("This command is nested too deeply for crew's guard to read; split it.")
    if reason := judge_commands(found, place, allowed) or overreach(found, read_text(event.memo("given")).split("\n")):
        return event.deny(str(reason))
    edited = [name for command in found for path in written(command) if (name := _as_source(event, path))]
    return _on_source_edit(event, edited[0]) if watched and edited else {}


def _rule(event: Event) -> str:
    """The level of the delegation rule, or "" if it has nothing more to say in this conversation."""
    settings = preferences(event)["claude"]
    level = settings["delegation"] if settings["mode"] == "standalone" else "off"
    return "" if level == "off" or (level == "warn" and os.path.exists(event.memo("warned"))) else level


def _on_source_edit(event: Event, name: str) -> Answer:
    if _rule(event) == "strict":
        return event.deny(f"crew: delegation is strict here, so the main thread may not edit {name}; {_DELEGATE}.")
    event.remember("warned", "")
    return event.context(f"crew: you are editing {name} yourself. Beyond a small fix, delegate: {_DELEGATE}.")
