"""`crew init --host openclaw`: with a stand-in for `openclaw config patch`, and then in the real OpenClaw."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys

import pytest

from proofcrew.config.roles import load_roles
from proofcrew.hosts import json_text
from proofcrew.hosts.openclaw import settings
from proofcrew.model.errors import CrewError
from proofcrew.scripted.script import Result, Say, Shell, ToolCall, WriteFile, steps
from tests.support.clis import real_clis
from tests.support.fake import USUAL, until

INIT, UNINSTALL = ("init", "--host", "openclaw"), ("uninstall", "--host", "openclaw")
STAND_IN = """
import json, os, sys

def merged(old, new):
    if not isinstance(new, dict):
        return new
    old = old if isinstance(old, dict) else {}
    return {k: merged(old.get(k), v) for k, v in (old | new).items() if v is not None}

path = os.path.expanduser("~/.openclaw/openclaw.json")
text = open(path).read()
if "refuse" in text:
    sys.exit("Config validation failed")
open(path + ".bak", "w").write(text)
json.dump(merged(json.loads(text.removeprefix("// mine")), json.load(sys.stdin)), open(path, "w"), indent=2)
"""
OWN = {
    "agents": {
        "ownership": "explicit",
        "defaults": {"subagents": {"allowAgents": ["family"]}, "systemAgent": {"agentId": "work"}},
        "entries": {"family": {}, "work": {"workspace": "~/work"}, "crew-oracle": {"name": "Mine"}},
    },
    "mcp": {"servers": {"mine": {"command": "x"}}},
}


@pytest.fixture
def config(home, monkeypatch):
    (home / "openclaw").write_text(f"#!{sys.executable} -S\n{STAND_IN}")
    (home / "openclaw").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    (home / "work").mkdir()
    (home / "work/AGENTS.md").write_text("Be brief.\n")
    (path := home / ".openclaw/openclaw.json").parent.mkdir()
    path.write_text(f"// mine\n{json.dumps(OWN)}")
    path.with_suffix(".json.bak").write_text(path.read_text())
    return path


def entries(config):
    return settings.parse(config.read_text())["agents"]["entries"]


def test_the_users_entries_are_kept_and_only_the_lead_may_spawn(crew, config, home, snapshot):
    before = snapshot()
    assert "agents.entries.crew-oracle differs" in crew(*INIT, "--dry-run")["notices"][0]
    assert snapshot() == before
    crew(*INIT)
    found = entries(config)
    spawnable = found["work"]["subagents"]["allowAgents"]
    assert (found["crew-oracle"], found["family"]) == ({"name": "Mine"}, {})
    assert (spawnable[0], "crew-explore" in spawnable, "crew-oracle" in spawnable) == ("family", True, False)
    assert re.match(r'(?s)Be brief\..*"blocked"', (home / "work/AGENTS.md").read_text())
    assert crew(*INIT)["changes"] == []
    crew(*UNINSTALL)
    assert snapshot() == before


def test_agents_get_their_categorys_models_and_a_reader_no_way_to_write(crew, config, home):
    (own := home / ".config/crew/config.toml").parent.mkdir(parents=True)
    own.write_text('[categories]\nquick = [{model = "a/small", effort = "low"}, {model = "b/small"}]\n')
    crew(*INIT, "--force")
    found = entries(config)
    assert found["crew-explore"]["model"] == {"primary": "a/small", "fallbacks": ["b/small"]}
    assert ("model" in found["crew-executor"], "exec" in found["crew-executor"]["tools"]["allow"]) == (False, True)
    for role in load_roles(None).roles.values():
        if not role.writes and role.name != "router":
            assert set(found[f"crew-{role.name}"]["tools"]["allow"]) <= {"read", "ls", "web_fetch", "web_search"}


def test_a_second_init_updates_the_agents_that_the_user_has_not_edited(crew, config, home):
    (roles := home / ".config/crew/roles").mkdir(parents=True)
    for name in ("changed", "edited", "gone"):
        (roles / f"{name}.md").write_text(f"---\nname: {name}\ndescription: x\ntools: Read, Write\n---\nWork.\n")
    crew(*INIT)
    config.write_text(json_text.put(config.read_text(), ["agents", "entries", "crew-edited", "model"], "my/own"))
    (roles / "gone.md").unlink()
    (roles / "changed.md").write_text((roles / "changed.md").read_text().replace(", Write", ""))
    crew(*INIT)
    found = entries(config)
    assert (found["crew-changed"]["tools"]["allow"], found["crew-edited"]["model"]) == (["read"], "my/own")
    assert "crew-gone" not in config.read_text()


@pytest.mark.parametrize("moved", [False, True])
def test_what_openclaw_adds_for_a_second_agent_goes_too(home, moved):
    original = {"channels": {"telegram": {}}}
    main = {"workspace": str(home / ("moved" if moved else "workspace"))}
    fleet = {
        "main": main | {"subagents": {"allowAgents": ["main", "crew-a"]}},
        "crew-a": {"workspace": str(home / "crew/crew-a")},
    }
    owner = {"agentId": "main"}
    installed = original | {
        "agents": {"defaults": {"heartbeat": owner, "systemAgent": owner}, "ownership": "explicit", "entries": fleet},
        "bindings": [owner | {"match": {"channel": "telegram", "accountId": "*"}}],
        "talk": owner,
    }
    left = json.loads(settings.without_crew(json.dumps(installed), home / "crew", original))
    assert left == original | ({"agents": {"entries": {"main": main}}} if moved else {})


def test_what_force_displaced_comes_back_beside_later_changes(crew, config, home):
    (skill := home / ".openclaw/skills/plan/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("Mine")
    crew(*INIT)
    assert skill.read_text() == "Mine"
    crew(*INIT, "--force")
    assert ("crew__run" in skill.read_text(), "name" in entries(config)["crew-oracle"]) == (True, False)
    config.write_text(config.read_text().replace("{", "{ later: 'yes',", 1))
    crew(*UNINSTALL)
    assert (settings.parse(config.read_text()), skill.read_text()) == (OWN | {"later": "yes"}, "Mine")
    assert config.with_suffix(".json.bak").read_text() == config.read_text()
    assert config.with_suffix(".json.before-crew").read_text().startswith("// mine")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"refuse": 1}', "Config validation failed"),
        ("{agents: ", "cannot be parsed"),
        ("{agents: {entries: [1]}}", "cannot be parsed"),
        ("{agents: {list: []}}", "doctor --fix"),
        ("{agents: {$include: 'agents.json5'}}", "move those into the file"),
    ],
)
def test_settings_that_cannot_take_crew_are_left_alone(crew, config, snapshot, text, said):
    config.write_text(text)
    before = snapshot()
    with pytest.raises(CrewError, match=said):
        crew(*INIT)
    assert snapshot() == before


def openclaw(env, *arguments):
    done = subprocess.run(["openclaw", *arguments], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def gateway(env, log):
    with log.open("w") as output:
        process = subprocess.Popen(["openclaw", "gateway", "run"], env=env, stdout=output, stderr=output)
    try:
        until(lambda: "ready" in re.findall(r"\[gateway\] (\w+)", log.read_text()) or process.poll() is not None, 300)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        process.terminate()
        process.wait()


def own_settings(home):
    """The scripted model's, with a Gateway, a second model and a comment."""
    path = home / ".openclaw/openclaw.json"
    document = json.loads(path.read_text())
    models = document["models"]["providers"]["scripted"]["models"]
    models.append(models[0] | {"id": "strong"})
    with socket.create_server(("127.0.0.1", 0)) as free:
        listening = {"mode": "local", "port": free.getsockname()[1], "bind": "loopback"}
    document["gateway"] = listening | {"auth": {"mode": "token", "token": "dummy-token"}}
    path.write_text(f"// mine\n{json.dumps(document)}\n")
    return path


