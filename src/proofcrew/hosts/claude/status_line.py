"""The status line. Claude Code redraws it after each message, so it keeps to the imports of a hook."""

import os
import time

from proofcrew.hosts.claude.wire import Event, claude_state, loads, read_text

_BAR = 10
_SLOW_GIT = 0.05  # seconds; an answer that took longer is kept for a while
_QUOTAS = {"five_hour": "5h", "seven_day": "7d"}
_ACTIVE_RUN = """
    SELECT id, status, stage, id IN (SELECT run FROM loans) FROM runs
    WHERE status IN ('running', 'waiting') ORDER BY number DESC LIMIT 1
"""


def _plain(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:60]


def _coloured(text: str, percent: float) -> str:
    return (
        text
        if os.environ.get("NO_COLOR")
        else f"\x1b[{32 if percent < 60 else 33 if percent < 85 else 31}m{text}\x1b[0m"
    )


def _number(event: Event, *keys: str) -> float | None:
    value = event.get(*keys)
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else None


def _output(*command: str, stdin: str = "") -> str:
    """`subprocess` takes longer to import than git takes to answer."""
    (feed_out, feed_in), (read_end, write_end) = os.pipe(), os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, feed_out, 0), (os.POSIX_SPAWN_DUP2, write_end, 1)]
    quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
    with open(feed_in, "wb") as feed:
        feed.write(stdin.encode()[:16384])  # what any pipe holds
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=[*streams, quiet])
    os.close(write_end)
    with open(read_end, "rb") as reader:
        said = reader.read()
    os.waitpid(child, 0)
    return said.decode(errors="replace")


def _users_own(event: Event) -> str:
    """The command of a status line that the user set after `crew init`, in a file that ours outranks."""
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    for folder in (f"{event.text('workspace', 'project_dir') or event.root}/.claude", user):
        text = read_text(f"{folder}/settings.json")
        try:
            command = Event(loads(text)).text("statusLine", "command") if '"statusLine"' in text else ""
        except ValueError:
            continue  # Claude Code passes over such a file too
        if command and "proofcrew.hosts" not in command and "exec crew hook" not in command:
            return command
    return ""


def _branch(event: Event) -> str:
    until, _, kept = read_text(event.memo("git")).partition(" ")
    if until.isdigit() and time.time() < int(until):
        return kept
    started = time.time()
    asked = ("--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind")
    lines = _output("git", "-C", event.root, *asked).splitlines()
    name = "".join(line.split(" ", 2)[2] for line in lines if line.startswith("# branch.head "))
    changes = sum(not line.startswith("#") for line in lines)
    said = _plain(name) + (f" ±{changes}" if changes else "")
    if (took := time.time() - started) > _SLOW_GIT:
        event.remember("git", f"{int(time.time() + min(took * 20, 30))} {said}")
    return said


def _state_of(root: str) -> str:
    git = f"{root}/.git"
    if os.path.isfile(git):  # a linked worktree
        git = os.path.join(root, read_text(git).removeprefix("gitdir:").strip())
        git = os.path.join(git, read_text(f"{git}/commondir").strip())
    return f"{git}/crew"


def _has_driver(lock: str) -> bool:
    import fcntl

    try:
        with open(lock, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _run(root: str) -> str:
    state = _state_of(root)
    if not os.path.exists(f"{state}/journal.db"):
        return ""
    import _sqlite3

    try:
        row = _sqlite3.connect(f"{state}/journal.db", timeout=0.2).execute(_ACTIVE_RUN).fetchone()
    except _sqlite3.Error:
        return "crew: journal unreadable"
    if row is None:
        return ""
    run, status, stage, on_temporal = row
    if status == "running" and not on_temporal and not _has_driver(f"{state}/runs/{run}/driver.lock"):
        status = "interrupted"
    return _plain(f"crew {stage or 'starting'}" + ("" if status == "running" else f" ({status})"))


def _mode(event: Event) -> str:
    try:
        text = read_text(claude_state("modes", event.session, "state.json"))
        mode = loads(text) if text else {}
    except ValueError:
        return "mode damaged"
    return _plain(f"ralph {mode.get('round')}/{mode['rounds']}" if mode.get("rounds") else str(mode.get("kind", "")))


def _usage(event: Event) -> list[str]:
    parts: list[str] = []
    if (milliseconds := _number(event, "cost", "total_duration_ms")) is not None:
        minutes, seconds = divmod(int(milliseconds / 1000), 60)
        parts.append(f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m{seconds:02}s")
    used = min(_number(event, "context_window", "used_percentage") or 0, 100)
    filled = round(used * _BAR / 100)
    parts.append(_coloured(f"{'█' * filled}{'░' * (_BAR - filled)} {used:.0f}%", used))
    if (cost := _number(event, "cost", "total_cost_usd")) is not None:
        parts.append(f"${cost:.2f}")
    for window, label in _QUOTAS.items():
        if (spent := _number(event, "rate_limits", window, "used_percentage")) is not None:
            parts.append(_coloured(f"{label} {spent:.0f}%", spent))
    return parts


def _details(event: Event) -> list[str]:
    added, removed = (_number(event, "cost", f"total_lines_{way}") or 0 for way in ("added", "removed"))
    tokens, size = (_number(event, "context_window", key) or 0 for key in ("total_input_tokens", "context_window_size"))
    effort = _plain(event.text("effort", "level"))
    return [
        _plain(os.path.basename(event.root)),
        effort and f"effort {effort}",
        f"{tokens / 1000:.0f}k of {size / 1000:.0f}k tokens",
        f"+{added:.0f} -{removed:.0f} lines",
    ]


def status_line(event: Event, *, full: bool) -> str:
    if command := _users_own(event):
        import json

        return _output("sh", "-c", command, stdin=json.dumps(event.fields)).removesuffix("\n")
    model = _plain(event.text("model", "display_name") or event.text("model", "id"))
    place = [_branch(event), _run(event.root)] if os.path.exists(f"{event.root}/.git") else []
    rows = [[model, *_usage(event), *place, _mode(event)], *([_details(event)] if full else [])]
    return "\n".join(" │ ".join(filter(None, row)) for row in rows)
