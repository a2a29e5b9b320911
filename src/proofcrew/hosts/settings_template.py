"""A settings file in which every key is described and commented out, generated from the records."""

import json
from typing import Any, get_args

import msgspec
from msgspec import Meta, Struct

from proofcrew.config.settings import USER_ONLY
from proofcrew.model.settings import Settings

_HEADING = "# crew's settings. Each line shows a default; take away its `#` to change it.\n"


def _table(record: Struct, name: str) -> list[str]:
    keys: list[str] = []
    tables: list[str] = []
    for field in msgspec.structs.fields(record):
        value: Any = getattr(record, field.name)
        about = "".join(meta.description or "" for meta in get_args(field.type) if isinstance(meta, Meta))
        if isinstance(value, dict) and about:
            tables += ["", f"[{name}{'.' if name else ''}{field.encode_name}]  # {about}"]
        elif about and value is not None:
            keys.append(f"# {field.encode_name} = {json.dumps(msgspec.to_builtins(value))}  # {about}")
    return ["", *([f"[{name}]"] if name else []), *keys, *tables]


def template(*, for_user: bool) -> str:
    lines = _table(Settings(), "")
    for name, value in msgspec.structs.asdict(Settings()).items():
        if isinstance(value, Struct) and (for_user or name not in USER_ONLY):
            lines += _table(value, name)
    return _HEADING + "\n".join(lines) + "\n\n"
