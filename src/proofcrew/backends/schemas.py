"""Structured results: their JSON Schema, finding one in text, and validating it."""

import contextlib
import json
import re
from typing import Any, cast

import msgspec
from msgspec import Struct

from proofcrew.model.agents import Reply
from proofcrew.model.results import Work
from proofcrew.model.text import clip

Json = dict[str, Any]
SUMMARY = 2000  # characters of plain text kept as a writer's summary

_OPENING = re.compile(r'\{\s*+["}]')
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|["{}]')


def schema_of(kind: type[Struct]) -> Json:
    """With the root inline: a tool's input is an object, and CLIs do not follow a `$ref` there."""
    schema = msgspec.json.schema(kind)
    reference, definitions = schema["$ref"], schema["$defs"]
    root = definitions[reference.rpartition("/")[2]]
    if json.dumps(reference) not in json.dumps(definitions):
        definitions = {name: part for name, part in definitions.items() if part is not root}
    return root | ({"$defs": definitions} if definitions else {})


def strict(schema: Json) -> Json:
    """The form that OpenAI demands: closed objects, in which an optional field is required but may be null.

    Raises ValueError for a free-form map, which has no such form.
    """
    made = {key: value for key, value in schema.items() if key != "default"}
    for key in made.keys() & {"$defs", "properties"}:
        made[key] = {name: strict(part) for name, part in made[key].items()}
    if "items" in made:
        made["items"] = strict(made["items"])
    if "anyOf" in made:
        made["anyOf"] = [strict(part) for part in made["anyOf"]]
    if "enum" in made and all(isinstance(value, str) for value in made["enum"]):
        made["type"] = "string"
    if made.get("type") != "object":
        return made
    if "properties" not in made:
        raise ValueError("a free-form map has no strict form")
    fields = {name: part if name in made["required"] else _nullable(part) for name, part in made["properties"].items()}
    return made | {"properties": fields, "required": list(fields), "additionalProperties": False}


def _nullable(schema: Json) -> Json:
    choices = schema.get("anyOf", [schema])
    return schema if {"type": "null"} in choices else {"anyOf": [*choices, {"type": "null"}]}


def _with_defaults(value: Any, schema: Json, definitions: Json) -> Any:
    """Drops each null that stands for an optional field, so that the field's default applies."""
    kind = value.__class__
    for choice in schema.get("anyOf", [schema]):
        shape: Json = definitions[choice["$ref"].rpartition("/")[2]] if "$ref" in choice else choice
        if kind is list and "items" in shape:
            return [_with_defaults(item, shape["items"], definitions) for item in value]
        if kind is dict and "properties" in shape:
            return {
                name: _with_defaults(field, shape["properties"].get(name, {}), definitions)
                for name, field in value.items()
                if field is not None or name in shape["required"]
            }
    return value


def _object_spans(text: str) -> list[tuple[int, int]]:
    """The outermost balanced braces that open like a JSON object. They are disjoint, and found in one pass."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    position = 0
    while found := (_TOKEN if opened else _OPENING).search(text, position):
        start, position = found.span()
        if text[start] == "{":
            opened.append(start)
            position = start + 1
        elif found[0] == "}":
            opening = opened.pop()
            while spans and spans[-1][0] > opening:
                spans.pop()
            spans.append((opening, position))
        elif found[0] == '"':  # a string that never ends: this was prose
            opened.clear()
    return spans


def last_object(text: str) -> Json | None:
    """The last JSON object in `text`, which may be pretty-printed or stand amid prose."""
    for start, end in reversed(_object_spans(text)):
        try:
            return msgspec.json.decode(text[start:end], type=Json)
        except (ValueError, RecursionError):
            continue
    return None


def _as_work(found: Json, text: str) -> Json:
    """Only the status can be wrong. Any other field that does not fit is dropped, since the work is done by now."""
    if not isinstance(status := found.get("status"), str):
        summary = found.get("summary")
        return {"status": "done", "summary": summary if isinstance(summary, str) else clip(text, SUMMARY)}
    notes: object = found.get("notes")
    if isinstance(notes, list):
        found["notes"] = [{"text": note} if isinstance(note, str) else note for note in cast(list[object], notes)]
    work: Json = {"status": status.strip().lower()}
    for field in msgspec.structs.fields(Work)[1:]:
        with contextlib.suppress(msgspec.ValidationError):
            given = _with_defaults(
                {field.name: found.get(field.name)}, schema_of(Work), schema_of(Work).get("$defs", {})
            )
            work[field.name] = msgspec.to_builtins(msgspec.convert(given.get(field.name), field.type))
    return work


def validated(reply: Reply, kind: type[Struct]) -> Json:
    """The result in `reply`, as builtins. The ValueError says what to mend."""
    found = reply.data if reply.data is not None else last_object(reply.text)
    if kind is Work:
        found = _as_work(found or {}, reply.text)
    if found is None:
        raise ValueError("it holds no JSON object")
    schema = schema_of(kind)
    return msgspec.to_builtins(msgspec.convert(_with_defaults(found, schema, schema.get("$defs", {})), kind))
