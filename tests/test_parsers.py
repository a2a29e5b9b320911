"""The smaller parsers, on text put together from the pieces that each one looks for."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proofcrew.config.detect import Files, detect
from proofcrew.config.recipes import read_recipe
from proofcrew.config.roles import load_roles
from proofcrew.engines.shipping import changelog
from proofcrew.git.forge import parse_address
from proofcrew.model import jsonc, pull_text
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import Note
from proofcrew.model.recipes import KINDS
from proofcrew.policy.approvals import granted
from proofcrew.policy.keywords import crew_command, prefixed
from proofcrew.store.database import connect
from proofcrew.store.notes import Notes
from proofcrew.web.diffs import Span, changed_files

one_fixture = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)


def texts(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def documents(*words):
    word = st.sampled_from(words)
    leaves = st.none() | st.booleans() | st.integers(-1, 1) | word
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(word, inner), max_leaves=6)


@given(
    documents("scripts", "test", "lint", "packageManager", "pnpm@9", "workspaces", "dependencies").map(json.dumps),
    texts("[tool]", "[tool.uv]", "[tool.poetry]", "[project]", "tool", "project", "pytest", " = ", "1", "[]", "\n"),
    texts("test", "check", ":", "=", ".PHONY", " ", "\t", "\n"),
)
def test_any_manifests_give_commands_or_nothing(package, pyproject, makefile):
    files = {"package.json": package, "pyproject.toml": pyproject, "Makefile": makefile, "tests/test_a.py": ""}
    assert all(command.strip() for command in detect(Files(frozenset(files), files.get)).checks.values())


def test_a_manifest_that_is_nested_too_deeply_tells_nothing():
    assert detect(Files(frozenset(["package.json"]), lambda _: "[" * 100_000)).checks == {}


@one_fixture
@given(st.lists(texts('"execute"', '"shell"', "{", "}", "role", "command", "kind", " = ", '"executor"', ", ", most=6)))
def test_any_stages_give_a_recipe_or_one_line(tmp_path, stages):
    roles = load_roles(None).roles
    (path := tmp_path / "mine.toml").write_text(f"stages = [{', '.join(stages)}]")
    try:
        assert {stage.kind for stage in read_recipe(path, roles).stages} <= {*KINDS}
    except CrewError as error:
        assert (str(error).startswith(str(path)), "\n" in str(error)) == (True, False)


@given(texts("ralph", "RALPH", ":", " ", "\n", "`", "<!--", "why ", "/crew", "/crew:", "approve"))
def test_only_the_start_of_a_prompt_counts(prompt):
    assert (prefixed(prompt, ["ralph"]) is None) or prompt.lstrip().lower().startswith("ralph")
    assert (crew_command(prompt) is None) or prompt.lstrip().startswith("/crew")


@given(st.lists(st.sampled_from(["run", "check", "--json", "--plan", "x", "-", "--", "--jobs=2", ""]), max_size=6))
def test_other_arguments_never_hide_a_waiver(arguments):
    assert "--may-touch .ci" in granted([*arguments, "--may-touch=.ci", *arguments])


@one_fixture
@given(texts('"', "*", "(", ")", " NEAR ", " NOT ", "text:", "^", "-", "\0", "'", " ", "接続", "getToken", "é"))
def test_a_query_is_never_syntax(tmp_path, noise):
    notes = Notes(connect(tmp_path / "journal.db", durable=False))
    kept = notes.add(Note("Redis holds the carts"))
    assert [note.id for note in notes.search(f"{noise} redis {noise}", 5)] == [kept.id]


@one_fixture
@given(texts("diff --git a/x b/x", "@@ -1 +1 @@", "+", "-", "\\", " ", "x", "\n", "\r", "\x0c", "\u2028"))
def test_a_files_text_is_never_taken_for_the_patchs_own(project, text):
    before = project.commit({"a": None} if (project.root / "a").exists() else {})
    (file,) = changed_files(project.repo, Span(before, project.commit({"a": f"{text}\n".encode()}), ""))
    assert (file.path, file.added, file.removed) == ("a", text.count("\n") + 1, 0)


@given(texts("# Changelog", "## ", "[1.0.0]", "1.0.0", "[Unreleased]", "- Kept", "[x]: y", "\n", "\n\n"))
def test_a_release_loses_no_line_of_the_changelog(old):
    new = changelog.with_entry(old, "2.0.0", "2030-01-01", changelog.notes(old, ["fix: it"]))
    assert (new.count("2.0.0"), new.count("- Kept")) == (1, old.count("- Kept"))


@given(texts("Mine", "\n", "<!--", "-->", "## "), texts("Theirs", "\n", "<!--", "-->"))
def test_new_evidence_keeps_what_people_wrote_around_it(before, after):
    old, new = (f"{pull_text.BEGIN}{text}{pull_text.END}" for text in ("OLD", "NEW"))
    assert pull_text.refreshed(f"{before}{old}{after}", new).split() == f"{before} {new}{after}".split()


@given(texts("https://", "ssh://", "git@", "u:SECRET@", "host", ":22", ":", "/", "owner", "name", ".git", "[", " "))
def test_an_address_gives_a_forge_with_no_password_or_nothing(url):
    forge = parse_address(url)
    assert forge is None or (forge.host and "SECRET" not in forge.host)


@pytest.mark.parametrize("opening", ["/* ", '"\\'])
def test_what_is_never_closed_is_left_for_the_decoder_to_refuse(opening):
    assert jsonc.plain(text := opening * 300_000) == text
