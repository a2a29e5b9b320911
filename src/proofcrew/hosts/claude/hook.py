"""The entry point of every hook and of the status line.

It runs on each tool call, under `python -I -S`. So this module, and each one that an ordinary event reaches, imports
only `os`, `policy`'s import-free modules and its like. The rest is imported where an event turns out to need it.
"""

import os
import sys

from proofcrew.hosts.claude.wire import Answer, Event, claude_state, dumps, loads, use_packages


def _after_tool(event: Event) -> Answer:
    from proofcrew.policy.paths import PLANS

    if event.tool in ("Agent", "Task"):
        use_packages()
        from proofcrew.hosts.claude.delegations import after_delegation

        return after_delegation(event)
    if event.tool == "TodoWrite":
        from proofcrew.hosts.claude.todos import keep_todos

        keep_todos(event)
    elif PLANS in event.text("tool_input", "file_path"):
        use_packages()
        from proofcrew.hosts.claude.plan_files import after_plan_write

        return after_plan_write(event)
    return {}


def _in_conversation(event: Event) -> Answer:
    if event.name == "UserPromptSubmit":
        from proofcrew.hosts.claude.prompts import on_prompt

        return on_prompt(event)
    if event.name == "PostToolUse":
        return _after_tool(event)
    if event.name == "SessionStart":
        use_packages()
        from proofcrew.hosts.claude.greeting import on_start

        return on_start(event)
    if event.name in ("Stop", "SessionEnd") and event.session and os.path.exists(claude_state("modes", event.session)):
        use_packages()
        from proofcrew.hosts.claude.stopping import on_end, on_stop

        return on_stop(event) if event.name == "Stop" else on_end(event)
    return {}


def answer(event: Event) -> Answer:
    in_worker = bool(os.environ.get("CREW_RUN"))
    if event.name == "PreToolUse":
        from proofcrew.hosts.claude.tool_use import before_tool

        return before_tool(event, in_worker)
    return {} if in_worker else _in_conversation(event)


def main(arguments: list[str]) -> None:
    """Never exits 2, which would block the user's work over a fault of ours."""
    try:
        event = Event(loads(sys.stdin.buffer.read().decode(errors="replace")))
    except ValueError as error:
        print(f"crew: the hook's input is {error}, so it was ignored", file=sys.stderr)
        return
    try:
        if arguments[:1] == ["status-line"]:
            from proofcrew.hosts.claude.status_line import status_line

            said = status_line(event, full="full" in arguments)
        else:
            said = dumps(found) if (found := answer(event)) else ""
    except OSError as error:
        sys.exit(f"crew: {error}; run `crew doctor`")
    if said:
        sys.stdout.buffer.write(f"{said}\n".encode(errors="replace"))
    if sys.flags.no_site:  # as the registered command: Python's orderly exit would add a tenth to its time
        sys.stdout.flush()
        os._exit(0)
