import json

from hypothesis import given
from hypothesis import strategies as st

from proofcrew.hosts import json_text
from proofcrew.model import jsonc

TEXT = st.text('ab"\\{}[],: \né', max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@given(
    st.dictionaries(TEXT, VALUES, min_size=1, max_size=3), VALUES, st.sampled_from([None, 2, 4, "\t"]), st.booleans()
)
def test_what_is_put_can_be_dropped_to_the_byte(document, value, indent, crlf):
    text = json.dumps(document, indent=indent).replace("\n", "\r\n" if crlf else "\n")
    added = json_text.put(text, ["hooks", "Stop", 0], value)
    assert json.loads(added) == document | {"hooks": {"Stop": [value]}}
    assert json_text.drop(added, ["hooks", "Stop", 0]) == text


def test_an_addition_takes_the_style_around_it():
    added = json_text.put('{\r\n\t"a": [1,2]\r\n}', ["b"], {"c": 1})
    assert added == '{\r\n\t"a": [1,2],\r\n\t"b": {\r\n\t\t"c": 1\r\n\t}\r\n}'


def test_the_first_item_can_be_dropped():
    assert json_text.drop('{"a": 1, "b": [2, 3]}', ["a"]) == '{"b": [2, 3]}'


GAPS = st.sampled_from(["", " ", "\n  ", " // one, }\n", '/* two " */'])


@given(st.lists(GAPS, min_size=5, max_size=5), st.integers(0, 2), st.booleans(), st.sampled_from(["a", "b", "new"]))
def test_comments_outlive_every_change(gaps, size, trailing, dropped):
    items = [f'{gaps[0]}"a": "x//y"{gaps[1]}', f'{gaps[2]}"b": [1,]{gaps[3]}'][:size]
    text = "{" + ",".join(items) + ("," if trailing and items else "") + gaps[4] + "}"
    document = json_text.load(jsonc.plain(text)) | {"new": {"k": 1}}
    edited = json_text.put(text, ["new", "k"], 1)
    assert json_text.load(jsonc.plain(edited)) == document
    if document.pop(dropped, None):
        edited = json_text.drop(edited, [dropped])
    assert json_text.load(jsonc.plain(edited)) == document
    assert [edited.count(word) for word in ("one", "two")] == [text.count(word) for word in ("one", "two")]
