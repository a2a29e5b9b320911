import sys

from proofcrew.config.role_files import read_role
from tests.support.fake import processes_under

BODY = b"\r\nThe body: kept.\r\n---\r\nTo the byte.  "
UNREADABLE = b"---\r\ndescription: Use it when: asked.\r\n<example>one</example>\r\ntools: Read\r\n---" + BODY


def details(report, status):
    return "\n".join(check["detail"] for check in report["checks"] if check["status"] == status)


def test_it_starts_no_cli_and_changes_nothing(project, home, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/claude").write_text(f"#!/bin/sh\ntouch {tmp_path}/called\n")
    (tmp_path / "bin/claude").chmod(0o755)
    report = project.json("doctor", env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    assert "claude has no login" in details(report, "warning")
    assert "run `crew init`" in details(report, "warning")
    assert not (tmp_path / "called").exists()
    assert not processes_under(home)
    assert project.git("status", "--porcelain", "--ignored") == ""
    for command in ("init", "status", "doctor"):
        project.json(command, env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    assert ((tmp_path / "called").exists(), processes_under(home)) == (False, [])


def test_it_mends_the_project_and_never_the_users_own_files(crew, project, home):
    crew("init")
    crew("init", "--user")
    for file in (project.root / ".claude/settings.local.json", home / ".claude/settings.json"):
        file.write_text(file.read_text().replace(sys.executable, "/moved/python"))
    (home / ".claude/agents").mkdir()
    (home / ".claude/agents/global.md").write_bytes(UNREADABLE)
    project.write({".claude/agents/local.md": UNREADABLE, ".claude/commands/crew/run.md": None})
    agent, before = project.root / ".claude/agents/local.md", (home / ".claude/settings.json").read_bytes()
    role, report = read_role(agent), crew("doctor")
    assert details(report, "error").count("names another install") == 2
    assert "run.md" in details(report, "warning")

    report = crew("doctor", "--fix")
    assert details(report, "error").endswith("run `crew refresh --user`")
    assert "local" not in details(report, "error") + details(report, "warning")
    assert agent.read_bytes().endswith(b"tools: Read\r\n---" + BODY)
    assert read_role(agent) == role
    assert (home / ".claude/agents/global.md").read_bytes() == UNREADABLE
    assert (home / ".claude/settings.json").read_bytes() == before


def test_it_names_broken_markers_and_agents_that_grant_more_than_they_say(crew, project):
    crew("init")
    project.write({"CLAUDE.md": "<!-- crew:end -->\n", ".crew/config.toml": "jobz = 1"})
    project.write({".crew/recipes/mine.toml": 'stages = ["exceute"]'})
    project.write({".claude/agents/a.md": "---\nname: a\ntools: Bash(git diff:*)\n---\n"})
    report = crew("doctor", "--fix")
    assert "did you mean 'jobs'" in details(report, "error")
    assert "did you mean 'execute'" in details(report, "error")
    assert "grants all of Bash" in details(report, "warning")
    project.write({".crew/config.toml": None})
    assert "crew:start" in details(crew("doctor", "--fix"), "error")
