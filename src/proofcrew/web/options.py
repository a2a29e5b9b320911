"""The visual brainstorm: the options of a brainstorm or a council, as cards."""

import re

from msgspec import Struct

from proofcrew.model.results import Option
from proofcrew.store import history
from proofcrew.store.record import Record
from proofcrew.web.layout import Drawing, Grid, Link, draw

MOST_LINKS = 40
_PER_AGENT = 3  # as many as a brainstorm takes from each
_GRID = Grid(along=32, across=120, gap_along=40, gap_across=24, downward=True)
_ARROW = re.compile(r"-{1,2}>|→")
# A content security policy stops every load, but not the connection that a <link> asks for, here or in a nested frame.
_CONNECTING = re.compile(r"<(?=link|iframe)", re.I)
_FRAME = """<!doctype html>\
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">\
<style>body { font: 14px system-ui, sans-serif; margin: 12px }</style>"""


class Card(Struct, frozen=True):
    number: int
    option: Option
    diagram: Drawing | None
    captions: list[str]  # lines of the diagram that are not links
    frame: str  # the mock-up, as a document for a sandboxed frame
    chosen_by: str = ""


def links_of(line: str) -> list[Link]:
    """`a -> b -> c: label`. A line with no arrow gives none."""
    *sources, last = (part.strip() for part in _ARROW.split(line))
    target, _, label = last.partition(": ")
    names = [*sources, target.strip()]
    if not all(names):
        return []
    return [Link(name, names[n], label.strip() if n == len(sources) else "") for n, name in enumerate(sources, 1)]


def cards(options: list[Option], chosen: int = 0, by: str = "") -> list[Card]:
    def card(number: int, option: Option) -> Card:
        lines = {line: links_of(line) for line in option.diagram[:MOST_LINKS]}
        links = [link for found in lines.values() for link in found][:MOST_LINKS]
        captions = [line for line, found in lines.items() if not found]
        frame = option.mockup and _FRAME + _CONNECTING.sub("<no-", option.mockup)
        diagram = draw([], links, _GRID) if links else None
        return Card(number, option, diagram, captions, frame, by if number == chosen else "")

    return [card(number, option) for number, option in enumerate(options, 1)]


def weighed(record: Record, waiting: list[str]) -> dict[str, list[Card]]:
    """By stage, except one whose options are waiting for a pick and so are shown with their question."""
    options: dict[str, list[Option]] = {}
    decided: set[str] = set()
    for key, proposed in history.options(record).items():
        stage = key.partition("/")[0]
        if "/decide/" in key:  # a council's last round stands for all
            options[stage] = proposed
            decided.add(stage)
        else:
            options.setdefault(stage, []).extend(proposed[:_PER_AGENT])
    shown: dict[str, list[Card]] = {}
    for stage, listed in options.items():
        answer = record.answer(key := f"{stage}/pick")
        if answer and answer.text:
            number = re.match(r"(\d{1,3})[.,:]?( |$)", answer.text)
            shown[stage] = cards(listed, int(number[1]) if number else 0, "you")
        elif key not in waiting:
            shown[stage] = cards(listed, int(stage in decided), "the lead")
    return {stage: found for stage, found in shown.items() if found}
