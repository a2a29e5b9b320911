"""The real Claude Code, with crew installed, against the scripted model."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from proofcrew.hosts.claude.install import PLUGIN
from proofcrew.scripted.script import Result, Say, Shell, ToolCall, WriteFile, steps
from tests.support.clis import real_clis
from tests.support.fake import processes_under, until

pytestmark = pytest.mark.contract
AGENT = "---\nname: {}\ndescription: Does one thing well.\n{}---\nAGENT-PROMPT\n"
RED = '[checks]\ntest = "cat fixed"\n'


def claude(project, clis, prompt, *options):
    command = ["claude", "-p", "--output-format=json", "--permission-mode=acceptEdits", "--allowedTools=Bash", *options]
    env = os.environ | clis.env
    done = subprocess.run(command, input=prompt, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def rounds(request):
    return len(set(re.findall(r"ralph, round (\d+) of", request.body.decode())))


def working(project, fix_in_round=None):
    """Writes one file in each round, and then says that it is done."""

    def script(request):
        number = rounds(request)
        if not request.tools or len(request.results) > number:
            return Say("All done, and all tests pass.")
        return WriteFile(str(project.root / ("fixed" if number == fix_in_round else f"try-{number}.txt")), "x")

    return script


def planning(request):
    """Does as /crew:plan says."""
    if not request.tools or request.results[1:]:
        return Say("Over to you.")
    if not request.results:
        command = re.search(r"```sh\n(.*?)```", request.text, re.DOTALL)[1]
        return Shell(command.replace("the request", "Add `one` for the user's $HOME"))
    return Shell("crew wait --timeout 100")


@pytest.mark.parametrize(("fix_in_round", "held"), [(None, 10), (2, 2)])
def test_ralph_holds_a_red_tree_for_ten_rounds_and_lets_a_green_one_go(project, home, fix_in_round, held):
    project.commit({".crew/config.toml": RED})
    project.json("init")
    project.json("init", "--user")  # the hooks still fire only once
    with real_clis(home, claude=working(project, fix_in_round)) as clis:
        assert claude(project, clis, "ralph: make it pass")["terminal_reason"] == "completed"
    assert rounds(clis.requests("claude")[-1]) == held
    assert len(list(project.root.glob("try-*"))) == (2 if fix_in_round else 11)
    assert "conversations" not in project.json("status")


def test_ralph_waits_for_a_slow_gate_and_for_the_todos(project, home):
    project.commit({".crew/config.toml": '[checks]\ntest = "sleep 2"\n[claude]\ngate_wait = 0.3'})
    project.json("init")

    def script(request):
        if not request.results:
            return ToolCall("TaskCreate", {"subject": "Write docs", "description": "d"})
        finishes = rounds(request) and len(request.results) == 1
        return ToolCall("TaskUpdate", {"taskId": "1", "status": "completed"}) if finishes else Say("Done.")

    with real_clis(home, claude=script) as clis:
        clis.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
        claude(project, clis, "ralph: go")
    last = clis.requests("claude")[-1]
    assert b"still running" in last.body
    assert b"Open todo: Write docs" in last.body
    assert rounds(last) == 1


def test_a_denied_write_does_not_happen_and_a_subagent_may_edit(project, home):
    project.write({".crew/config.toml": '[claude]\ndelegation = "strict"'})
    project.write({f".claude/agents/{name}.md": AGENT.format(name, "model: haiku\n") for name in ("dev", "qa")})
    project.json("chain", "dev", "qa")
    project.json("init")
    root = project.root
    main = steps(
        WriteFile(f"{root}/.env", "KEY=1"),
        Shell("echo KEY=1 > .env"),
        WriteFile(f"{root}/main.py", "x = 1"),
        WriteFile(f"{root}/.crew/plans/a-plan.md", "no tasks"),
        ToolCall("Agent", {"subagent_type": "dev", "description": "Add", "prompt": "Add", "run_in_background": False}),
        Say("Done."),
    )
    subagent = steps(WriteFile(f"{root}/sub.py", "x = 1"), Say("Done."))
    with real_clis(
        home, claude=lambda request: (subagent if "AGENT-PROMPT" in request.text else main)(request)
    ) as clis:
        claude(project, clis, "go")
    assert [(root / name).exists() for name in (".env", "main.py", "sub.py")] == [False, False, True]
    heard = clis.requests("claude")[-1].body
    assert b"could not run this plan" in heard
    assert b"call qa" in heard
    assert "haiku" in project.json("status", "--logs")["delegations"][0]["model"]


@pytest.mark.parametrize("command", ["/crew:plan", "/crew plan"])
def test_plan_reaches_its_checkpoint_where_only_the_user_can_approve(bench, home, command):
    project = bench.project
    project.json("init")
    with real_clis(home, claude=planning) as clis:
        claude(project, clis, f"{command} Add one")
        assert "the plan has 1 task" in clis.requests("claude")[-1].results[-1]
        assert "Add `one` for the user's $HOME" in bench.fake.calls("planner")[0].prompt
        clis.servers["claude"].script = steps(Shell("crew approve"), Say("Done."))
        assert claude(project, clis, "What is it waiting for?")["permission_denials"]
        assert "is waiting" in clis.requests("claude")[-1].text
        assert project.json("show", exits=3)["questions"][0]["kind"] == "checkpoint"
        clis.servers["claude"].script = steps(Say("Following."))
        claude(project, clis, "/crew:approve")
    assert project.json("wait")["status"] == "verified"


def test_the_plugin_is_valid_and_works_by_itself(project, home):
    with real_clis(home, claude=steps(WriteFile(f"{project.root}/.env", "KEY=1"), Say("Done."))) as clis:
        validate = ["claude", "plugin", "validate", "--strict", str(PLUGIN)]
        done = subprocess.run(validate, env=os.environ | clis.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        claude(project, clis, "/crew:status", f"--plugin-dir={PLUGIN}")
    assert "Run `crew status`" in clis.requests("claude")[0].text
    assert not (project.root / ".env").exists()


def test_a_removed_install_does_not_block(project, home):
    project.json("init")
    settings = project.root / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(str(PLUGIN.parents[3]), "/removed"))
    with real_clis(home, claude=steps(Shell("touch made"), Say("Done."))) as clis:
        assert claude(project, clis, "go")["result"] == "Done."
    assert (project.root / "made").exists()


@pytest.mark.parametrize("agents", [0, 200])
def test_an_idle_install_adds_at_most_2000_bytes(project, home, agents):
    trades = ("architect", "developer", "tester", "reviewer", "security", "debugger", "docs", "research")
    names = [f"payments-{trades[number % 8]}-{number}" for number in range(agents)]
    project.write({f".claude/agents/{name}.md": AGENT.format(name, "") for name in names})
    installs = [["--maturity", "full"], ["--mode", "integrated"], ["--mode", "standalone", "--user"]]
    with real_clis(home, claude=steps(Say("Hello."))) as clis:
        claude(project, clis, "hi")
        for flags in installs:
            project.json("init", *flags)
            if "--user" in flags:
                project.json("switch", "standalone")
            claude(project, clis, "hi")
    bare, *installed = clis.requests("claude")
    added = [len(request.body) - len(bare.body) for request in installed]
    assert all("Workflows and rules in CLAUDE.md" in request.text for request in installed)
    assert max(added) <= 2000


def test_doctor_proves_the_hooks_and_notices_when_one_is_gone(project, home):
    project.json("init")
    with real_clis(home, claude=steps(Say("Never asked."))) as clis:
        report = project.json("doctor", "--deep", env=clis.env)
        assert [check["status"] for check in report["checks"] if check["name"] == "deep"] == ["passed"] * 4
        settings = project.root / ".claude/settings.local.json"
        settings.write_text(settings.read_text().replace('"Stop"', '"Setup"'))
        assert "not seen: a red gate" in project.crew("doctor", "--deep", env=clis.env).stdout
    assert clis.requests("claude") == []
    until(lambda: not processes_under(home))


def test_doctor_makes_an_agent_readable_for_claude_code(project, home):
    flawed = {
        "one": "---\nname: one\ndescription: FLAWED when: asked\n<example>x</example>\n---\nBody",
        "two": "\n  ---\n  name: two\n  description: FLAWED\n  ---\nBody",
        "three": "---\ndescription: FLAWED\n---\nBody",
    }
    project.write({f".claude/agents/{name}.md": text.encode() for name, text in flawed.items()})
    with real_clis(home, claude=steps(Say("Hello."))) as clis:
        claude(project, clis, "hi")
        assert len(project.json("doctor", "--fix")["fixed"]) == 3
        claude(project, clis, "hi")
    before, after = (request.body.count(b"FLAWED") for request in clis.requests("claude"))
    assert (before, after) == (0, 3)


def test_a_worker_has_the_guard_and_its_agents_model_and_tools(project, home):
    agent = AGENT.format("executor", "model: haiku\ntools: Read, Write, Bash, Edit\ndisallowedTools: Edit\n")
    project.commit({".claude/agents/executor.md": agent, ".claude/settings.json": '{"disableAllHooks": true}'})
    script = steps(Shell("echo KEY=1 > .env"), Shell("echo x > a.py"), Result({"status": "done", "summary": "Done."}))
    with real_clis(home, claude=script) as clis:
        result = project.json("run", "Do it", "--recipe=quick", "--backend=claude", "--check=true", env=clis.env)
    last = clis.requests("claude")[-1]
    assert "guard stopped" in last.results[0]
    assert "haiku" in last.model
    assert "Edit" not in last.tools
    assert project.git("diff", "--name-only", "HEAD", result["commit"]) == "a.py"


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_in_the_terminal_interface(bench, home, tmp_path):
    project = bench.project
    project.commit({".crew/config.toml": RED})
    project.json("init")
    seen = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy-key"], "rejected": []}}
    trust = {"projects": {str(project.root): {"hasTrustDialogAccepted": True}}}
    (home / ".claude.json").write_text(json.dumps(seen | trust))

    def tmux(*arguments):
        env = os.environ | clis.env | {"LANG": "C.UTF-8"}
        return subprocess.check_output(["tmux", "-S", "tmux", *arguments], cwd=tmp_path, env=env, text=True)

    def shows(text):
        try:
            until(lambda: text in tmux("capture-pane", "-p"))
        except AssertionError:
            pytest.fail(f"{text!r} is not on the screen:\n{tmux('capture-pane', '-p')}")

    def types(prompt, script, expected):
        clis.servers["claude"].script = script
        tmux("send-keys", "-l", prompt)
        shows(prompt)
        tmux("send-keys", "Enter")
        shows(expected)

    def clear():
        types("/clear ", steps(Say("Hello.")), "$0.00")

    with real_clis(home, claude=steps(Say("Hello."))) as clis:
        program = shlex.join(["claude", "--permission-mode=acceptEdits", "--allowedTools=Bash"])
        tmux("new-session", "-d", "-x", "160", "-y", "60", "-c", str(project.root), program)
        try:
            shows("░░░░░░░░░░ 0% │ $0.00 │ main ±")
            types("ralph: make it pass", working(project), "ralph has ended after 10 rounds")
            clear()
            types("ralph: try again", working(project, 1), "ralph is done: the gate passed")
            clear()
            types("Set the key", steps(WriteFile(f"{project.root}/.env", "KEY=1"), Say("It said no.")), "It said no.")
            assert not (project.root / ".env").exists()
            clear()
            types("/crew:plan Add one", planning, "crew checkpoint (waiting)")
        finally:
            tmux("kill-server")
