from html.parser import HTMLParser

from markdown_it import MarkdownIt

from proofcrew.engines import control
from proofcrew.store.ideas import Ideas
from proofcrew.store.journal import Journal
from proofcrew.store.loops import Job, Loops
from proofcrew.web import pages
from proofcrew.web.actions import Respond, perform
from proofcrew.web.render import document, prose
from proofcrew.web.views import run_view
from tests.support.fake import reply, write
from tests.web.samples import FILE, MARKUP, brainstorm, marked_up


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_reports_stand_alone_and_keep_markup_as_text(bench, tmp_path):
    bench.fake.script(first=marked_up())
    goal = f"goal {MARKUP} | @someone `x` sk-not-a-real-key"
    result = bench.quick(*bench.plan({"id": "first", "goal": goal}, "second:first", body=f"body {MARKUP}"))
    path, env = tmp_path / "ré port.html", {"OPENAI_API_KEY": "sk-not-a-real-key"}
    written = bench.project.json("report", "--html", str(path), "--markdown", env=env)

    html = path.read_text()
    page = Parsed(html)
    assert not page.tags & {"script", "img", "form", "button"}
    assert all(value.startswith(("#", "data:")) for name, value in page.attributes if name in ("href", "src"))
    assert [value for name, value in page.attributes if name == "data-task"] == ["first", "second"]
    for text in (FILE, result["commit"][:10], *(f"{part} {MARKUP}" for part in ("goal", "body", "said", "line"))):
        assert text in page.text

    markdown = written["markdown"]
    assert 't0["first: done"]:::done' in markdown
    assert "t0 ==> t1" in markdown
    rendered = Parsed(MarkdownIt("commonmark").enable("table").render(markdown))
    assert not rendered.tags & {"script", "img", "a"}
    assert f"goal {MARKUP} | @someone `x`" in rendered.text
    for text in (html, markdown):
        assert not set(text) & set("\x1b\x07\x9b\u202e")
        assert "sk-not-a-real-key" not in text
        assert str(tmp_path) not in text

    repo = bench.project.repo
    journal = Journal(repo.state)
    Ideas(journal.database).add(f"idea {MARKUP}")
    Loops(journal.database).add("nightly", Job(f"loop {MARKUP}", 600))
    home = Parsed(document(pages.home_page(repo, journal, "TOKEN")))
    assert all(text in home.text for text in (f"idea {MARKUP}", f"loop {MARKUP}", "every 10 min", "verified"))
    assert ("href", f"/runs/{result['run']}?token=TOKEN") in home.attributes
    assert "100% of 2 tasks" in Parsed(document(pages.stats_page(journal))).text


def test_a_pick_goes_back_into_the_run(bench):
    handle = control.find(brainstorm(bench), bench.project.root)
    view = run_view(handle.record)
    page = Parsed(document(pages.run_page(handle.repo, view, live=True)))
    assert (view.options, page.attributes.count(("name", "option"))) == ({}, 2)
    assert ("sandbox", "") in page.attributes
    assert "Limits nothing" in page.text

    perform(handle, Respond("brainstorm/pick", text="but in red", option=2))
    control.follow(handle.record, lambda: None)
    assert "Banner: Only warn.\n\nbut in red" in bench.fake.calls("lead")[0].prompt
    assert [card.chosen_by for card in run_view(handle.record).options["brainstorm"]] == ["", "you"]


def test_stages_follow_the_router_and_a_rejection_stops_the_run(bench):
    bench.fake.script(router=reply(recipe="fix", reason="It needs a plan."))
    handle = control.find(bench.project.json("run", "Do it", exits=3)["run"], bench.project.root)
    view = run_view(handle.record)
    stages = {stage.name: stage.status for stage in view.stages}
    assert [stages.get(name) for name in ("route", "checkpoint", "execute", "pr")] == [
        "done",
        "waiting",
        "pending",
        None,
    ]
    assert [(task.id, task.status) for task in view.tasks] == [("one", "pending")]

    perform(handle, Respond("checkpoint/1", "reject", "half a thought"))
    control.follow(handle.record, lambda: None)
    assert (handle.record.row().status, len(bench.fake.calls("planner"))) == ("cancelled", 1)


def test_a_report_leaves_out_code_with_a_suspected_credential(bench):
    key = "AKIA" + "Q7B2XN4LZ5TW3YHD"
    bench.configure(top="attempts = 1")
    bench.fake.script(task=write("settings.py", f'KEY = "{key}"\n'))
    handle = control.find(bench.quick(exits=3)["run"], bench.project.root)
    view = run_view(handle.record)
    page, report = (document(pages.run_page(handle.repo, view, live=live)) for live in (True, False))
    assert (key in page, key in report, "settings.py" in report) == (True, False, True)


def test_prose_has_structure_but_no_links_images_or_html():
    page = Parsed(prose(f"# Title\n\n- **bold** [link](/x) ![image](/y) <http://other.invalid>\n\n{MARKUP}"))
    assert page.tags == {"h1", "ul", "li", "strong", "p"}
    assert "[link](/x)" in page.text
