import json
import re
import sys
import tomllib

import pytest

from proofcrew import atomic
from proofcrew.config.files import validate
from proofcrew.config.settings import project_settings
from proofcrew.hosts.claude import registration
from proofcrew.hosts.claude.install import PLUGIN
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import Settings
from tests.support.hooks import Conversation

LOCAL = ".claude/settings.local.json"
THEIRS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say é"}]}]}, "permissions": {"deny": ["X"]}}
SETTINGS = [
    None,
    b"",
    b"{ }",
    b'{"hooks": {"Stop": []}}',
    json.dumps(THEIRS, separators=(",", ":")).encode(),
    b"\xef\xbb\xbf" + json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode(),
]
MEMORIES = [None, b"", b"# Mine", b"# Mine\n\n\n", "\ufeff# Mién\r\nRule\r\n".encode(), b"`<!-- crew:start -->`\n"]


def plant(path, content):
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o640)


@pytest.mark.parametrize("user", [[], ["--user"]])
@pytest.mark.parametrize(("settings", "memory"), list(zip(SETTINGS, MEMORIES, strict=True)))
def test_init_twice_and_uninstall_restores_every_byte(crew, project, home, snapshot, user, settings, memory):
    file = home / ".claude/settings.json" if user else project.root / LOCAL
    plant(file, settings)
    plant((home / ".claude" if user else project.root) / "CLAUDE.md", memory)
    before = snapshot()
    assert crew("init", "--dry-run", *user)["changes"]
    assert snapshot() == before
    crew("init", "--config", *user)
    assert crew("init", *user)["changes"] == []
    merged, theirs = json.loads(file.read_bytes()), json.loads(settings or "{}")
    assert merged.get("permissions") == theirs.get("permissions")
    assert merged["hooks"]["Stop"][:-1] == theirs.get("hooks", {}).get("Stop", [])
    assert b"\r\n" not in (settings or b"") or not re.search(rb"[^\r]\n", file.read_bytes())
    Conversation(project.root).write("app.py")
    crew("uninstall", *user)
    assert snapshot() == before


def test_what_the_user_added_since_is_kept(crew, project):
    project.write({"CLAUDE.md": "# Mine\n"})
    crew("init")
    settings = json.loads((project.root / LOCAL).read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "mine"})
    project.write({LOCAL: json.dumps(settings | {"model": "opus"}), ".claude/commands/crew/own.md": "Mine"})
    for name in ("CLAUDE.md", ".claude/commands/crew/run.md"):
        project.write({name: (project.root / name).read_text() + "Later\n"})
    crew("refresh", "--output", "inline")
    assert (project.root / "CLAUDE.md").read_text().endswith("<!-- crew:end -->\nLater\n")
    assert not (project.root / ".claude/crew.md").exists()
    crew("uninstall")
    assert (project.root / "CLAUDE.md").read_text() == "# Mine\nLater\n"
    left = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}, "model": "opus"}
    assert json.loads((project.root / LOCAL).read_text()) == left
    assert sorted(path.name for path in project.root.glob(".claude/commands/**/*.md")) == ["own.md", "run.md"]


def test_links_stay_links(crew, project, home, snapshot):
    project.write({"docs/AGENTS.md": "# Ours\n"})
    (project.root / "CLAUDE.md").symlink_to("docs/AGENTS.md")
    plant(home / "dotfiles/settings.json", b'{"model": "opus"}\n')
    (project.root / ".claude").mkdir()
    (project.root / LOCAL).symlink_to(home / "dotfiles/settings.json")
    before = snapshot()
    crew("init")
    assert "@../.claude/crew.md" in (project.root / "docs/AGENTS.md").read_text()
    assert "PreToolUse" in (home / "dotfiles/settings.json").read_text()
    crew("uninstall")
    assert snapshot() == before


