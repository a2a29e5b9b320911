"""Working out a release, and making its commit, with no change to the user's checkout or refs."""

import codecs
import datetime
import json
import posixpath
import shutil
import tomllib

from msgspec import Struct

from proofcrew.config.files import decode
from proofcrew.engines.shipping import changelog, versions
from proofcrew.git.commits import Entry, overlay
from proofcrew.git.repo import Repo
from proofcrew.model.commit_style import in_style, style_of
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import Settings


class Draft(Struct, frozen=True):
    part: versions.Part
    old: str
    version: str
    tag: str
    branch: str
    parent: str
    message: str
    notes: str
    files: dict[str, str]  # their new text
    build: str


def _text(repo: Repo, commit: str, path: str) -> str | None:
    content = repo.read(commit, path)
    if content is not None and path.endswith((".lock", "-lock.json")):  # these outgrow the limit on people's files
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    return None if content is None else decode(content, path)


def _build_command(repo: Repo, head: str, files: dict[str, str]) -> str:
    steps: list[str] = []
    # A Python project that names no way to build it is an application, with nothing to package.
    if "pyproject.toml" in files and (
        "build-system" in tomllib.loads(files["pyproject.toml"]) or repo.read(head, "setup.py")
    ):
        steps.append("uv build" if shutil.which("uv") else "python3 -m build")
    if "package.json" in files:  # neither `npm pack` nor `npm publish` runs the build script
        steps += ["npm run build --if-present", *(["npm pack"] if "name" in json.loads(files["package.json"]) else [])]
    if "Cargo.toml" in files:
        steps.append("cargo build --release")
    return " && ".join(steps)


def _subjects(repo: Repo, head: str, prefix: str) -> list[str]:
    last = repo.ask("describe", "--tags", "--abbrev=0", f"--match={prefix}[0-9]*", head)
    span = f"refs/tags/{last}..{head}" if last else head
    log = repo.git("log", "--no-merges", "--no-show-signature", "--format=%s", span, "--")
    if not (subjects := log.encode(errors="replace").decode().splitlines()):
        raise CrewError(f"nothing has changed since {last}; commit something first")
    return subjects[::-1]


def _changelog_path(repo: Repo, head: str, wanted: str) -> str:
    path = posixpath.normpath(wanted)
    if path.startswith(("/", "..")):
        raise CrewError(f"the changelog {wanted} is outside the repository; correct `changelog` under [release]")
    beside = repo.paths("ls-tree", "--name-only", "-z", head, f"./{posixpath.dirname(path)}/")
    return next((name for name in beside if name.lower() == path.lower()), path)


def draft(repo: Repo, settings: Settings, part: versions.Part) -> Draft:
    wishes, head = settings.release, repo.head()
    if (branch := repo.branch()) is None:
        raise CrewError("HEAD is on no branch; switch to the one that you release from")
    if changed := repo.paths("status", "--porcelain", "-z", "--no-renames", "-uno"):
        raise CrewError(f"{changed[0][3:]} has uncommitted changes, which a release would leave out; commit or stash")
    old = versions.current(lambda path: _text(repo, head, path))
    tag = f"{wishes.tag_prefix}{(version := versions.bumped(old, part))}"
    if tag.startswith("-") or repo.ask("check-ref-format", f"refs/tags/{tag}") is None:
        raise CrewError(f"git does not allow the tag {tag!r}; correct `tag_prefix` under [release]")
    if repo.commit(f"refs/tags/{tag}"):
        raise CrewError(f"the tag {tag} exists already; delete it, or correct the version")
    subjects = _subjects(repo, head, wishes.tag_prefix)
    files = versions.with_version(lambda path: _text(repo, head, path), old, version)
    build = _build_command(repo, head, files) if wishes.build is None else wishes.build
    path = wishes.changelog and _changelog_path(repo, head, wishes.changelog)
    before = (path and _text(repo, head, path)) or ""
    notes = changelog.notes(before, subjects)
    if path:
        files[path] = changelog.with_entry(before, version, datetime.date.today().isoformat(), notes)
    style = style_of(subjects[-20:]) if settings.pr.commit_style == "auto" else settings.pr.commit_style
    return Draft(part, old, version, tag, branch, head, in_style(f"Release {version}", style), notes, files, build)


def _entry(repo: Repo, commit: str, path: str, text: str) -> Entry:
    """Saved as the old file was: with its byte order mark, line endings and mode."""
    old = repo.read(commit, path) or b""
    mode = repo.git("ls-tree", commit, "--", path)[:6] or "100644"
    if not mode.startswith("100"):
        raise CrewError(f"{path} is not an ordinary file; make it one, or name the real changelog under [release]")
    content = text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    return Entry(mode, repo.git("hash-object", "-w", "--stdin", stdin=mark + content), path)


def tree_of(repo: Repo, release: Draft) -> str:
    entries = [_entry(repo, release.parent, path, text) for path, text in release.files.items()]
    return overlay(repo, repo.tree(release.parent), entries)
