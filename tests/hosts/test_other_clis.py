"""`crew init --host codex|gemini|opencode`."""

import sys
import tomllib

import pytest

from proofcrew.hosts import json_text, launcher
from proofcrew.model import jsonc
from proofcrew.model.errors import CrewError

FILES = {
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/opencode.jsonc",
}
SECTIONS = {"codex": "mcp_servers", "gemini": "mcpServers", "opencode": "mcp"}
hosts = pytest.mark.parametrize("host", FILES)


def own_settings(host, server="mine"):
    if host == "codex":
        return f'# mine\nmodel = "m"\n\n[mcp_servers.{server}]\ncommand = "café"\n'
    return f'{{\n  // mine\n  "{SECTIONS[host]}": {{\n    "{server}": {{"command": "café"}}, // too\n  }}\n}}\n'


def save(home, host, text):
    (path := home / FILES[host]).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def servers(host, path):
    text = path.read_text(encoding="utf-8-sig")
    return (tomllib.loads(text) if host == "codex" else json_text.load(jsonc.plain(text)))[SECTIONS[host]]


@hosts
def test_an_empty_home_is_left_empty(crew, snapshot, host):
    before = snapshot()
    planned = crew("init", "--host", host, "--dry-run")["changes"]
    assert snapshot() == before
    assert crew("init", "--host", host)["changes"] == planned != []
    assert crew("init", "--host", host)["changes"] == []
    crew("uninstall", "--host", host)
    assert snapshot() == before


@hosts
def test_settings_come_back_to_the_byte_and_never_hold_a_key(crew, snapshot, home, monkeypatch, host):
    path = save(home, host, "\ufeff" + own_settings(host).replace("\n", "\r\n"))
    before = snapshot()
    crew("init", "--host", host)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-value")
    monkeypatch.setattr(sys, "executable", "/moved to/python")
    crew("init", "--host", host)
    found, text = servers(host, path), path.read_bytes().decode()
    assert (list(found), launcher.is_ours(found["crew"]), "/moved to/python" in text) == (["mine", "crew"], True, True)
    assert ("OPENAI_API_KEY" in text, "dummy-value" in text) == (host != "opencode", False)
    assert text.count("\n") == text.count("\r\n")
    crew("uninstall", "--host", host)
    assert snapshot() == before


@hosts
def test_what_the_user_adds_later_is_kept(crew, home, host):
    path = save(home, host, own_settings(host))
    crew("init", "--host", host)
    later = '\n# later\n[projects."/p"]\ntrust_level = "trusted"\n' if host == "codex" else "// later\n"
    path.write_text(path.read_text() + later)
    crew("uninstall", "--host", host)
    assert path.read_text() == own_settings(host) + later


@hosts
@pytest.mark.parametrize("fault", ["taken", "broken"])
def test_settings_that_cannot_take_the_server_are_left_alone(crew, snapshot, home, host, fault):
    save(home, host, own_settings(host, "crew") if fault == "taken" else "{[")
    before = snapshot()
    with pytest.raises(CrewError, match="nothing was changed"):
        crew("init", "--host", host)
    assert snapshot() == before


@pytest.mark.parametrize("flags", [["--force"], ["--mode", "integrated"], ["--config"]])
def test_a_flag_of_another_host_is_refused(crew, flags):
    with pytest.raises(CrewError, match=f"{flags[0]} is only for"):
        crew("init", "--host", "codex", *flags)
