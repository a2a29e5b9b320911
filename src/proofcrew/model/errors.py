"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable

_LISTED = 60


class CrewError(Exception):
    """A mistake in usage, settings or input. The message is one line and ends with the remedy."""


def unknown(what: str, name: str, known: Iterable[str]) -> CrewError:
    """The error for a name that does not exist, with the nearest one that does."""
    from difflib import get_close_matches

    names = sorted(known)
    transposed = [one for one in names if sorted(one) == sorted(name.lower())]
    if nearest := transposed or get_close_matches(name.lower(), names, n=1):
        return CrewError(f"unknown {what} {name!r}; did you mean {nearest[0]!r}?")
    listed = ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if names[_LISTED:] else "")
    return CrewError(f"unknown {what} {name!r}; use one of: {listed or '(there are none)'}")
