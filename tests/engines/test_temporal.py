"""What only a run on Temporal has to get right."""

import asyncio
import base64
import json
import os
import random
import subprocess
import zlib

import pytest

from proofcrew.engines.temporal import ledger
from proofcrew.engines.temporal.link import connect
from proofcrew.model.temporal_settings import TemporalSettings
from proofcrew.scripted.script import Result, WriteFile, steps
from tests.engines.cluster import free_port
from tests.engines.tls import terminating
from tests.support.clis import real_clis
from tests.support.fake import WRITE, Fake, await_signal, processes_under, signal, until

pytestmark = pytest.mark.contract
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def payloads(server, run):
    """All that Temporal holds of a run, unpacked."""

    def within(node):
        for name, value in node.items() if isinstance(node, dict) else enumerate(node):
            if name == "data":
                yield zlib.decompress(base64.b64decode(value)).decode()
            elif isinstance(value, dict | list):
                yield from within(value)

    names = until(lambda: server.workflows(f"crew/{run}/"))
    histories = [json.loads(server.ask("workflow", "show", "-w", name, "--output", "json").stdout) for name in names]
    return "".join(within(histories))


def test_the_run_goes_on_without_its_user_and_is_copied_back(bench, fleet):
    worker = fleet.hire(bench.fake.settings())
    bench.project.commit({"unpushed.txt": "mine"})
    bench.fake.script(a=f"{signal('started')}; {await_signal('go')}; {WRITE}")
    process = bench.project.start("run", "--recipe", "quick", *bench.plan("a", "b:a"))
    until(lambda: bench.fake.saw("started"))
    process.kill()
    assert "is pushed to origin" in process.communicate()[1]
    assert not processes_under(bench.home)
    run = fleet.refs()[0].split("/")[2]
    bench.fake.signal("go")
    ended = f"WorkflowId STARTS_WITH 'crew/{run}' AND WorkflowType = 'crew.run' AND ExecutionStatus = 'Completed'"
    until(lambda: fleet.server.ask("workflow", "count", "--query", ended).stdout.split()[-1] == "1")
    worker.stop()
    assert bench.project.json("status")["runs"][0]["status"] == "verified"
    assert bench.files(bench.project.json("show")) == ["README.md", "a.txt", "b.txt", "unpushed.txt"]
    assert fleet.remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    until(lambda: not any("RUNNING" in state for state in fleet.server.workflows(f"crew/{run}/").values()))
    until(lambda: not processes_under(bench.home))


def test_cancel_reaches_a_run_whose_user_had_gone(bench, fleet):
    worker = fleet.hire(bench.fake.settings())
    bench.fake.script(executor=f"{signal('started')}; sleep 600")
    process = bench.project.start("run", "--recipe", "quick", "Do it")
    until(lambda: bench.fake.saw("started"))
    process.terminate()
    process.communicate()
    assert bench.project.json("show")["status"] == "running"
    assert bench.project.json("cancel")["status"] == "cancelled"
    assert "sleep" not in [one.name() for one in processes_under(worker.home)]


def test_a_run_that_no_worker_can_serve_says_so_and_resumes_when_one_can(bench, fleet, monkeypatch):
    monkeypatch.setenv("CREW_TEMPORAL_PATIENCE", "1")
    assert "no worker with this repository" in bench.quick(exits=3)["reason"]
    fleet.hire(Fake(fleet.folder / "other").settings("other"))
    assert "no worker with the backend 'fake'" in bench.project.json("resume", exits=3)["reason"]
    assert (fleet.refs(), bench.fake.calls()) == ([], [])
    fleet.hire(bench.fake.settings())
    assert bench.project.json("resume")["status"] == "verified"


def test_a_busy_worker_is_not_taken_for_an_absent_one(bench, fleet, monkeypatch):
    monkeypatch.setenv("CREW_TEMPORAL_PATIENCE", "0.1")
    fleet.hire(bench.fake.settings(), jobs=1)
    bench.fake.script(executor=f'mkdir "$HERE/alone" && sleep 2 && rmdir "$HERE/alone" && {WRITE}')
    assert [task["attempts"] for task in bench.quick(*bench.plan("a", "b"))["tasks"]] == [1, 1]
    assert "no worker" not in bench.log()


