"""Seeing a run through from the command line, and putting its questions to the person at the terminal."""

import click

from proofcrew.cli.output import at_terminal, say
from proofcrew.cli.progress import progress
from proofcrew.cli.summary import present, question_lines
from proofcrew.engines import control
from proofcrew.engines.control import Handle
from proofcrew.engines.report import report
from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Question

detach_option = click.option("--detach", is_flag=True, help="Return at once, and let the run go on by itself.")


def _line(prompt: str) -> str:
    return click.prompt(prompt, default="", show_default=False, err=True)


def _interview(question: Question) -> str:
    say("Answer each in a line. Leave them all empty to go on without.")
    replies = {number: _line(f"{number}") for number in range(1, len(question.items) + 1)}
    return "\n".join(f"{number}. {reply}" for number, reply in replies.items() if reply)


def _red_base(handle: Handle, question: Question) -> bool:
    if click.confirm("Must they pass in the end?", default=True, err=True):
        return True
    if click.confirm("Save them as known_failures in .crew/config.toml?", default=False, err=True):
        from proofcrew.config.settings import add_to_project

        add_to_project(handle.repo.root, "known_failures", question.items)
    return False


def _verdict(question: Question) -> tuple[bool, str] | None:
    edit = ["edit"] if question.kind == "checkpoint" and question.plan_file else []
    feedback = ["feedback"] if question.kind in ("checkpoint", "finding", "blocked") else []
    choices = ["yes", *edit, *feedback, "no", "later"]
    prompt = "Go on? " + ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        said = _line(prompt).strip().lower()
        match next((choice for choice in choices if said and choice.startswith(said)), None):
            case "edit":
                click.edit(filename=question.plan_file)
            case "feedback" if text := _line("Feedback"):
                return False, text
            case "yes" | "no" as choice:
                return choice == "yes", ""
            case "later":
                return None
            case _:
                pass


def _put(handle: Handle, key: str, question: Question) -> bool:
    """False if the person leaves it for later."""
    click.echo("\n" + "\n".join(question_lines(question)), err=True)
    while True:
        if question.kind == "interview":
            reply = True, _interview(question)
        elif question.kind == "pick":
            reply = True, _line("Your choice, or nothing to leave it to the crew")
        else:
            reply = (_red_base(handle, question), "") if question.kind == "red-base" else _verdict(question)
        try:
            if reply:
                control.answer(handle.record, key, question, *reply)
            return reply is not None
        except CrewError as error:  # in the edited plan
            say(str(error), "error")


def attend(handle: Handle, *, detach: bool, as_json: bool) -> int:
    record = handle.record
    if detach:
        control.detach(handle)
        return present(report(record), as_json)
    while True:
        with progress(record) as tick:
            control.advance(handle, tick)
        handle = Handle(handle.repo, record)
        waiting = control.open_questions(record) if record.row().status == "waiting" else {}
        try:
            if as_json or not at_terminal() or not sum(_put(handle, key, one) for key, one in waiting.items()):
                break
        except click.Abort:  # the run stays waiting
            break
    say("")
    return present(report(record), as_json)
