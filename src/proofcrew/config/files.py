"""Reading a file that a person wrote, and checking it against a record."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin

import msgspec

from proofcrew.model.errors import CrewError, unknown
from proofcrew.places import user_settings_file

T = TypeVar("T")
MAX_BYTES = 2 << 20
DATA = Path(__file__).parent.parent / "data"


def decode(content: bytes, source: object) -> str:
    if len(content) > MAX_BYTES:
        raise CrewError(f"{source} is larger than {MAX_BYTES >> 20} MB; shorten or split it")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise CrewError(f"{source} is not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise CrewError(f"cannot read {path}: {error.strerror}; check the path") from None


def parse_toml(text: str, source: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CrewError(f"{source} is not valid TOML: {error}; correct it") from None


def user_folder() -> Path:
    return Path(user_settings_file()).parent


def _refuse_unknown_keys(value: object, kind: Any, where: str) -> None:
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
        for key, item in cast(dict[str, object], value).items():
            if key not in fields:
                raise unknown("key", f"{where}{key}", [f"{where}{name}" for name in fields])
            _refuse_unknown_keys(item, fields[key], f"{where}{key}.")
    elif get_origin(kind) is dict and isinstance(value, dict):
        for key, item in cast(dict[str, object], value).items():
            if (names := get_args(get_args(kind)[0])) and key not in names:
                raise unknown("key", f"{where}{key}", [f"{where}{name}" for name in names])
            _refuse_unknown_keys(item, get_args(kind)[1], f"{where}{key}.")
    elif get_origin(kind) is list and isinstance(value, list):
        for item in cast(list[object], value):
            _refuse_unknown_keys(item, get_args(kind)[0], where)
    elif get_origin(kind) not in (dict, list):  # Annotated, or a union
        for member in get_args(kind):
            _refuse_unknown_keys(value, member, where)


def validate(data: object, kind: type[T], source: object) -> T:
    try:
        _refuse_unknown_keys(data, kind, "")
        return msgspec.convert(data, kind, strict=False)
    except CrewError as error:
        raise CrewError(f"{source}: {error}") from None
    except msgspec.ValidationError as error:
        said = str(error).replace("`$.", "`")
        raise CrewError(f"{source}: {said}" + ("" if "; " in said else "; correct it")) from None