def everybody(project, target):
    """One model for the user's agent, the agent that it spawns, and the crew of a run."""
    roles = load_roles(None).roles
    done = Result({"status": "done", "summary": "Made it"})
    crew = {
        "executor": steps(WriteFile("made.txt", "made\n"), done),
        "planner": steps(Result(USUAL["Draft"] | {"status": "done"})),
        "oracle": steps(WriteFile(str(target), "x"), Shell(f"touch {target}"), Say("Tried")),
    }

    def crew_tool(name, **arguments):
        return ToolCall("tool_call", {"id": f"crew__{name}", "args": {"folder": str(project.root), **arguments}})

    def script(request):
        role = next((name for name, one in roles.items() if one.prompt[:70] in request.text), None)
        if role:
            return (
                crew[role](request)
                if role in crew
                else Result(USUAL["PlanReview"] | USUAL["Review"] | USUAL["Lessons"] | USUAL["Specification"])
            )
        if wanted := re.search(r"SPAWN (\S+)", request.prompt):
            spawn = {"id": "sessions_spawn", "args": {"agentId": wanted[1], "task": "Write the file"}}
            return steps(ToolCall("tool_call", spawn), Say("Spawned"))(request)
        if "/ultrawork" not in request.prompt:
            return Say("Nothing to do")
        if not request.results:
            return ToolCall("read", {"path": re.search(r"[^\s>\"]*/ultrawork/SKILL\.md", request.text)[0]})
        if 'recipe: "ultrawork"' in request.results[-1]:
            return crew_tool("run", recipe="ultrawork", request="Make made.txt")
        return crew_tool("wait") if "Call `wait`" in request.results[-1] else Say(request.results[-1])

    return script


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_in_the_real_openclaw(project, home, tmp_path):
    (own := home / ".config/crew/config.toml").parent.mkdir(parents=True)
    own.write_text('[checks]\ntest = "true"\n[categories]\nultrabrain = [{model = "scripted/strong"}]\n')
    target = home / ".openclaw/crew/crew-oracle/written.txt"
    with real_clis(home, openclaw=everybody(project, target)) as clis:
        env, config = os.environ | clis.env, own_settings(home)
        before = config.read_bytes()
        project.json(*INIT, env=env)
        assert json.loads(openclaw(env, "config", "validate", "--json"))["valid"]
        assert project.json(*INIT, env=env)["changes"] == []
        skills = json.loads(openclaw(env, "skills", "list", "--agent", "main", "--eligible", "--json"))["skills"]
        assert {"ultrawork", "plan", "start-work"} <= {skill["name"] for skill in skills}

        def spawned():
            return [request for request in clis.requests("openclaw") if "This workspace is not" in request.system]

        with gateway(env, tmp_path / "gateway.log"):
            openclaw(env, "agent", "--agent", "main", "--session-key", "one", "-m", "SPAWN crew-oracle")
            reader = until(lambda: next((one for one in spawned() if len(one.results) == 2), None), 200)
            openclaw(env, "agent", "--agent", "main", "--session-key", "too", "-m", "SPAWN crew-executor")
            until((home / ".openclaw/crew/crew-executor/made.txt").exists, 200)
            said = openclaw(env, "agent", "--agent", "main", "--session-key", "two", "-m", "/ultrawork Make made.txt")

        assert (reader.model, target.exists()) == ("strong", False)
        assert all("not found" in result for result in reader.results), reader.results
        assert 'stop by saying "blocked"' in clis.requests("openclaw")[0].system
        result = project.json("show")
        assert (result["status"], result["branch"] in said) == ("verified", True)
        assert project.git("show", f"{result['branch']}:made.txt") == "made"

        project.json(*UNINSTALL, env=env)
        with gateway(env, tmp_path / "gateway.log"):  # which restores a backup, if it takes the file for damaged
            assert config.read_bytes() == before
        assert list((home / ".openclaw").glob("skills/*/SKILL.md")) == []


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("by_hand", [True, False])
def test_uninstall_keeps_later_changes_in_the_real_openclaw(project, home, tmp_path, by_hand):
    with real_clis(home, openclaw=steps(Say("Hello"))) as clis:
        env, config = os.environ | clis.env, own_settings(home)
        before = settings.parse(config.read_text())
        project.json(*INIT, env=env)
        if by_hand:  # which leaves OpenClaw's backup without it
            config.write_text(json_text.put(config.read_text(), ["logging", "level"], "info"))
        else:
            openclaw(env, "config", "set", "logging.level", "info")
        with gateway(env, tmp_path / "gateway.log"):
            project.json(*UNINSTALL, env=env)
        with gateway(env, tmp_path / "gateway.log"):
            after = settings.parse(config.read_text())
        assert after == before | {"logging": {"level": "info"}, "meta": after["meta"]}
        openclaw(env, "config", "set", "logging.level", "warn")
