"""Applying edits to other tools' files all or not at all, and remembering how to take them back to the byte."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from proofcrew import atomic
from proofcrew.config.files import MAX_BYTES
from proofcrew.hosts.edits import Edit
from proofcrew.model.errors import CrewError
from proofcrew.places import folder_key, state_folder

_BOM = "\ufeff"


class Entry(Struct, frozen=True):
    bare: str | None  # the file without crew's part; None if there would be no file
    digest: str  # of the file as crew left it


class Ledger(Struct, frozen=True):
    version: int = 1
    files: dict[str, Entry] = {}
    folders: list[str] = []  # that crew made
    choices: dict[str, str] = {}  # the flags that the user gave, for the next refresh
    marks: dict[str, str] = {}  # digests of what crew wrote where it cannot sign it, to tell the user's edits


class Change(Struct, frozen=True):
    path: Path
    before: str | None
    after: str | None

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"


class Proposal(Struct, frozen=True):
    changes: list[Change]
    file: Path  # the ledger's own
    ledger: Ledger  # as it will be


def ledger_file(host: str, scope: Path) -> Path:
    """It holds copies of settings, which may hold keys, so it stays out of the project."""
    return Path(state_folder(), "installs", f"{host}-{folder_key(str(scope))}.json")


def read_ledger(file: Path) -> Ledger:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Ledger) if file.exists() else Ledger()
    except msgspec.DecodeError:
        raise CrewError(f"{file}, crew's record of this install, is damaged; delete it and try again") from None


def read_exactly(path: Path) -> str | None:
    """With its byte order mark and line ends; None if there is no file."""
    if not path.exists():
        return None
    if path.stat().st_size > MAX_BYTES:
        raise CrewError(f"{path} is larger than {MAX_BYTES >> 20} MB, so nothing was changed; shorten it")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise CrewError(f"{path} is not UTF-8 text, so nothing was changed; save it as UTF-8") from None


def _digest(text: str | None) -> str:
    return "" if text is None else hashlib.sha256(text.encode()).hexdigest()


def only_crews(file: Path, before: Callable[[Path], str | None]) -> list[Path]:
    """The installed files that differ from `before` by crew's own part and nothing else."""
    entries = ((Path(path), entry) for path, entry in read_ledger(file).files.items())
    return [path for path, one in entries if one.digest == _digest(read_exactly(path)) and one.bare == before(path)]


def _edited(edit: Edit, text: str | None, *, adding: bool) -> str:
    body = (text or "").removeprefix(_BOM)
    try:
        edited = edit.add(body) if adding else edit.remove(body)
    except ValueError as error:
        raise CrewError(f"{edit.path} cannot be parsed ({error}), so nothing was changed; correct it") from None
    return (text or "").removesuffix(body) + edited


def _bare(edit: Edit, now: str | None, entry: Entry | None) -> str | None:
    """The file without crew's part: as it was recorded, unless someone has changed it since."""
    if entry and entry.digest == _digest(now):
        return entry.bare
    if now is None or (bare := _edited(edit, now, adding=False)) == now:
        return now
    was_there = entry is not None and entry.bare is not None
    return None if bare.strip() in ("", "{}") and not was_there else bare


def propose_install(file: Path, edits: Iterable[Edit], choices: dict[str, str]) -> Proposal:
    ledger = read_ledger(file)
    changes: list[Change] = []
    entries: dict[str, Entry] = {}
    for edit in edits:
        now = read_exactly(edit.path)
        bare = _bare(edit, now, ledger.files.get(str(edit.path)))
        after: str | None = _edited(edit, now, adding=True)
        if after == _edited(edit, after, adding=False):  # crew has no part in this file, or no longer
            after = bare
        else:
            entries[str(edit.path)] = Entry(bare, _digest(after))
        changes += [Change(edit.path, now, after)] if after != now else []
    return Proposal(changes, file, Ledger(files=entries, folders=ledger.folders, choices=choices))


def propose_removal(file: Path, edits: Iterable[Edit]) -> Proposal:
    """It needs no ledger, as in a moved or cloned project; only the last bit of white space may then differ."""
    return propose_install(file, (Edit(edit.path, edit.remove, edit.remove) for edit in edits), {})


def adopt(proposal: Proposal, edit: Edit, before: str | None) -> Proposal:
    """Records a file as it is now, for one that only its own program may write. `before` is what it held."""
    bare = _bare(edit, before, read_ledger(proposal.file).files.get(str(edit.path)))
    files = proposal.ledger.files | {str(edit.path): Entry(bare, _digest(read_exactly(edit.path)))}
    return msgspec.structs.replace(proposal, ledger=msgspec.structs.replace(proposal.ledger, files=files))


def write(path: Path, text: str | None) -> None:
    if text is None:
        path.resolve().unlink(missing_ok=True)
    else:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        atomic.replace(path, text.encode())


def _prune(folders: Iterable[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with contextlib.suppress(OSError):  # it is not empty
            os.rmdir(folder)


def apply(proposal: Proposal) -> None:
    if stale := [change.path for change in proposal.changes if read_exactly(change.path) != change.before]:
        raise CrewError(f"{stale[0]} changed just now, so crew changed nothing; try again")
    paths = [proposal.file, *(change.path for change in proposal.changes)]
    missing = {str(folder) for path in paths for folder in path.parents if not folder.exists()}
    ledger = msgspec.structs.replace(proposal.ledger, folders=sorted({*proposal.ledger.folders, *missing}))
    with contextlib.ExitStack() as undo:
        undo.callback(_prune, missing)
        for change in proposal.changes:
            write(change.path, change.after)
            undo.callback(write, change.path, change.before)
        if ledger.files or ledger.choices:
            proposal.file.parent.mkdir(parents=True, exist_ok=True)
            atomic.replace(proposal.file, msgspec.json.encode(ledger, order="sorted"), 0o600)
        else:
            proposal.file.unlink(missing_ok=True)
        undo.pop_all()
    _prune(ledger.folders)
