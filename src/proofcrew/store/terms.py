"""The words by which a text is found. SQLite's tokenizer alone splits neither identifiers nor CJK text."""

import re
import unicodedata

_CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_PIECE = rf"([{_CJK}]+)|([^\W{_CJK}]+)"  # compiled on first use: its ranges take milliseconds
_HUMP = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_EMPTY = """
    a about after all also an and any are as at be been before but by can could did do does for from had has have how i
    if in into is it its me my no not of on or our s should so t than that the their them then there these they this to
    us was we were what when where which while who why will with would you your
"""
EMPTY = frozenset(_EMPTY.split())


def terms(text: str) -> list[str]:
    """An identifier gives itself and its parts. CJK gives each pair of neighbours, and its last character alone."""
    found: list[str] = []
    for run, word in re.findall(_PIECE, unicodedata.normalize("NFKC", text)):
        if run:
            found += [run[start : start + 2] for start in range(len(run))]
        elif parts := [part.lower() for part in _HUMP.split(word) if part]:
            found += [*parts, "".join(parts)] if parts[1:] else parts
    return found


def is_cjk(term: str) -> bool:
    return bool(re.match(f"[{_CJK}]", term))


def telling(text: str) -> list[str]:
    """The distinct terms that say something, or all of them if none does."""
    distinct = list(dict.fromkeys(terms(text)))
    return [term for term in distinct if term not in EMPTY and not (len(term) == 1 and is_cjk(term))] or distinct
