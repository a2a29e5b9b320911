"""A real `crew ui`, and a browser to look at it with. The tests, the benchmark and the screenshots share these."""

import contextlib
import json
import os
import shutil
import signal
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Dashboard:
    process: object
    port: int
    token: str

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.port}{path}?token={self.token}"

    def open(self, url, body=None, headers=None):
        try:
            return _DIRECT.open(urllib.request.Request(url, body, headers or {}), timeout=60)
        except urllib.error.HTTPError as refusal:
            return refusal

    def get(self, path="/"):
        with self.open(self.url(path)) as reply:
            assert reply.status == 200
            return reply.read().decode()

    def post(self, run, **action):
        """The status, and the error if there is one."""
        with self.open(self.url(f"/runs/{run}"), json.dumps(action).encode()) as reply:
            return reply.status, json.loads(reply.read() or "{}").get("error")


@contextlib.contextmanager
def serving(project, *args, env=None):
    with project.start("ui", "--json", *(args or ["--no-open"]), env=env) as process:
        try:
            printed = "".join(iter(lambda: process.stdout.readline().strip("}\n"), ""))
            assert printed, process.stderr.read()
            address = json.loads(printed + "}")
            yield Dashboard(process, address["port"], address["token"])
        finally:
            process.send_signal(signal.SIGINT)
            stderr = process.communicate(timeout=30)[1]
    assert "Traceback" not in stderr, stderr


@contextlib.contextmanager
def chromium():
    """With a scratch HOME and a cleared environment."""
    from playwright.sync_api import sync_playwright

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, env={"HOME": home, "PATH": os.defpath}) as browser,
    ):
        yield browser