def test_a_credential_in_an_attempt_never_reaches_the_remote(bench, fleet):
    fleet.hire(bench.fake.settings())
    bench.fake.script(task_1=f"echo 'token = \"{TOKEN}\"' > leak.py")
    assert bench.files(bench.quick()) == ["README.md", "task.txt"]
    assert "leak.py:1 adds what looks like a credential" in bench.fake.calls()[1].prompt
    dump = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(dump, cwd=fleet.remote.root)
    assert (b"task 2" in objects, TOKEN.encode() in objects) == (True, False)


def test_a_credential_in_unpushed_history_refuses_the_run_unless_it_is_declared(bench, fleet):
    bench.project.commit({"leak.py": f'token = "{TOKEN}"\n'})
    bench.project.commit({"leak.py": None})
    done = bench.project.crew("run", "--recipe", "quick", "Do it")
    assert (done.returncode, "leak.py:1" in done.stderr, TOKEN in done.stderr) == (2, True, False)
    assert (bench.project.json("status")["runs"], fleet.refs()) == ([], [])
    fleet.hire(bench.fake.settings())
    bench.configure(top='may_touch = ["leak.py"]')
    assert bench.quick()["status"] == "verified"


def test_over_mutual_tls_workers_use_their_own_keys_and_none_is_in_a_payload(bench, fleet, monkeypatch, tmp_path):
    keys = {name: f"{name}-{'x' * 12}" for name in ("user", "worker", "temporal")}
    bench.configure(tables=f'env = {{MODEL_API_KEY = "{keys["user"]}"}}\n')
    bench.fake.script(executor=f'echo "SAW $MODEL_API_KEY"; env > "$HERE/env"; {WRITE}')
    with terminating(fleet.server.port, tmp_path) as settings:
        for name, value in (settings | {"api_key_env": "WAY_IN"}).items():
            monkeypatch.setenv(f"CREW_TEMPORAL_{name.upper()}", value)
        monkeypatch.setenv("WAY_IN", keys["temporal"])
        worker = fleet.hire(bench.fake.settings() + f'env = {{MODEL_API_KEY = "{keys["worker"]}"}}\n')
        run = bench.quick()["run"]
        worker.stop()
        refused = bench.project.crew("run", "Do it", env={"CREW_TEMPORAL_TLS_CERT": "", "CREW_TEMPORAL_TLS_KEY": ""})
    assert (refused.returncode, "cannot reach Temporal" in refused.stderr) == (2, True)
    assert [name for name, key in keys.items() if key in (bench.fake.folder / "env").read_text()] == ["worker"]
    stored = b"".join(path.read_bytes() for path in bench.project.repo.state.glob("journal.db*")).decode("latin-1")
    sent = until(lambda: "SAW " in (text := payloads(fleet.server, run)) and text)
    assert [key for key in keys.values() if key in sent + stored] == []


def test_claude_code_runs_on_a_worker_with_that_workers_login(bench, fleet):
    script = steps(WriteFile("made.txt", "by Claude"), Result({"status": "done", "summary": "Made it."}))
    (home := fleet.folder / "worker-1").mkdir()
    with real_clis(bench.home, claude=script) as mine, real_clis(home, claude=script) as theirs:
        fleet.hire("", env=theirs.env)
        result = bench.project.json("run", "--recipe", "quick", "Do it", "--backend", "claude", env=mine.env)
        assert (bool(mine.requests("claude")), bool(theirs.requests("claude"))) == (False, True)
    assert (bench.read(result, "made.txt"), result["tokens"] > 0) == ("by Claude", True)


def test_commits_go_only_to_a_worker_that_has_hooks_if_the_user_has(bench, fleet):
    def add_hook(project):
        project.write({".git/hooks/commit-msg": '#!/bin/sh\necho "Hooked: yes" >> "$1"\n'})
        (project.root / ".git/hooks/commit-msg").chmod(0o755)

    add_hook(bench.project)
    fleet.hire(bench.fake.settings())
    fleet.hire("", prepare=add_hook)
    bench.quick(*bench.plan("a", "b", "c"))
    assert bench.project.git("log", "--branches=crew/*").count("Hooked: yes") == 3


