import itertools

from hypothesis import given
from hypothesis import strategies as st

from proofcrew.model.results import Option
from proofcrew.store.history import Check
from proofcrew.store.rows import CallRow, TaskRow
from proofcrew.web import diffs
from proofcrew.web.diffs import Span, changed_files, side_by_side
from proofcrew.web.layout import Grid, Link, draw
from proofcrew.web.options import cards, links_of
from proofcrew.web.timeline import GATE, timeline

NAMES = list("abcdefg")


@given(st.lists(st.builds(Link, st.sampled_from(NAMES), st.sampled_from(NAMES))), st.booleans())
def test_boxes_fit_and_never_overlap(links, downward):
    drawing = draw(NAMES, links, Grid(100, 40, 30, 10, downward))
    (width, height), corners = drawing.box, drawing.boxes.values()
    assert (sorted(drawing.boxes), len(drawing.arrows)) == (NAMES, len(links))
    assert all(0 <= x <= drawing.size[0] - width and 0 <= y <= drawing.size[1] - height for x, y in corners)
    assert all(abs(a[0] - b[0]) > width or abs(a[1] - b[1]) > height for a, b in itertools.combinations(corners, 2))


def test_a_task_comes_after_all_that_it_needs():
    boxes = draw([], [Link("a", "c"), Link("b", "c"), Link("a", "b")], Grid(100, 40, 30, 10)).boxes
    assert boxes["a"][0] < boxes["b"][0] < boxes["c"][0]


def test_diagram_lines():
    assert links_of("a -> b --> c: puts: x") == [Link("a", "b"), Link("b", "c", "puts: x")]
    assert links_of("std::io → http://host") == [Link("std::io", "http://host")]
    [card] = cards([Option("", "", diagram=["just words", "-> b"], mockup="<LINK rel=preconnect><b>")])
    assert (card.diagram, card.captions, "<LINK" in card.frame) == (None, ["just words", "-> b"], False)


@given(st.lists(st.text("ab ->:→")))
def test_any_diagram_is_drawn_or_quoted(lines):
    [card] = cards([Option("", "", diagram=lines)])
    assert bool(card.diagram or card.captions) == bool(lines)


def call(task, started, ended):
    return CallRow(f"plan/{task}", task, "planner", 1, "fake", "", started, ended, 0, 0, 0, None, None, "")


def test_the_critical_path_follows_the_latest_need_and_waiting_is_left_out():
    needs = {"quick": [], "slow": [], "other": [], "last": ["quick", "slow"]}
    tasks = [TaskRow(name, "", "", needed, "done", 1, "", 0, 0) for name, needed in needs.items()]
    calls = [call("", 100, 110), call("quick", 5000, 5002), call("slow", 5000, 5008), call("other", 5000, 5009)]
    checks = [Check("execute/last/1/gate+2", 5012, 5013, "passed", "c"), Check("gate/1", 5013, 5014, "passed", "c")]
    line = timeline(tasks, [*calls, call("last", 5010, 5012)], checks, 6000)
    assert line.critical == ["planner (plan)", "slow", "last"]
    assert (line.length, line.left_out) == (24, 4890)
    assert [(lane.name, lane.start, lane.end) for lane in line.lanes[-2:]] == [("last", 20, 23), (GATE, 23, 24)]


def test_files_of_every_kind(project, monkeypatch):
    numbers = "".join(f"{number}\n" for number in range(20))
    base = project.commit({"edited": numbers, "gone": "x\n", "link": "y\n", "old name": "moved\n" * 9})
    project.write({"link": None})
    (project.root / "link").symlink_to("edited")
    files = {"edited": numbers.replace("9\n10\n", "-- nine\n10\n"), "gone": None, "old name": None}
    files |= {'new "é"': "moved\n" * 9, "picture": b"\0\1", "windows": b"diff --git a\r\n\xff\xe2\x80\xaeend"}
    span = Span(base, project.commit(files), "")
    found = {file.path: file for file in changed_files(project.repo, span)}
    assert {path: (file.added, file.removed, file.notes) for path, file in found.items()} == {
        "edited": (1, 1, []),
        "gone": (0, 1, ["deleted"]),
        "link": (1, 0, ["new"]),
        'new "é"': (0, 0, ["renamed from old name"]),
        "picture": (0, 0, ["new", "binary"]),
        "windows": (2, 0, ["new"]),
    }
    numbered = [(block.kind, block.old_numbers, block.new_numbers) for block in found["edited"].blocks]
    assert numbered[1:4] == [("same", "7\n8\n9", "7\n8\n9"), ("removed", "10", ""), ("added", "", "10")]
    assert found["windows"].blocks[1].text == "+diff --git a\n+\ufffd⟨U+202E⟩end"
    assert changed_files(project.repo, Span(base, base, "")) == []

    monkeypatch.setattr(diffs, "MOST_LINES", 5)
    edited, gone, *_ = changed_files(project.repo, span)
    assert (edited.blocks, edited.added, len(gone.blocks)) == (None, 1, 2)


def test_an_expectation_marks_the_lines_that_differ():
    assert side_by_side("a\r\nb\r\n", "a\nc\n") == [[("a", False), ("b", True)], [("a", False), ("c", True)]]
    assert side_by_side("a", "") == [[("a", True)], []]
