"""The guard is only ever fed payloads; none of these commands is run."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.policy import screen
from proofcrew.policy.guard import Allowance, judge_commands
from proofcrew.policy.shell import Place, commands
from tests.support.hooks import Conversation, denial, raw, user_settings


def read_cases():
    cases, rule = {}, ""
    for line in Path(__file__).with_name("guard_cases.txt").read_text().splitlines()[1:]:
        if line.startswith("["):
            rule = line.strip("[]")
        elif line:
            cases.setdefault(rule, []).append(line.replace("⏎", "\n"))
    return cases


CASES = read_cases()


@pytest.fixture
def talk(tmp_path):
    (tmp_path / "work/project/.git").mkdir(parents=True)
    return Conversation(tmp_path / "work/project")


@pytest.mark.parametrize("rule", CASES)
def test_each_command_meets_its_rule(talk, rule):
    said = {command: denial(talk.shell(command)) for command in CASES[rule]}
    assert {c: why for c, why in said.items() if (why if rule == "harmless" else f"({rule})" not in why)} == {}


def test_the_parser_agrees_with_the_screen_on_what_is_harmless():
    place = Place("/work/project", "/work/project", "/home/me")
    assert [c for c in CASES["harmless"] if judge_commands(commands(c, place), place, Allowance())] == []


@pytest.mark.parametrize("tool", ["Write", "Edit"])
def test_file_tools(talk, tool):
    protected = [".env", "api/.env.local", "src/../.env", ".git/config", "certs/TLS.PEM", "deploy/id_ed25519"]
    ordinary = [".env.example", ".gitignore", ".github/ci.yml", "environment.md", "id_rsa.pub", "keys.md", "a.git.md"]
    assert [path for path in protected + ordinary if denial(talk.write(path, tool))] == protected


def test_a_link_to_a_protected_file_is_followed(talk):
    (talk.folder / "settings").symlink_to(".env")
    assert "env-file" in denial(talk.write("settings"))


def test_it_holds_for_subagents_and_workers_and_in_every_mode(talk, home, monkeypatch):
    user_settings(home, '[claude]\nmode = "omc-only"')
    assert denial(talk.shell("git push -f", agent_id="a1"))
    monkeypatch.setenv("CREW_RUN", "some-run")
    assert denial(talk.write(".env"))


def test_the_user_can_allow_more(talk, home):
    assert denial(talk.shell("git reset --hard"))
    user_settings(
        home, '[guard]\nallow = ["hard-reset"]\nallow_paths = ["tests/*.pem"]\nallow_commands = ["git push -f fork *"]'
    )
    assert not denial(talk.shell("git reset --hard && git push -f fork wip"))
    assert not denial(talk.write("tests/data/fake.pem"))
    assert denial(talk.write("real.pem"))
    assert denial(talk.shell("git push -f fork wip; git push -f origin main"))


def test_a_project_cannot(talk, monkeypatch):
    (talk.folder / ".crew").mkdir()
    (talk.folder / ".crew/config.toml").write_text('[guard]\nallow = ["hard-reset"]\n')
    monkeypatch.setenv("CREW_GUARD_ALLOW", "hard-reset")  # which a project's Claude Code settings could set
    assert denial(talk.shell("git reset --hard"))


def test_broken_settings_leave_it_on(talk, home):
    user_settings(home, "[guard\n")
    assert denial(talk.shell("git reset --hard"))


def test_a_damaged_cache_of_the_settings_leaves_it_on(talk, home):
    talk.shell("git reset --hard")
    (cache,) = home.glob(".local/state/crew/claude/settings/*")
    for damage in ("{{}", "{}"):
        cache.write_text(f"{cache.read_text().splitlines()[0]}\n{damage}")
        assert denial(talk.shell("git reset --hard"))


def test_commands_past_its_limits_are_refused(talk):
    assert "split" in denial(talk.shell("rm ../x " * 100_000))
    assert "nested" in denial(talk.shell("echo " + "$(" * 2000 + "rm x" + ")" * 2000))


def test_the_registered_command_needs_no_init(talk):
    done = raw(json.dumps(talk.payload("PreToolUse", tool_name="Bash", tool_input={"command": "rm -rf é/.. "})))
    assert "delete-tree" in denial(json.loads(done.stdout))


PIECES = [*"\"'`$(){}[]<>|&;\\#=*~ \n", "rm -rf ", "/", "<<E", "\nE\n", "cd ", "eval ", "sh -c ", "find ", "-delete "]
PIECES += ["sudo ", "xargs ", "for a in ", "; do ", "; done", ".env", "git push ", "-f ", "cp ", "sed -i ", "é", "A="]
PIECES += ["-exec ", "{} ", "-name ", "-prune ", "git rm ", "sort -o ", "git submodule foreach ", "git reset --har "]
PIECES += ["ls | ", "rsync --delete a/ ", "rimraf ", "dirname "]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gets_a_verdict_and_the_screen_never_hides_one(script):
    place = Place("/work/project", "/work/project", "/home/me")
    if judge_commands(commands(script, place), place, Allowance()):
        assert screen.may_harm(script, screen.words_of(script), place.folder, place.home)
