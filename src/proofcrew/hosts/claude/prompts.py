"""The user's own prompt: the one place where a mode starts and where a person's approval is seen."""

import os
import sys

from proofcrew.hosts.claude.preferences import preferences
from proofcrew.hosts.claude.wire import Answer, Event, notice, read_text, use_packages
from proofcrew.policy.keywords import alone, crew_command, prefixed

_COMMANDS = os.path.join(os.path.dirname(__file__), "../../data/claude/plugin/commands")


def on_prompt(event: Event) -> Answer:
    prompt = event.text("prompt")
    if not event.session or event.in_subagent or prompt.lstrip().startswith("<task-notification>"):
        return {}
    command, rest = crew_command(prompt) or ("", "")
    _note_grants(event, command, rest)
    if command:
        return _on_command(event, command, rest)
    settings = preferences(event)["claude"]
    if alone(prompt, settings["cancel"]):
        return _answer(event, *_cancel(event) or ("no mode is on in this conversation; `crew cancel` stops a run", ""))
    for kind in ("ralph", "ultrawork") if settings["mode"] == "standalone" else ():
        if (task := prefixed(prompt, settings[kind])) is not None:
            use_packages()
            from proofcrew.hosts.claude.starting import start_ralph, start_ultrawork

            if kind == "ralph":
                return start_ralph(event, task, settings["rounds"], settings["gate_wait"])
            return start_ultrawork(event, task)
    return {}


def _answer(event: Event, for_user: str, for_model: str) -> Answer:
    return (notice(for_user) if for_user else {}) | (event.context(for_model) if for_model else {})


def _on_command(event: Event, command: str, rest: str) -> Answer:
    done = _approve(event, rest) if command == "approve" else _cancel(event) if command == "cancel" else None
    for_user, for_model = done or ("", "")
    if event.text("prompt").lstrip().startswith("/crew ") and command.isalpha():  # the same as `/crew:COMMAND`
        body = read_text(f"{_COMMANDS}/{command}.md").partition("\n---\n")[2]
        for_model = f"{for_model}\n{body.replace('$ARGUMENTS', f'what follows `/crew {command}`')}".strip()
    return _answer(event, for_user, for_model)


def _words(text: str) -> list[str]:
    import shlex

    try:
        return shlex.split(text)
    except ValueError:  # prose, with an apostrophe
        return text.split()


def _grants(command: str, rest: str) -> list[str]:
    if not command:
        return []
    use_packages()
    from proofcrew.policy.approvals import granted

    return granted([command, *_words(rest)])


def speaks_for_user(prompt: str) -> bool:
    command, rest = crew_command(prompt) or ("", "")
    return command == "approve" or bool(_grants(command, rest))


def _note_grants(event: Event, command: str, rest: str) -> None:
    """What the user typed after `/crew`, the model may pass on, until the user's next prompt."""
    if grants := _grants(command, rest):
        event.remember("given", "\n".join(grants))
    elif os.path.exists(event.memo("given")):
        os.unlink(event.memo("given"))


def _approve(event: Event, rest: str) -> tuple[str, str]:
    """Done here, so that what is approved is what the user typed, and the model has no part in it."""
    import subprocess

    command = [sys.executable, "-P", "-m", "proofcrew", "approve", "--detach", *_words(rest)]
    done = subprocess.run(command, cwd=event.folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if not done.stdout:  # there is no report
        problem = done.stderr.decode(errors="replace").strip().removeprefix("crew: ")
        return f"nothing was approved: {problem}", f"crew: nothing was approved: {problem}"
    return "approved", f"crew: the user's approval is recorded.\n{done.stdout.decode(errors='replace')[:4000]}"


def _cancel(event: Event) -> tuple[str, str] | None:
    use_packages()
    from proofcrew.hosts.claude import chain_progress, modes

    ended = any([modes.end(event.session), chain_progress.end(event.session)])
    return ("cancelled", "crew: the user cancelled this conversation's mode. Stop that work.") if ended else None
