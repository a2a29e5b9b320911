"""Classing an error that a CLI itself reported. Nothing that an agent read or said may be passed in."""

import re
import time
from datetime import datetime, timedelta

from proofcrew.model.agents import Fault, FaultKind

# The first match wins, and comes before the status: vendors answer 429 for a spent quota and 400 for a bad key.
_PHRASES: dict[FaultKind, str] = {
    "context": r"context.(window|length|overflow)|prompt is too long|input token count|exceeds the maximum length",
    "quota": r"usage.limit|insufficient.(quota|balance|credit)|quota exceeded|(daily|current) quota|quota will reset"
    r"|credit balance|out of credits|billing error",
    "login": r"api.key not valid|(incorrect|invalid|missing|no) api.key|authentication|unauthorized|not logged in"
    r"|(log|sign) in again|provider auth|missing environment variable",
    "model": r"model.{0,80}(not.found|does not exist|not supported)|unknown model",
    "rate_limit": r"rate.limit|too many requests|resource has been exhausted",
    "overload": r"overloaded|high demand|at capacity|stream disconnected|stream ended|connection (error|failed|refused)"
    r"|error sending request|cannot connect|fetch failed",
}
_STATUSES: dict[int, FaultKind] = {
    401: "login",
    402: "quota",
    403: "login",
    404: "model",
    413: "context",
    429: "rate_limit",
}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|[dhms])[a-z]*"


def _clock_time(message: str) -> float | None:
    """Codex gives local time to the minute, and a date only if it is not today's."""
    found = re.search(r"again at (?:(\w{3} \d+)\w*, (\d{4}) )?(\d+:\d\d [AP]M)", message)
    if not found:
        return None
    day = f"{found[1]} {found[2]}" if found[1] else datetime.now().strftime("%b %d %Y")
    try:
        return (datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p") + timedelta(minutes=1)).timestamp()
    except ValueError:
        return None


def reset_time(message: str) -> float | None:
    if found := re.search(rf"(?:retry|again|resets?)[ -](?:in|after) ((?:{_AMOUNT},? ?)+)", message, re.I):
        amounts = re.findall(_AMOUNT, found[1].lower())
        return time.time() + sum(float(number) * _UNITS[unit] for number, unit in amounts)
    return _clock_time(message)


def classify(message: str, status: int | None = None, resets_at: float | None = None) -> Fault:
    message = message[:4000]
    if status is None and (found := re.search(r"(?:status:?|HTTP) (\d{3})\b", message)):
        status = int(found[1])
    by_status: FaultKind = _STATUSES.get(status or 0, "overload" if (status or 0) >= 500 else "crash")
    by_words: list[FaultKind] = [kind for kind, words in _PHRASES.items() if re.search(words, message, re.I)]
    kind = by_words[0] if by_words else by_status
    lifts = kind in ("quota", "rate_limit", "overload")
    return Fault(kind, message, (resets_at or reset_time(message)) if lifts else None)


def refusal(message: str) -> Fault | None:
    """For an error that the CLI may yet recover from: its class, if it is one that the vendor gave."""
    fault = classify(message)
    return None if fault.kind == "crash" else fault
