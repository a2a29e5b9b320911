"""The dashboard in headless Chromium."""

import http.server
import importlib.util
import os
import sys
import threading

import pytest

from proofcrew.store.journal import Journal
from tests.support.fake import WRITE, await_signal, reply, until, write
from tests.web.dashboard import CHROMIUM, chromium, serving
from tests.web.samples import FILE, MARKUP, brainstorm, marked_up

pytestmark = pytest.mark.contract
IN_CI = bool(os.environ.get("CI"))  # read before each test's environment is cleared
TEST = "import unittest\n\n\nclass Sums(unittest.TestCase):\n    def test_two(self):\n        {}\n"


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM and importlib.util.find_spec("playwright")):
        (pytest.fail if IN_CI else pytest.skip)("needs `apt-get install chromium` and `pip install playwright`")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", errors.append)
        yield page
    assert not errors


def see(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def fresh_text(page):
    """What the same address shows to someone who has only just opened it."""
    with page.context.browser.new_page() as other:
        other.goto(page.url)
        return other.inner_text("main")


def test_a_run_goes_live_is_approved_and_ends_verified(bench, ui, page):
    dialogs, requests = [], []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    plan = {"tasks": [{"id": "one", "goal": f"goal {MARKUP}"}], "body": f"body {MARKUP}"}
    bench.fake.script(planner=f"{await_signal('plan')}; {reply(plan=plan)}", one=marked_up(await_signal("end")))
    page.goto(ui.url())
    see(page, "#runs", "No runs yet")

    bench.project.json("run", "--recipe", "fix", "--detach", f"request {MARKUP}")
    page.get_by_role("link", name=f"request {MARKUP}").press("Enter")
    see(page, "#status", "running")
    see(page, ".working", "planner")
    bench.fake.signal("plan")
    see(page, "#status", "waiting")
    see(page, ".node", "pending")
    press(page, "Approve")
    see(page, ".working", f"said {MARKUP}")
    see(page, ".node", "running")
    bench.fake.signal("end")
    see(page, "#status", "verified")

    see(page, "#outcome", bench.project.json("show")["commit"][:10])
    for panel, text in (("#plan", f"goal {MARKUP}"), ("#plan", f"body {MARKUP}"), ("#diff", FILE), ("#diff", MARKUP)):
        see(page, panel, text)
    assert (dialogs, page.locator("main img, main script, .question").count()) == ([], 0)
    assert all(url.startswith(f"http://127.0.0.1:{ui.port}/") and ui.token in url for url in requests)

    until(lambda: page.inner_text("main") == fresh_text(page))
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (page.url, ui.url(), ui.url("/stats")):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_reply_that_is_being_typed_survives_updates(bench, ui, page):
    blocked = reply(status="blocked", summary="Which port?")
    bench.fake.script(asks_1=blocked, later_1=f"{await_signal('go')}; {blocked}", executor=WRITE)
    page.goto(ui.url(f"/runs/{bench.quick(*bench.plan('asks', 'later'), '--detach')['run']}"))
    press(page, "Reply")
    see(page, "#problem", "write your reply")
    page.get_by_label("Your reply").fill("Use 80")
    bench.fake.signal("go")
    see(page, ".question", "later")
    page.keyboard.type("80")
    page.get_by_label("Your reply").last.fill("Use 443")
    page.get_by_role("button", name="Reply").first.click()
    see(page, ".node[data-task=asks]", "done")
    assert "Use 8080" in bench.fake.calls(task="asks")[-1].prompt
    assert page.get_by_label("Your reply").input_value() == "Use 443"
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Cancel run")
    see(page, "#status", "cancelled")


def test_a_changed_expectation_is_shown_side_by_side_and_accepted(bench, ui, page):
    old, new = "self.assertEqual(__import__('sums').two, 2)", "self.assertEqual(__import__('sums').two, 3)"
    bench.project.commit({"sums.py": "two = 2\n", "test_sums.py": TEST.format(old)})
    bench.configure(f"{sys.executable} -m unittest", "attempts = 1")
    bench.fake.script(task=f"echo 'two = 3' > sums.py; {write('test_sums.py', TEST.format(new))}")
    page.goto(ui.url(f"/runs/{bench.quick(exits=3)['run']}"))
    before, after = (page.locator(f".question .{side} .differs") for side in ("old", "new"))
    assert (before.inner_text().strip(), after.inner_text().strip()) == (old, new)
    assert before.bounding_box()["y"] == after.bounding_box()["y"]
    press(page, "Accept this change")
    see(page, "#status", "verified")


def test_a_mock_up_is_inert_and_a_card_can_be_chosen(bench, ui, page):
    loaded = []
    page.on("response", lambda response: loaded.append(response.url))
    page.goto(ui.url(f"/runs/{brainstorm(bench)}"))
    assert page.frame_locator("iframe").locator("#note").inner_text() == "Nearly full"
    assert page.locator(".diagram rect").count() == 2
    press(page, "Choose option 2")
    see(page, "#status", "answered")
    see(page, ".option.chosen", "Banner")
    assert not [url for url in loaded if "from-mockup" in url]


def test_a_budget_is_raised(bench, ui, page):
    bench.fake.script(executor=f"{WRITE}; {reply(status='done', cost_usd=1.5)}")
    page.goto(ui.url(f"/runs/{bench.quick(*bench.plan('a', 'b:a'), '--budget', '1', exits=3)['run']}"))
    page.get_by_label("a new total").fill("3.50")
    page.keyboard.press("Enter")
    see(page, "#status", "verified")
    see(page, "#cost", "$3.00")


class Blank(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_no_token_and_another_origin_are_refused(bench, ui, page):
    run = brainstorm(bench)
    assert page.goto(ui.url(f"/runs/{run}").partition("?")[0]).status == 403
    see(page, "main", "with its token")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        cancel = """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"action": "cancel"}'})"""
        with page.expect_response(ui.url(f"/runs/{run}")) as answer:
            page.evaluate(cancel, ui.url(f"/runs/{run}"))
        other.shutdown()
    assert (answer.value.status, bench.project.json("show", exits=3)["status"]) == (403, "waiting")


def test_a_page_says_why_it_cannot_read_the_journal(bench, ui, page):
    journal = Journal(bench.project.repo.state)
    page.goto(ui.url())
    journal.database.execute("PRAGMA user_version = 1000")
    see(page, "#problem", "upgrade proofcrew")
    assert page.reload().status == 409
    see(page, "main", "upgrade proofcrew")


def test_a_page_says_when_its_server_has_gone(bench, page):
    with serving(bench.project) as ui:
        page.goto(ui.url())
        assert page.locator("#offline").is_hidden()
    see(page, "#offline", "not answering")
