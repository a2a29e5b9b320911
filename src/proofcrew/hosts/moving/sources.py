"""Where other tools keep their files, and which reader takes each."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from proofcrew.hosts.moving import codeagent, omcsa, openclaw
from proofcrew.hosts.moving.found import Found, JsonFile, Left, Scene, Setting
from proofcrew.model.errors import CrewError
from proofcrew.model.text import counted

Reader = Callable[[Path, Scene], Iterable[Found]]


class Source(Struct, frozen=True):
    path: Path
    read: Reader


def _plans(folder: Path, scene: Scene) -> Iterator[Found]:
    if plans := list(folder.glob("*.md")):
        yield Left(counted(len(plans), "plan"), "plans stay where they are; `crew run --plan FILE` carries one out")


def _braincrew(path: Path, scene: Scene) -> Iterator[Found]:
    """oh-my-braincrew keeps its language in Claude Code's settings."""
    claude = scene.root / ".claude/settings.json"
    if claude.is_file() and (language := JsonFile(claude).text("env", "OMB_LANGUAGE")):
        yield Setting("OMB_LANGUAGE", (), {"language": language.lower()})
    yield from JsonFile(path).rest()


def _shared_notepads(folder: Path, scene: Scene) -> Iterator[Found]:
    yield Left("these notepads", "they may be about any project; name the folder to `crew import` to bring them here")


_BY_NAME: dict[str, Reader] = {
    "models.json": codeagent.read_models,
    "omcsa.config.json": omcsa.read_config,
    "categories.json": openclaw.read_categories,
}


def _notepads(folder: Path) -> list[Source]:
    return [Source(path, openclaw.read_notepad) for path in sorted(folder.glob("*")) if path.suffix.lower() == ".md"]


def named(path: Path) -> list[Source]:
    if read := _BY_NAME.get(path.name.lower()):
        return [Source(path, read)]
    if notepads := [Source(path, openclaw.read_notepad)] if path.suffix.lower() == ".md" else _notepads(path):
        return notepads
    raise CrewError(f"crew cannot import {path}; name a {', '.join(_BY_NAME)}, or a folder of notepads")


def usual(root: Path) -> list[Source]:
    home = Path.home()
    categories = (folder / "config/categories.json" for folder in (root, home / ".oh-my-openclaw"))
    places = [
        Source(root / ".claude/omcsa.config.json", omcsa.read_config),
        Source(root / ".omcsa/mode.json", omcsa.read_mode),
        Source(home / ".codeagent/models.json", codeagent.read_models),
        *(Source(path, openclaw.read_categories) for path in categories if openclaw.has_categories(path)),
        *_notepads(root / "workspace/notepads"),
        Source(home / ".openclaw/workspace/notepads", _shared_notepads),
        Source(root / "workspace/plans", _plans),
        Source(root / ".omb/config.json", _braincrew),
        Source(root / ".omb/plans", _plans),
    ]
    return [source for source in places if source.path.exists()]
