import json
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from proofcrew.backends.documents import parse_json
from proofcrew.backends.faults import classify, reset_time
from proofcrew.backends.schemas import last_object, schema_of, strict
from proofcrew.model.results import RESULTS

WORDS = st.text('ab{}[]",:/*\\ \né', max_size=12)
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)


@given(WORDS, OBJECTS, OBJECTS, st.sampled_from([None, 2]), st.text('ab"\\ \n'))
def test_the_last_object_is_found_amid_prose(before, earlier, last, indent, after):
    assert last_object(f"{before}\n{json.dumps(earlier)} so {json.dumps(last, indent=indent)}{after}") == last


@pytest.mark.parametrize("noise", ["{", "}", '{"', '{"a":', '{"a"}', '{"a":[', '{"\\'])
def test_much_noise_does_not_hide_the_result(noise):
    assert last_object(noise * 50_000 + '\n{"a": 1}\n' + '{"b"} ' * 1000) == {"a": 1}


def test_nesting_too_deep_to_decode_is_no_result():
    assert last_object('{"a":' * 50_000 + "1" + "}" * 50_000) is None


@given(OBJECTS)
def test_comments_are_dropped_and_strings_are_not(document):
    assert parse_json(f'// "a\n/* b */[{json.dumps(document, indent=1)}, // c\n]') == [document]


def objects(schema):
    parts = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
    own = [schema] if isinstance(schema, dict) and schema.get("type") == "object" else []
    return own + [found for part in parts for found in objects(part)]


@pytest.mark.parametrize("kind", RESULTS.values())
def test_every_result_has_an_inline_root_and_a_strict_form(kind):
    schema = schema_of(kind)
    assert (schema["type"], "$schema" in schema) == ("object", False)
    for part in objects(strict(schema)):
        assert (part["additionalProperties"], part["required"]) == (False, list(part["properties"]))


def test_a_map_has_no_strict_form():
    class Scores(Struct):
        by_name: dict[str, int]

    with pytest.raises(ValueError, match="free-form"):
        strict(schema_of(Scores))


@pytest.mark.parametrize(
    ("message", "seconds"),
    [("Suggested retry after 3600s.", 3600), ("will reset after 2h30m5s.", 9005), ("again in 1 day 2 hours", 93600)],
)
def test_a_wait(message, seconds):
    assert reset_time(message) == pytest.approx(time.time() + seconds, abs=100)


def test_a_clock_time_is_rounded_up():
    assert reset_time("try again at Mar 3rd, 2031 6:26 PM.") == datetime(2031, 3, 3, 18, 27).timestamp()
    assert datetime.fromtimestamp(reset_time("try again at 6:26 AM.")).strftime("%H:%M") == "06:27"
    assert reset_time("try again at 66:26 AM.") is None


@given(st.text(), st.none() | st.integers(0, 999))
def test_only_limits_have_a_reset_time(message, status):
    fault = classify(f"{message} retry after 5s", status)
    assert (fault.resets_at is not None) == (fault.kind in ("quota", "rate_limit", "overload"))
