"""When the model wants to stop while a mode is on."""

import re
from pathlib import Path

from msgspec.structs import replace

from proofcrew.git.commits import commit_uncommitted
from proofcrew.git.repo import find_repo
from proofcrew.hosts.claude import detached_gate, modes
from proofcrew.hosts.claude.modes import Mode
from proofcrew.hosts.claude.todos import open_todos
from proofcrew.hosts.claude.wire import Answer, Event, block, notice
from proofcrew.model.errors import CrewError
from proofcrew.model.evidence import Evidence
from proofcrew.model.findings import gist, one_line
from proofcrew.model.text import clip, counted, headline

STALEMATE = 3  # rounds in a row that change nothing
LONGEST_WAIT = 500  # seconds, within the timeout that the Stop hook is registered with
_CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
_BLOCKED = re.compile(  # at the start of a line or, in capitals, of a sentence
    r"(?:^[#> -]*(?:status: |I am |I'm )?blocked|[.!] (?-i:BLOCKED)) ?(?:$|\.$|(?::|\. |\u2014|- )(?P<reason>.*))"
    r"|^(?:I am|I'm) blocked (?P<cause>(?:because|by|on|until) .*)",
    re.IGNORECASE | re.MULTILINE,
)
_ENDED = ("completed", "failed", "killed")
_NOT_BLOCKED = ("no", "none", "nothing", "false", "n/a", "0")


def on_end(event: Event) -> Answer:
    """The mode stays, since the conversation can be resumed. Its gate does not."""
    detached_gate.stop_jobs(modes.folder_of(event.session))
    return {}


def on_stop(event: Event) -> Answer:
    unfinished = [task for task in event.objects("background_tasks") if task.get("status") not in _ENDED]
    if any(task.get("type") == "subagent" for task in unfinished):
        return {}  # its result wakes the conversation, which will then stop again
    try:
        mode = modes.load(event.session)
        if mode and mode.kind == "ralph" and not _yields(event):
            return _ralph(event, mode)
    except (CrewError, OSError) as error:
        return _release(event, f"the mode has ended, and nothing is proved: {error}")
    modes.end(event.session)
    return {}


def _yields(event: Event) -> bool:
    from proofcrew.hosts.claude.preferences import preferences

    return preferences(event)["claude"]["mode"] != "standalone"


def _release(event: Event, why: str) -> Answer:
    return notice(why) if modes.end(event.session) else {}


def _hold(event: Event, mode: Mode, why: str) -> Answer:
    return block(why) if modes.save(event.session, mode) else {}


def why_blocked(reply: str) -> str:
    """Empty unless the model gives up in this reply. What it shows in a block of code is not its own word."""
    prose = re.sub(r"[*`\r]|\b_+|_+\b", "", _CODE_BLOCK.sub("", reply))
    reasons = ((found["reason"] or found["cause"] or "").strip() for found in _BLOCKED.finditer(prose))
    return next((why or "no reason was given" for why in reasons if why.rstrip(".").lower() not in _NOT_BLOCKED), "")


def _ralph(event: Event, mode: Mode) -> Answer:
    if reason := why_blocked(event.text("last_assistant_message")):
        return _release(event, f"ralph has ended, blocked: {headline(reason, 300)}")
    evidence = None
    if mode.base:
        repo = find_repo(Path(mode.root))
        commit = commit_uncommitted(repo, repo.head())
        # Claude Code honours only eight blocks in a row, so each wait is twice the last.
        seconds = min(mode.gate_wait * 2**mode.waits, LONGEST_WAIT)
        evidence = detached_gate.evidence_for(modes.folder_of(event.session), repo, mode.base, commit, seconds)
        if evidence is None:
            pending = "crew: the gate is still running. Change nothing; run `crew status` once, then stop again."
            return _hold(event, replace(mode, waits=mode.waits + 1), pending)
    return _verdict(event, mode, evidence, open_todos(event))


def _verdict(event: Event, mode: Mode, evidence: Evidence | None, todos: list[str]) -> Answer:
    red = evidence if evidence and evidence.verdict != "passed" else None
    if not red and not todos:
        return _release(event, "ralph is done: " + ("the gate passed" if evidence else "no todo is left; unchecked"))
    left = gist(red) if red else f"{counted(len(todos), 'todo')} left"
    asked = [finding.fingerprint for finding in red.at("ask")] if red and red.verdict == "ask" else []
    if asked and asked == mode.asked and not todos:
        return _release(event, f"ralph has ended, and needs you: {left}. /crew:check shows it")
    seen = "\n".join([evidence.tree if evidence else "", *todos])
    unchanged = mode.unchanged + 1 if seen == mode.last_seen else 0
    if unchanged >= STALEMATE:
        return _release(event, f"ralph has ended in a stalemate, after {STALEMATE} rounds with no change: {left}")
    if mode.round >= mode.rounds:
        return _release(event, f"ralph has ended after {counted(mode.rounds, 'round')}, not done: {left}")
    mode = replace(mode, round=mode.round + 1, waits=0, last_seen=seen, unchanged=unchanged, asked=asked)
    return _hold(event, mode, _feedback(mode, red, todos))


def _feedback(mode: Mode, red: Evidence | None, todos: list[str]) -> str:
    findings = [*red.at("fail"), *red.at("ask")] if red else []
    parts = [
        *(f"- {one_line(finding)}\n{clip(finding.detail, 2000)}".rstrip() for finding in findings[:10]),
        *(f"- Open todo: {headline(todo, 200)}" for todo in todos[:20]),
    ]
    return "\n".join(
        [
            f"crew: ralph, round {mode.round} of {mode.rounds}. Not done yet:",
            clip("\n".join(parts), 6000),
            f"The task: {mode.task}",
            'Go on. If you cannot, end your reply with a line "BLOCKED: reason".',
        ]
    )
