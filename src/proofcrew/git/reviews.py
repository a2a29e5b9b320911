"""What CI and people with write access have said on the forge."""

from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from proofcrew.git.forge import Forge, Refused, fetch, get, pages
from proofcrew.model.errors import CrewError
from proofcrew.model.text import clip

_RED = ("failure", "timed_out", "startup_failure", "error")
_GREEN = ("success", "neutral", "skipped")


class _User(Struct, frozen=True):
    login: str


class _Said(Struct, frozen=True):
    """A comment, a comment on a line, or a review."""

    id: int
    user: _User | None = None  # None for a deleted account
    body: str | None = None
    state: str = ""
    path: str = ""
    line: int | None = None


class _Permission(Struct, frozen=True):
    permission: str


class _CheckRun(Struct, frozen=True):
    id: int
    name: str
    conclusion: str | None = None
    output: dict[str, object] = {}
    app: dict[str, object] | None = None


class _CheckRuns(Struct, frozen=True):
    check_runs: list[_CheckRun]


class _Status(Struct, frozen=True):
    context: str
    state: str
    description: str | None = None


class _Statuses(Struct, frozen=True):
    statuses: list[_Status]


class Comment(Struct, frozen=True):
    id: str
    text: str


class Job(Struct, frozen=True):
    name: str
    state: Literal["pending", "green", "red", "stopped"]  # `stopped`: cancelled, or waiting for a person
    said: str = ""
    log: int = 0  # the id of a GitHub Actions job


def _may_write(forge: Forge, login: str) -> bool:
    """A comment's `author_association` will not do: a member or collaborator may have only read access."""
    try:
        granted = get(forge, f"collaborators/{quote(login, safe='')}/permission", _Permission)
    except Refused as refusal:
        if refusal.status != 404:  # a bot, or an account that is gone
            raise
        return False
    return granted.permission in ("admin", "write")


def comments(forge: Forge, number: int, *, on_code: bool, writers: dict[str, bool]) -> list[Comment]:
    """From people with write access alone. `writers` remembers who has it. An approval asks for nothing."""
    sources = {"comment": f"issues/{number}/comments"}
    sources |= {"review": f"pulls/{number}/reviews", "line": f"pulls/{number}/comments"} if on_code else {}
    found: list[Comment] = []
    for kind, path in sources.items():
        for said in (said for page in pages(forge, path, list[_Said]) for said in page):
            if not (said.user and said.body and said.body.strip()) or said.state in (
                "APPROVED",
                "DISMISSED",
                "PENDING",
            ):
                continue
            if said.user.login not in writers:
                writers[said.user.login] = _may_write(forge, said.user.login)
            if writers[said.user.login]:
                place = f" on {said.path}" * bool(said.path) + f":{said.line}" * bool(said.line)
                found.append(Comment(f"{kind}:{said.id}", f"{said.user.login}{place}: {clip(said.body, 4000)}"))
    return found


def _job(name: str, result: str | None, said: str, log: int = 0) -> Job:
    if result in (None, "pending"):
        return Job(name, "pending")
    return Job(name, "red" if result in _RED else "green" if result in _GREEN else "stopped", said, log)


def jobs(forge: Forge, commit: str) -> list[Job]:
    found: list[Job] = []
    for page in pages(forge, f"commits/{commit}/check-runs", _CheckRuns):
        for run in page.check_runs:
            said = "\n".join(str(text) for part in ("title", "summary", "text") if (text := run.output.get(part)))
            on_actions = (run.app or {}).get("slug") == "github-actions"
            found.append(_job(run.name, run.conclusion, said, run.id if on_actions else 0))
    statuses = (status for page in pages(forge, f"commits/{commit}/status", _Statuses) for status in page.statuses)
    return found + [_job(status.context, status.state, status.description or "") for status in statuses]


def log_of(forge: Forge, job: Job) -> str:
    """Up to its last error, since what follows that is only clean-up."""
    if not job.log:
        return ""
    # Recent releases of gh print a log with colours in it only if asked to, and older ones do not know the flag.
    for options in (["--allow-escape-sequences"], []):
        try:
            log = fetch(forge, f"actions/jobs/{job.log}/logs", *options).decode("utf-8-sig", errors="replace")
        except CrewError:
            continue
        error = log.rfind("##[error]")
        return log if error < 0 else log[: error + 500]
    return "(its log could not be fetched)"
