import json
import os
import shutil
import subprocess
import sys

import pytest

from proofcrew.hosts import lsp
from proofcrew.model.errors import CrewError
from proofcrew.scripted.script import Say, Shell, steps
from tests.support.clis import real_clis

MANIFEST = ".claude/skills/crew-lsp/.claude-plugin/plugin.json"
NPM = """#!/bin/sh
echo "npm $*" >> "$HOME/calls"
case "$*" in
    *pyright@*) programs=pyright-langserver;;
    *extracted@*) programs="vscode-json-language-server vscode-css-language-server";;
    *ast-grep*) programs=ast-grep;;
    *) exit 1;;
esac
mkdir -p "$3/node_modules/.bin"
for program in $programs; do cp /bin/true "$3/node_modules/.bin/$program"; done
"""
GO = '#!/bin/sh\necho "go $* in $PWD" >> "$HOME/calls"\nmkdir -p "$GOBIN"\ncp /bin/true "$GOBIN/gopls"\n'


@pytest.fixture(autouse=True)
def programs(project, home, monkeypatch):
    """Stand-in installers, on a PATH with none of this machine's language servers."""
    (folder := home / ".local/bin").mkdir(parents=True)
    for name, script in {"npm": NPM, "go": GO}.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    for name in ("git", "mkdir", "cp"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    project.write({"a.py": "", "web/é b.CSS": "", "c.json": "", "d.go": "", ".gitignore": "out/\n", "out/e.ts": ""})
    return folder


def servers(project):
    return json.loads((project.root / MANIFEST).read_text())["lspServers"]


def reported(project):
    return {check.status: check.detail for check in lsp.checks(project.root)}


def test_nothing_happens_on_a_dry_run_or_without_a_yes(crew, snapshot):
    before = snapshot()
    report = crew("setup-lsp", "--dry-run")
    assert (report["tools"], len(report["commands"])) == (["python", "json", "css", "go", "ast-grep"], 4)
    for answer in ("n\n", ""):
        with pytest.raises(CrewError, match="pass --yes"):
            crew("setup-lsp", stdin=answer)
    assert snapshot() == before


def test_it_installs_only_what_is_missing_and_only_once(crew, project, home, programs):
    (programs / "pyright-langserver").symlink_to("/bin/true")
    assert "python is unregistered, json is missing" in reported(project)["warning"]
    status = project.git("status", "--porcelain")
    crew("setup-lsp", stdin="y\n")
    assert crew("setup-lsp")["changes"] == []
    calls = (home / "calls").read_text().splitlines()
    assert [call.split()[0] for call in calls] == ["npm", "go", "npm"]
    assert calls[1].endswith(f" in {lsp.tools_folder()}") and lsp.tools_folder().is_relative_to(home)
    assert servers(project)["python"]["command"] == str(programs / "pyright-langserver")
    assert reported(project) == {"passed": "python, json, css, go, ast-grep"}
    assert project.git("status", "--porcelain") == status


def test_a_failure_is_named_and_the_others_are_still_registered(project, programs):
    (programs / "go").unlink()
    report = project.json("setup-lsp", "yaml", "go", "Python", "--yes", exits=1)
    assert "install Go first" in report["problems"]["go"] and "npm did not install" in report["problems"]["yaml"]
    assert list(servers(project)) == ["python"]


def test_doctor_sees_a_server_that_has_gone_and_setup_brings_it_back(crew, project):
    crew("setup-lsp", "--yes")
    os.unlink(servers(project)["go"]["command"])
    assert any(check["detail"].startswith("language servers: go is missing") for check in crew("doctor")["checks"])
    crew("setup-lsp", "--yes")
    assert "warning" not in reported(project)
    project.write({MANIFEST: "{"})
    assert "cannot be parsed" in reported(project)["warning"]


@pytest.mark.parametrize("commands", [["setup-lsp"], ["init", "setup-lsp", "refresh"], ["setup-lsp", "init"]])
def test_uninstall_takes_the_registration_out(crew, project, commands):
    before = set(project.root.rglob("*"))
    for command in commands:
        crew(command, "--yes")
    assert servers(project)
    crew("uninstall")
    assert set(project.root.rglob("*")) == before


def test_a_server_that_the_user_added_or_tuned_is_kept(crew, project):
    crew("setup-lsp", "python", "--yes")
    own = {"python": servers(project)["python"] | {"args": ["--tuned"]}, "rust": {"command": "rust-analyzer"}}
    project.write({MANIFEST: json.dumps({"name": "crew-lsp", "lspServers": own})})
    crew("setup-lsp", "--yes")
    assert own.items() < servers(project).items()
    crew("uninstall")
    assert servers(project) == {"rust": own["rust"]}


@pytest.mark.contract
def test_the_real_claude_code_loads_the_servers_and_a_guide(crew, project, home, monkeypatch):
    crew("setup-lsp", "--yes")
    crew("init")
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:/usr/bin:/bin")
    with real_clis(home, claude=steps(Shell("crew guide git"), Say("Loaded."))) as clis:
        state = home / ".claude.json"
        trusted = {"projects": {str(project.root): {"hasTrustDialogAccepted": True}}}
        state.write_text(json.dumps(json.loads(state.read_text() if state.exists() else "{}") | trusted))
        command = ["claude", "-p", "--output-format=stream-json", "--verbose", "--allowedTools=Bash"]
        options = {"cwd": project.root, "env": os.environ | clis.env, "capture_output": True, "text": True}
        events = map(json.loads, subprocess.run(command, input="/crew:guide git", **options).stdout.splitlines())
        assert "LSP" in next(event for event in events if event.get("subtype") == "init")["tools"]
        heard = clis.requests("claude")[-1]
    assert "Run `crew guide NAME`" in heard.prompt and "## Atomic commits" in heard.results[0]
