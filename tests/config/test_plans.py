import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.config.plans import parse_plan, render_plan
from proofcrew.model.errors import CrewError
from proofcrew.model.plans import Plan, Task


def test_values_are_read_as_typed():
    text = """
---
tasks:
  - {id: 1.10, goal: 42}
  - id: no
    goal: >
      Two
      lines
    needs: 1.10
    must_pass:
---
Text --- more.

## Acceptance criteria
- [ ] One
  goes on
2. Two

## Risks
- Not one
"""
    plan = parse_plan(text, "plan")
    assert plan.tasks == [Task("1.10", "42"), Task("no", "Two lines\n", needs=["1.10"])]
    assert plan.criteria == ["One goes on", "Two"]


@pytest.mark.parametrize(
    ("front", "said"),
    [
        ("tasks: []", "1 to 2000 tasks"),
        ("tasks:\n- id: a", "missing required field `goal`"),
        ("tasks:\n- {id: a, goal: g, goal: h}", "repeated"),
        ("tasks:\n- {id: a, goal: g}\n- {id: A, goal: g}", "two tasks"),
        ("tasks:\n- {id: ../a, goal: g}", "not usable"),
        ("tasks:\n- {id: a, goal: g, needs: [b]}", "not in the plan"),
        ("tasks:\n- id: a\n  goal: Fix: this", "line 4"),
        ("tasks: " + "[" * 100_000, "nest"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(front, said):
    with pytest.raises(CrewError, match=said):
        parse_plan(f"---\n{front}\n---\n", "plan")


WORDS = st.text(st.characters(codec="utf-8", exclude_characters="\r"), min_size=1).filter(str.strip)


@given(st.lists(WORDS | st.sampled_from(["null", "~", "a\n---\nb"]), min_size=1, max_size=4), WORDS)
def test_a_plan_survives_being_written_and_read(goals, body):
    plan = Plan([Task(f"t{n}", goal, must_pass=[goal]) for n, goal in enumerate(goals)], goals, body=body.strip())
    assert parse_plan(render_plan(plan), "plan") == plan


@given(st.lists(st.sampled_from(["tasks:", "\n", " ", "- ", "id: a", "goal: g", *"{}[],&*?!|a"]), max_size=14))
def test_any_front_matter_gives_a_plan_or_one_line(pieces):
    try:
        assert parse_plan(f"---\n{''.join(pieces)}\n---\n", "plan").tasks
    except CrewError as error:
        assert "\n" not in str(error)
