"""Laying out boxes and arrows in layers, for the task graph and for the diagrams of options."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from statistics import fmean

from msgspec import Struct

MARGIN = 14
_LOOSE_PER_ROW = 4
Point = tuple[float, float]  # along the layers, and across them


class Link(Struct, frozen=True):
    source: str
    target: str
    label: str = ""


class Grid(Struct, frozen=True):
    """The size of a box and the gap after it, along the direction of the arrows and across it."""

    along: int
    across: int
    gap_along: int
    gap_across: int
    downward: bool = False

    def on_page(self, point: Point) -> Point:
        along, across = point[0] + MARGIN, point[1] + MARGIN
        return (across, along) if self.downward else (along, across)


class Arrow(Struct, frozen=True):
    link: Link
    path: str
    label_at: Point


class Drawing(Struct, frozen=True):
    size: Point
    box: Point
    boxes: dict[str, Point]
    arrows: list[Arrow]


def _before(links: list[Link]) -> dict[str, list[str]]:
    """What comes before each name, in an order that respects it. The link that closes a cycle does not count."""
    before: dict[str, list[str]] = {name: [] for link in links for name in (link.source, link.target)}
    for link in links:
        before[link.target].append(link.source)
    while True:
        try:
            return {name: before[name] for name in TopologicalSorter(before).static_order()}
        except CycleError as error:
            *_, source, target = error.args[1]
            before[target].remove(source)


def _cells(links: list[Link]) -> dict[str, Point]:
    """Each name's layer, and its place in that layer, near those that lead to it."""
    before = _before(links)
    depth: dict[str, int] = {}
    layers: defaultdict[int, list[str]] = defaultdict(list)
    for name, sources in before.items():
        depth[name] = max((depth[source] + 1 for source in sources), default=0)
        layers[depth[name]].append(name)
    widest = max(map(len, layers.values()), default=0)
    # A long arrow runs in the gap between two rows, so with one of those the rows have to line up.
    lined_up = any(depth[link.target] != depth[link.source] + 1 for link in links)
    cells: dict[str, Point] = {}
    for number, names in sorted(layers.items()):
        names.sort(key=lambda name: fmean([cells[source][1] for source in before[name]] or [0]))
        indent = (widest - len(names)) // 2 if lined_up else (widest - len(names)) / 2
        cells |= {name: (number, indent + place) for place, name in enumerate(names)}
    return cells


def _arrow(link: Link, corners: dict[str, Point], grid: Grid) -> Arrow:
    def at(along: float, across: float) -> str:
        return "{:.0f} {:.0f}".format(*grid.on_page((along, across)))

    source, target = corners[link.source], corners[link.target]
    a, b = source[0] + grid.along, source[1] + grid.across / 2
    c, d = target[0] - 2, target[1] + grid.across / 2
    gap, half = grid.gap_along, grid.gap_along / 2
    if 0 < c - a <= gap:
        path, label = f"M{at(a, b)}C{at(a + half, b)} {at(c - half, d)} {at(c, d)}", (a + half, (b + d) / 2)
    elif c > a:
        lane = target[1] - grid.gap_across / 2
        path = f"M{at(a, b)}C{at(a + half, b)} {at(a + half, lane)} {at(a + gap, lane)}L{at(c - gap, lane)}"
        path, label = f"{path}C{at(c - half, lane)} {at(c - half, d)} {at(c, d)}", ((a + c) / 2, lane)
    else:  # back to an earlier layer, round the near side of both
        a, b = source[0] + grid.along * 0.7, source[1]
        c, d = target[0] + grid.along * 0.3, target[1] - 2
        lane = min(b, d) - grid.gap_across * 1.5
        path, label = f"M{at(a, b)}C{at(a, lane)} {at(c, lane)} {at(c, d)}", ((a + c) / 2, lane + grid.gap_across / 2)
    return Arrow(link, path, grid.on_page(label))


def draw(names: list[str], links: list[Link], grid: Grid) -> Drawing:
    """Names that no link touches go in rows of their own, after the rest."""
    cells = _cells(links)
    first_free = max((place + 1 for _, place in cells.values()), default=0)
    for number, name in enumerate([name for name in names if name not in cells]):
        cells[name] = (number % _LOOSE_PER_ROW, first_free + number // _LOOSE_PER_ROW)
    goes_back = any(cells[link.target][0] <= cells[link.source][0] for link in links)
    verge = 2 * grid.gap_across if goes_back else 0
    corners = {
        name: (layer * (grid.along + grid.gap_along), verge + place * (grid.across + grid.gap_across))
        for name, (layer, place) in cells.items()
    }
    along = max((corner[0] for corner in corners.values()), default=0) + grid.along
    across = max((corner[1] for corner in corners.values()), default=0) + grid.across
    return Drawing(
        size=grid.on_page((along + MARGIN, across + MARGIN)),
        box=(grid.across, grid.along) if grid.downward else (grid.along, grid.across),
        boxes={name: grid.on_page(corner) for name, corner in corners.items()},
        arrows=[_arrow(link, corners, grid) for link in links],
    )
