"""What is left on a conversation's todo list, whichever of Claude Code's two kinds it uses."""

import os

from proofcrew.hosts.claude.wire import Event, loads, read_text

_OPEN = ("pending", "in_progress")


def keep_todos(event: Event) -> None:
    """`TodoWrite` sends the whole list each time, and stores it nowhere."""
    if not event.in_subagent and type(event.get("tool_input", "todos")) is list:
        left = [todo.get("content") for todo in event.objects("tool_input", "todos") if todo.get("status") in _OPEN]
        event.remember("todos", "\n".join(" ".join(str(content).split()) for content in left))


def open_todos(event: Event) -> list[str]:
    from proofcrew.config.roles import claude_folder

    left = read_text(event.memo("todos")).splitlines()
    folder = claude_folder() / "tasks" / (os.environ.get("CLAUDE_CODE_TASK_LIST_ID") or event.session)
    for file in sorted(folder.glob("*.json")):
        try:
            task = loads(read_text(str(file)))
        except ValueError:
            left.append(f"task {file.stem}, whose file cannot be read")
            continue
        left += [str(task.get("subject"))] if task.get("status") in _OPEN else []
    return left
