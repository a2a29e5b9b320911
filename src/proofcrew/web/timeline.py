"""Who worked when, and which chain of work decided how long the run took."""

import itertools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from proofcrew.store.history import Check
from proofcrew.store.rows import CallRow, TaskRow
from proofcrew.web.layout import Link

LONGEST_PAUSE = 20  # seconds; a night of waiting for a person would squeeze the work into a sliver
GATE = "the gate"  # no task can have this name
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


class Bar(Struct, frozen=True):
    kind: str  # agent, fault, check, or a verdict of the gate
    label: str
    start: float
    end: float


class Lane(Struct, frozen=True):
    name: str
    bars: list[Bar]
    start: float
    end: float


class Timeline(Struct, frozen=True):
    """Times are in seconds of work since the first bar began."""

    lanes: list[Lane] = []
    critical: list[str] = []
    length: float = 0
    ticks: list[float] = []
    left_out: float = 0

    def follows(self, link: Link) -> bool:
        """Whether the critical path goes along this link."""
        return (link.source, link.target) in itertools.pairwise(self.critical)


def lane_of(check: Check, tasks: set[str]) -> str:
    """The task whose own check this was, by its key `stage/…/task/attempt/gate+N`; for merged work, the gate."""
    *_, task, attempt, name = ["", "", *check.key.split("/")]
    return task if task in tasks and attempt.isdigit() and name.startswith(("gate+", "heat+")) else GATE


def _bars(tasks: list[TaskRow], calls: list[CallRow], checks: list[Check], now: float) -> dict[str, list[Bar]]:
    bars: defaultdict[str, list[Bar]] = defaultdict(list)
    ids = {task.id for task in tasks}
    for call in calls:
        lane = call.task or f"{call.role} ({call.key.partition('/')[0]})"
        label = f"{call.role}, attempt {call.attempt}" + (f": {call.fault}" if call.fault else "")
        bars[lane].append(Bar("fault" if call.fault else "agent", label, call.started, call.ended or now))
    for check in checks:
        label = {None: "checks on the base", "passed": "the gate passed"}.get(check.verdict, "the gate turned it back")
        bars[lane_of(check, ids)].append(Bar(check.verdict or "check", label, check.started, check.ended))
    for task in tasks:
        if task.status in ("checking", "merging") and task.updated:  # a step is recorded only when it ends
            bars[task.id].append(Bar("check", task.status, task.updated, max(now, task.updated)))
    return bars


def _working_clock(bars: list[Bar]) -> tuple[Callable[[float], float], float]:
    """A clock that stands still through long pauses, and how much it leaves out."""
    resumed: list[float] = []
    lost = [busy_until := min(bar.start for bar in bars)]
    for bar in sorted(bars, key=lambda bar: bar.start):
        if bar.start - busy_until > LONGEST_PAUSE:
            resumed.append((busy_until + bar.start) / 2)
            lost.append(lost[-1] + bar.start - busy_until)
        busy_until = max(busy_until, bar.end)
    return lambda moment: moment - lost[bisect_left(resumed, moment)], lost[-1] - lost[0]


def critical_path(lanes: list[Lane], needs: dict[str, list[str]]) -> list[str]:
    """Back from what ended last: to the need that ended last or, with no needs, to what had just made way."""
    by_end = sorted((lane for lane in lanes if lane.name != GATE), key=lambda lane: lane.end)
    ends = [lane.end for lane in by_end]
    places = {lane.name: place for place, lane in enumerate(by_end)}
    path: list[str] = []
    place = len(by_end) - 1
    while place >= 0:
        lane = by_end[place]
        path.append(lane.name)
        needed = [places[need] for need in needs.get(lane.name, ()) if places.get(need, place) < place]
        place = max(needed, default=bisect_left(ends, lane.start + 1e-6, hi=place) - 1)
    return path[::-1]


def timeline(tasks: list[TaskRow], calls: list[CallRow], checks: list[Check], now: float) -> Timeline:
    if not (found := _bars(tasks, calls, checks, now)):
        return Timeline()
    clock, left_out = _working_clock([*itertools.chain(*found.values())])
    lanes: list[Lane] = []
    for name, bars in found.items():
        moved = [Bar(bar.kind, bar.label, clock(bar.start), clock(max(bar.start, bar.end))) for bar in bars]
        lanes.append(Lane(name, moved, min(bar.start for bar in moved), max(bar.end for bar in moved)))
    lanes.sort(key=lambda lane: (lane.name == GATE, lane.start))
    length = max(0.1, *(lane.end for lane in lanes))
    step = next((step for step in _STEPS if length / step <= 5), length / 5)
    ticks = [number * step for number in range(5) if number * step < length * 0.92]
    return Timeline(lanes, critical_path(lanes, {task.id: task.needs for task in tasks}), length, ticks, left_out)
