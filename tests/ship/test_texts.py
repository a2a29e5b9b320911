"""The small parsers and writers."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.engines.loops.iteration import fingerprint
from proofcrew.engines.loops.jobs import parse_interval, recipe_named
from proofcrew.engines.shipping import changelog, versions
from proofcrew.git.forge import Forge, parse_address
from proofcrew.model.errors import CrewError
from proofcrew.model.pull_text import inert
from proofcrew.model.untrusted import quoted, unquoted


@pytest.mark.parametrize(
    "url",
    ["git@github.com:a/b.git", "https://me:pw@GitHub.com/a/b/", "ssh://git@ssh.github.com:443/a/b.git"],
)
def test_addresses(url):
    assert parse_address(url) == Forge("github.com", "a/b")


@pytest.mark.parametrize("url", ["/srv/a/b.git", "../a/b", "mirrors/a/b.git", "file:///srv/a/b.git"])
def test_folders_are_no_forge(url):
    assert parse_address(url) is None


@given(st.lists(st.sampled_from(["</untrusted>", "<untrusted>", "</untr", "usted>", "\x1b[0m", "\0", "<", "x"])))
def test_nothing_leaves_the_fence(pieces):
    assert unquoted(quoted("it", "".join(pieces) + "INSIDE") + "after") == unquoted(quoted("it", "")) + "after"


@given(st.text("0123456789.dhms in", max_size=12))
def test_an_interval_is_positive_or_refused(text):
    try:
        assert parse_interval(text) > 0
    except CrewError as error:
        assert "like 30s" in str(error)


def test_an_agents_words_have_no_effect_on_the_forge():
    assert inert("`f(x)` @a <!-- ![i](u) ```") == "`f(x)` @\u200ba &lt;!-- !\\[i\\](u) \\`\\`\\`"


def test_intervals_recipes_and_findings():
    assert [parse_interval(text) for text in ("10m", "1H30M", " 2 days ")] == [600, 5400, 172800]
    tasks = ("fix what you find", "use the Fix pipeline", "recipe: fix", "on errors /crew:fix")
    assert [recipe_named(task, ["fix"]) for task in tasks] == ["", "fix", "fix", "fix"]
    assert fingerprint("2030-01-01T10:00:00Z HTTP 500") == fingerprint("http 500") != fingerprint("HTTP 404")


@given(st.dictionaries(st.text(max_size=5), st.sampled_from([1, "1.0.0", {"version": "1.0.0"}, ["{", ":"]])))
def test_only_the_top_version_of_a_package_changes(rest):
    text = json.dumps({**rest, "version": "1.0.0"}, indent="\t")
    changed = versions.with_version({"package.json": text}.get, "1.0.0", "2.0.0")["package.json"]
    assert changed == json.dumps({**rest, "version": "2.0.0"}, indent="\t")


def test_lock_files_follow_and_dependencies_do_not():
    package = '[[package]]\nname = "{}"\nversion = "1.0.0"\n'.format
    lock = package("dep") + 'source = "registry"\n' + package("member") + package("w")
    files = {"Cargo.toml": '[package]\nname = "w"\nversion = "1.0.0"\n', "Cargo.lock": lock}
    assert versions.with_version(files.get, "1.0.0", "1.0.1")["Cargo.lock"] == lock[:-7] + '1.0.1"\n'
    with pytest.raises(CrewError, match="versions differ"):
        versions.current((files | {"package.json": '{"version": "2.0.0"}'}).get)


def test_what_a_person_wrote_under_unreleased_becomes_the_entry():
    old = "# Log\n\n## [Unreleased]\n\n- By hand\n\n## [1.0.0]\n\n- Old\n"
    new = changelog.with_entry(old, "1.1.0", "DAY", changelog.notes(old, ["feat: ignored"]))
    assert new == "# Log\n\n## [Unreleased]\n\n## [1.1.0] - DAY\n\n- By hand\n\n## [1.0.0]\n\n- Old\n"
