import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.config.settings import add_to_project, load_settings, parse_layer, project_settings
from proofcrew.model.errors import CrewError


def test_each_layer_overrides_the_one_before(project, home, monkeypatch):
    (home / ".config/crew").mkdir(parents=True)
    user = 'jobs = 1\nattempts = 1\nbudget = 1\nrecipe = "quick"\nexclude = ["a"]\n[checks]\nlint = "l"\n'
    (home / ".config/crew/config.toml").write_text(user)
    project.write({".crew/config.toml": 'jobs = 2\nattempts = 2\nbudget = 2\n[checks]\ntest = "t"\n'})
    for name, value in {"JOBS": "3", "ATTEMPTS": "3", "EXCLUDE": "b, c", "TIMEOUTS_IDLE": "7", "OTHER": "x"}.items():
        monkeypatch.setenv(f"CREW_{name}", value)
    settings = project_settings(project.root, {"jobs": 4, "attempts": None})
    assert (settings.recipe, settings.budget, settings.attempts, settings.jobs) == ("quick", 2, 3, 4)
    assert (settings.checks, settings.exclude) == ({"lint": "l", "test": "t"}, ["a", "b", "c"])
    assert settings.timeouts.idle == 7
    assert project_settings(project.root, {"checks": {"check": "c"}}).checks == {"check": "c"}


def test_a_file_as_windows_saves_it(project):
    project.write({".crew/config.toml": b'\xef\xbb\xbf\r\njobs = 2\r\n[checks]\r\ntest = """\r\na\r\nb"""\r\n'})
    assert project_settings(project.root).checks == {"test": "a\nb"}
    project.write({".crew/config.toml": "jobs = 2".encode("utf-16")})
    with pytest.raises(CrewError, match="save it as UTF-8"):
        project_settings(project.root)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("CREW_JOBS", "many")
    with pytest.raises(CrewError, match="CREW_JOBS"):
        load_settings({})


def test_a_misspelt_variable_is_refused_and_a_workers_own_are_not(monkeypatch):
    for name in ("RUN", "ROLE", "TASK", "ATTEMPT", "CHECKOUT", "WORKTREE", "RESULT_SCHEMA", "LEASE", "EFFORT", "GATE"):
        monkeypatch.setenv(f"CREW_{name}", "x")
    monkeypatch.setenv("CREW_NOTIFY_ON", "failed, waiting")
    assert load_settings({}).notify.on == ("failed", "waiting")
    monkeypatch.setenv("CREW_BUGDET", "5")
    with pytest.raises(CrewError, match="did you mean CREW_BUDGET"):
        load_settings({})


def test_a_project_cannot_hold_what_is_the_users_alone():
    with pytest.raises(CrewError, match="move it"):
        load_settings({"guard": {}})


def test_saving_an_answer_keeps_the_file_as_it_was(project):
    project.write({".crew/config.toml": b'# ours\r\nknown_failures = ["a"]\r\n[checks]\r\ntest = "t"\r\n'})
    add_to_project(project.root, "known_failures", ["b"])
    saved = (project.root / ".crew/config.toml").read_bytes()
    assert saved == b'# ours\r\nknown_failures = ["a", "b"]\r\n[checks]\r\ntest = "t"\r\n'


PIECES = [
    "jobs",
    "checks",
    "backends",
    "categories",
    "deep",
    "command",
    ".",
    " = ",
    "[",
    "]",
    "{",
    "}",
    '"x"',
    "1",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_settings_or_one_line(text):
    try:
        assert load_settings(parse_layer(text, "file")).jobs >= 1
    except CrewError as error:
        assert str(error).startswith("file")
        assert "\n" not in str(error)