def test_the_users_own_machine_publishes_but_never_from_a_command_that_reads(bench, fleet):
    fleet.hire(bench.fake.settings())
    result = bench.quick("Do it", "--pr")
    assert fleet.remote.git("rev-parse", result["branch"]) == result["commit"]
    assert (result["pr"]["pushed"], fleet.refs(), len(bench.fake.calls())) == (True, [], 1)

    bench.fake.script(executor=f"{signal('started')}; {await_signal('go')}; {WRITE}")
    process = bench.project.start("run", "--recipe", "quick", "Do it", "--pr")
    until(lambda: bench.fake.saw("started"))
    process.kill()
    process.communicate()
    bench.fake.signal("go")
    assert bench.project.json("wait", exits=3)["pr"] is None
    fleet.workers[0].stop()
    assert bench.project.json("resume")["pr"]["pushed"]


NEXT_RELEASE = """
from proofcrew.flow import recipe

before = recipe._stages

async def stages(run):
    await run.say("new/step", "news", "A-NEW-STEP")
    await run.ctx.step("new/diff", recipe.Diff(run.spec.base, run.head))
    await before(run)

recipe._stages = stages
"""


def test_a_release_that_adds_steps_takes_over_a_run_half_way(bench, fleet, tmp_path):
    old = fleet.hire(bench.fake.settings())
    bench.fake.script(b=f"{signal('started')}; {await_signal('go')}; {WRITE}")
    bench.quick(*bench.plan("a", "b:a"), "--detach")
    until(lambda: bench.fake.saw("started"))
    old.stop()
    assert (old.process.returncode, processes_under(old.home)) == (0, [])
    bench.fake.signal("go")
    (tmp_path / "release").mkdir()
    (tmp_path / "release/sitecustomize.py").write_text(NEXT_RELEASE)
    fleet.hire(bench.fake.settings(), env={"PYTHONPATH": str(tmp_path / "release")})
    assert bench.project.json("wait")["status"] == "verified"
    assert (bench.log().count("A-NEW-STEP"), len(bench.fake.calls(task="a"))) == (1, 1)


def test_the_ledger_keeps_order_across_pages_carries_any_size_and_drops_a_replaced_conductor(bench, fleet, monkeypatch):
    monkeypatch.setattr(ledger, "PAGE_EVENTS", 12)
    large = base64.b64encode(random.Random(1).randbytes(5 << 20)).decode()

    async def scenario():
        link, loan = await connect(bench.project.repo, TemporalSettings(fleet.server.address)), os.urandom(4).hex()

        async def write(name):
            own = ledger.Ledger(link, loan)
            for number in range(15):
                await own.add(ledger.new_batch(dispatched=[f"{name}{number}"]))

        await asyncio.gather(*map(write, "abc"))
        book = ledger.Ledger(link, loan)
        await book.add(ledger.new_batch(term=2, transcripts={"key": large}))
        await book.add(ledger.new_batch(term=1, dispatched=["stale"]))
        batches = [batch async for batch in book.read(follow=False)]
        await book.close()
        with pytest.raises(ledger.Closed):
            await book.add(ledger.new_batch())
        return batches, book.page

    (*small, last), page = asyncio.run(scenario())
    keys = [batch.dispatched[0] for batch in small]
    assert sorted(keys, key=lambda key: key[0]) == [f"{name}{number}" for name in "abc" for number in range(15)]
    assert (last.transcripts == {"key": large}, page >= 4) == (True, True)


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ({"ADDRESS": "127.0.0.1:{closed}"}, "temporal server start-dev"),
        ({"NAMESPACE": "absent"}, "`namespace`"),
        ({"REMOTE": "absent"}, "git remote add absent URL"),
        ({"API_KEY_FILE": "absent.key"}, "absent.key"),
        ({"TLS_CERT": "alone.pem"}, "`tls_key`"),
    ],
)
def test_a_mistake_in_the_settings_is_one_line_and_creates_no_run(bench, fleet, setting, remedy):
    env = {f"CREW_TEMPORAL_{name}": value.format(closed=free_port()) for name, value in setting.items()}
    for command in (["run", "--recipe", "quick", "Do it"], ["worker"]):
        done = bench.project.crew(*command, env=env)
        assert (done.returncode, remedy in done.stderr.splitlines()[-1]) == (2, True), done.stderr
    assert bench.project.json("status")["runs"] == []