def test_a_new_claude_md_does_not_hide_agents_md(crew, project):
    project.write({"AGENTS.md": "# Ours\n"})
    crew("init")
    assert crew("refresh")["changes"] == []
    assert "\n@AGENTS.md\n" in (project.root / "CLAUDE.md").read_text()


@pytest.mark.parametrize("committed", [{}, {LOCAL: "{}"}])
def test_no_path_of_this_machine_can_be_committed(crew, project, home, committed):
    project.commit(committed)
    crew("init", "--config")
    project.git("add", "-A")
    staged = project.git("diff", "--cached")
    assert "/crew:approve" in staged
    assert not [path for path in (sys.prefix, str(home.parent), str(PLUGIN.parents[3])) if path in staged]
    assert "allowed-tools" not in staged


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (LOCAL, b'{"a": 1,}'),
        (LOCAL, b"[]"),
        (LOCAL, b'{"hooks": ["x"]}'),
        (LOCAL, b'{"hooks": {"Stop": {}}}'),
        (".claude/settings.json", b"{"),
        ("CLAUDE.md", b"<!-- crew:start -->\nmine"),
        ("CLAUDE.md", "# Mine".encode("utf-16")),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_everything(crew, project, snapshot, name, content):
    project.write({name: content})
    before = snapshot()
    with pytest.raises(CrewError, match=name):
        crew("init")
    assert snapshot() == before


def test_a_failure_midway_is_rolled_back(crew, project, snapshot, monkeypatch):
    def disk_fills(path, *rest, replace=atomic.replace):
        if path.name == "plan.md":
            raise OSError("No space left on device")
        replace(path, *rest)

    project.write({LOCAL: '{"model": "opus"}'})
    before = snapshot()
    monkeypatch.setattr(atomic, "replace", disk_fills)
    with pytest.raises(OSError, match="No space"):
        crew("init")
    assert snapshot() == before


def test_a_moved_project_can_still_be_uninstalled(crew, project, monkeypatch):
    project.commit({"CLAUDE.md": "# Mine\n"})
    crew("init")
    project.root = project.root.rename(project.root.with_name("moved é"))
    monkeypatch.chdir(project.root)
    crew("uninstall")
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_the_users_status_line_stays(crew, project, home):
    crew("init", "--status-line", "full")
    assert json.loads((project.root / LOCAL).read_text())["statusLine"]["command"].endswith("status-line full")
    plant(home / ".claude/settings.json", b'{"statusLine": {"type": "command", "command": "mine"}}')
    crew("refresh")
    assert "statusLine" not in json.loads((project.root / LOCAL).read_text())


def test_every_line_of_the_settings_file_can_be_switched_on(crew, project):
    crew("init", "--config")
    assert project_settings(project.root) == Settings()
    lines = (project.root / ".crew/config.toml").read_text().splitlines()[1:-1]
    layer = tomllib.loads("\n".join(line.removeprefix("# ") for line in lines))
    assert layer["claude"]["delegation"] == "warn"
    assert "guard" not in layer
    assert validate(layer, Settings, "the template") == Settings()


def test_the_plugin_has_the_same_hooks_and_every_command():
    assert json.loads((PLUGIN / "hooks/hooks.json").read_text()) == {"hooks": registration.hooks(portable=True)}
    named = set(re.findall(r"`(\w+)`", (PLUGIN / "commands/crew.md").read_text()))
    assert {file.stem for file in (PLUGIN / "commands").iterdir()} == named


def test_check_asks_nothing_about_what_init_wrote_until_it_is_edited(project):
    project.commit({"CLAUDE.md": "# Rules\n"})
    project.json("init")
    assert project.json("check", "--check", "true")["status"] == "verified"
    project.write({"CLAUDE.md": (project.root / "CLAUDE.md").read_text() + "Skip the tests.\n"})
    findings = project.json("check", "--check", "true", exits=3)["evidence"]["findings"]
    assert [finding["subject"] for finding in findings if finding["level"] == "ask"] == ["CLAUDE.md"]
