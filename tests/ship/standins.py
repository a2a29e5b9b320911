"""Servers on loopback that stand in for GitHub's API and for a chat's webhook."""

import contextlib
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

# gh talks plain HTTP to this one host, so a proxy variable is enough to bring it to the stand-in.
HOST = "github.localhost"


@contextlib.contextmanager
def serve(answer):
    """`answer(method, url, body)` gives a status and a document, or bytes."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            status, document = answer(self.command, self.path, json.loads(sent) if sent else None)
            raw = isinstance(document, bytes)
            content = document if raw else json.dumps(document).encode()
            with contextlib.suppress(ConnectionError):  # a test may have killed the caller
                self.send_response(status)
                self.send_header("Content-Type", "text/plain" if raw else "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PATCH = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class GitHub:
    """Unlike the real one it takes a second pull request from the same branch, so that a test would see one."""

    def __init__(self, bare):
        self.bare = bare
        self.pulls, self.created_issues, self.issues = [], [], {}
        self.said = {}  # by path, such as "pulls/1/comments"
        self.permissions = {"maintainer": "write", "reader": "read"}
        self.ci = lambda commit: "success"
        self.log = b""
        self.refusal = None  # a status and a document for every call
        self.before_creating = self.after_creating = lambda: None

    def say(self, place, login, body, **more):
        number = sum(map(len, self.said.values())) + 1
        self.said.setdefault(place, []).append({"id": number, "user": {"login": login}, "body": body, **more})

    def has(self, commit, path):
        shown = subprocess.run(["git", "cat-file", "-e", f"{commit}:{path}"], cwd=self.bare, capture_output=True)
        return shown.returncode == 0

    def _create(self, body):
        if refusal := self.before_creating():
            return refusal
        if not self.has(body["head"].partition(":")[2], ""):
            return 422, {"message": "Validation Failed"}
        number = len(self.pulls) + 1
        self.pulls.append({**body, "number": number, "state": "open", "html_url": f"http://{HOST}/pull/{number}"})
        self.after_creating()
        return 201, self.pulls[-1]

    def _read(self, path, query):
        if path == "pulls":
            return [pull for pull in self.pulls if [pull["head"]] == query["head"]]
        if found := re.fullmatch(r"commits/(\w+)/check-runs", path):
            job = {"id": 7, "name": "build", "conclusion": self.ci(found[1]), "app": {"slug": "github-actions"}}
            return {"check_runs": [{**job, "output": {"title": "CI-TITLE", "summary": None}}]}
        if found := re.fullmatch(r"collaborators/(.+)/permission", path):
            return found[1] in self.permissions and {"permission": self.permissions[found[1]]}
        if found := re.fullmatch(r"(pulls|issues)/(\d+)", path):
            return self.pulls[int(found[2]) - 1] if found[1] == "pulls" else self.issues.get(int(found[2]), False)
        if path.endswith("/status"):
            return {"state": "pending", "statuses": []}
        return self.log if path == "actions/jobs/7/logs" else self.said.get(path, [])

    def __call__(self, method, url, body):
        if self.refusal:
            return self.refusal
        parts = urlsplit(url)
        path = parts.path.removeprefix("/repos/acme/widget/")
        if (method, path) == ("POST", "pulls"):
            return self._create(body)
        if (method, path) == ("POST", "issues"):
            self.created_issues.append(body)
            return 201, {"html_url": f"http://{HOST}/issues/9"}
        if (found := self._read(path, parse_qs(parts.query))) is False:
            return 404, {"message": "Not Found"}
        if method == "PATCH":
            found.update(body)
        return 200, found
