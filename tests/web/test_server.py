import hashlib
import json
import socket

import psutil

from proofcrew.engines import control
from tests.support.fake import await_signal, processes_under, until
from tests.web.dashboard import serving


def test_only_its_own_pages_with_the_token_get_in(bench, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opening; mv {tmp_path}/opening {tmp_path}/opened\n')
    browser.chmod(0o755)
    with serving(bench.project, "--port", "0", env={"BROWSER": str(browser)}) as ui:
        root = f"http://127.0.0.1:{ui.port}"
        refused = [
            (f"{root}/", {}),
            (f"{root}/?held=", {}),
            (f"{root}/?token={ui.token[:-1]}", {}),
            (f"{root}/?token=%C3%A9&ticket=", {}),
            (ui.url(), {"Host": f"other.invalid:{ui.port}"}),
            (ui.url(), {"Host": f"localhost.other.invalid:{ui.port}"}),
            (ui.url(), {"Origin": "http://other.invalid"}),
            (ui.url(), {"Origin": f"http://127.0.0.1:{ui.port + 1}"}),
            (ui.url(), {"Origin": "null"}),
        ]
        for url, headers in refused:
            for body in (None, b'{"action": "cancel"}'):
                with ui.open(url, body, headers) as reply:
                    assert reply.status == 403, (url, headers)
                    assert ui.token not in reply.read().decode()
        with ui.open(ui.url(), headers={"Origin": root}) as reply:
            assert "No runs yet" in reply.read().decode()
            assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
            assert "Set-Cookie" not in reply.headers
        assert {c.laddr.ip for c in psutil.Process(ui.process.pid).net_connections()} == {"127.0.0.1"}

        until((tmp_path / "opened").exists)
        opened = (tmp_path / "opened").read_text().strip()
        assert ui.token not in opened
        assert [ui.open(opened).status for _ in range(2)] == [200, 403]

        assert "No figures yet" in ui.get("/stats")
        missing = ui.open(ui.url("/runs/<b>"))
        assert (missing.status, "&lt;b&gt;" in missing.read().decode()) == (404, True)
    assert not bench.project.repo.state.exists()


def test_a_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = project.crew("ui", "--no-open", "--port", str(taken.getsockname()[1]))
    assert (done.returncode, "leave out --port" in done.stderr) == (2, True)


def test_without_the_extra_ui_names_its_install_line_and_report_works(bench, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['uvicorn'] = sys.modules['starlette'] = None")
    without = {"PYTHONPATH": str(tmp_path)}
    done = bench.project.crew("ui", "--no-open", env=without)
    assert (done.returncode, "pip install 'proofcrew[web]'" in done.stderr) == (2, True)
    bench.fake.script(executor="true")
    bench.quick(exits=1)
    assert bench.project.json("report", "--html", "run.html", env=without)["status"] == "failed"
    assert "nothing was changed" in (bench.project.root / "run.html").read_text()


def shown(stream, panel, text):
    """Reads events until that panel holds that text."""
    for line in filter(bytes.strip, stream):
        event = json.loads(line.removeprefix(b"data:"))
        if event["id"] == panel and text in event["html"]:
            return
    raise AssertionError("the stream ended")


def test_a_run_is_followed_and_steered(bench, ui):
    bench.fake.script(one=f"echo Reading >&2; {await_signal('never')}")
    run = bench.project.json("run", "--recipe", "fix", "Do it", exits=3)["run"]
    record = control.find(run, bench.project.root).record
    plan, stream = record.folder / "plan.md", ui.open(ui.url(f"/runs/{run}") + "&held=")
    shown(stream, "questions", 'value="checkpoint/1"')

    assert ui.post(run, action="answer", key="checkpoint/1", verb="reply", text=" ")[0] == 409
    assert ui.post(run, action="answer", key="checkpoint/1", option=1)[0] == 409
    assert ui.post(run, action="land")[0] == 400
    assert ui.post(run, action="answer", key="checkpoint/1", verb="reply", text="Use Redis") == (204, None)
    shown(stream, "questions", 'value="checkpoint/2"')
    assert "Use Redis" in bench.fake.calls("planner")[-1].prompt
    status, error = ui.post(run, action="answer", key="checkpoint/1")
    assert (status, "no longer open" in error, list(record.questions())) == (409, True, ["checkpoint/2"])

    until(lambda: record.row().status == "waiting")
    good = plan.read_text()
    plan.write_text("no front matter")
    shown(stream, "plan", "has no front matter")
    assert ui.post(run, action="answer", key="checkpoint/2")[0] == 409
    plan.write_text(good.replace("Add one", "Add it my way"))
    shown(stream, "plan", "Add it my way")
    status, error = ui.post(run, action="answer", key="checkpoint/2", seen=hashlib.sha256(good.encode()).hexdigest())
    assert (status, "has been edited" in error) == (409, True)
    assert ui.post(run, action="answer", key="checkpoint/2") == (204, None)
    shown(stream, "activity", "<code>Reading</code>")
    assert "Add it my way" in bench.fake.calls("executor")[0].prompt

    for process in processes_under(bench.home):
        if "proofcrew.engines.detached" in process.cmdline():
            process.kill()
            break
    shown(stream, "head", "is-interrupted")
    assert ui.post(run, action="resume") == (204, None)
    shown(stream, "head", "is-running")
    assert ui.post(run, action="cancel") == (204, None)
    shown(stream, "head", "is-cancelled")
    assert record.row().status == "cancelled"
