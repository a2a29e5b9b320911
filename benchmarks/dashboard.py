"""How fast the dashboard opens a large run and shows a change, and what an idle page costs.

Run it from the project's root as `tools/offline python -m benchmarks.dashboard`. It needs Chromium and Playwright.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from proofcrew.engines import control
from proofcrew.model.steps import Announce
from tests.support.bench import Bench
from tests.support.fake import Fake, await_signal, until
from tests.support.project import Project
from tests.web.dashboard import chromium, serving

TASKS, LINES_EACH, WIDTH = 200, 100, 10
CHANGES = 30
IDLE_SECONDS = 60  # long enough to take in a redraw of the clocks
SETTLE_SECONDS = 20  # in which the browser collects the garbage of what came before
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
SHOWN_AT = """([id, text]) => { window.shownAt = new Promise(done => new MutationObserver((_, observer) => {
  if (!document.getElementById(id).textContent.includes(text)) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(Date.now() / 1000)));
}).observe(document.body, {subtree: true, childList: true, characterData: true})) }"""


def large_run(folder: Path) -> Bench:
    """A real run, held at its last task until the signal `end`."""
    (home := folder / "home").mkdir()
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=os.defpath)
    bench = Bench(Project.create(folder / "project", {"README.md": ""}), Fake(folder / "fake"), home)
    bench.configure()
    lines = f'seq -f "value_%g = compute(\'$CREW_TASK\', scale=2)" {LINES_EACH} > "$CREW_TASK.py"'
    bench.fake.script(executor=lines, last=f"{await_signal('end').replace('0.02', '1')}; {lines}")
    tasks = [f"t{n}:t{n - WIDTH}" if n >= WIDTH else f"t{n}" for n in range(TASKS - 1)]
    last = "last:" + ",".join(f"t{n}" for n in range(TASKS - 1 - WIDTH, TASKS - 1))
    bench.quick(*bench.plan(*tasks, last), "--detach")
    until(lambda: time.sleep(1) or bench.fake.calls(task="last"), 900)
    return bench


def opening(browser, url: str) -> float:
    """Milliseconds from asking for the page to its first frame after loading."""
    with browser.new_page() as page:
        page.goto(url)
        return page.evaluate(PAINTED)


def change(page, record, number: int) -> float:
    """Milliseconds from a write to the journal to the frame that shows it."""
    text = f"change {number} of state"
    page.evaluate(SHOWN_AT, ["activity", text])
    time.sleep(0.2 + number % 10 / 100)  # at every phase of the server's polling
    written = time.time()
    record.announce(Announce("task", text, task="last", status=("checking", "running")[number % 2]))
    return (page.evaluate("shownAt") - written) * 1000


def idle(server: psutil.Process) -> list[float]:
    """The percentage of a core that the server takes, and that all of Chromium takes."""
    browser = [process for process in psutil.Process().children(recursive=True) if "chrom" in process.name()]

    def spent() -> list[float]:
        return [sum(sum(one.cpu_times()[:2]) for one in group if one.is_running()) for group in ([server], browser)]

    time.sleep(SETTLE_SECONDS)
    before = spent()
    time.sleep(IDLE_SECONDS)
    return [100 * (now - then) / IDLE_SECONDS for now, then in zip(spent(), before, strict=True)]


def measure(bench: Bench) -> list[tuple[str, float, float, str]]:
    record = control.find(None, bench.project.root).record
    path = f"/runs/{record.id}"
    with chromium() as browser:
        opening(browser, "about:blank")  # the browser's own start is not the page's
        with serving(bench.project) as ui, browser.new_page() as page:
            server = psutil.Process(ui.process.pid)
            page.goto(ui.url(path))
            delays = [change(page, record, number) for number in range(CHANGES)]
            silent = idle(server)
            page.evaluate(SHOWN_AT, ["status", "verified"])
            bench.fake.signal("end")
            verified = (page.evaluate("shownAt") - record.row().updated) * 1000
            page.locator("#diff header", has_text=f"+{TASKS * LINES_EACH}").wait_for()
            finished = idle(server)
            bench.fake.script(task="sleep 600")
            page.goto(ui.url(f"/runs/{bench.quick('Wait', '--detach')['run']}"))
            small = idle(server)
            bench.project.crew("cancel")
        opens = []
        for _ in range(5):  # a new server each time, which has nothing cached
            with serving(bench.project) as ui:
                opens.append(opening(browser, ui.url(path)))
    return [
        ("open, median of 5", statistics.median(opens), 1000, "ms"),
        ("open, slowest", max(opens), 1000, "ms"),
        (f"show a change, median of {CHANGES}", statistics.median(delays), 300, "ms"),
        ("show a change, slowest", max(delays), 300, "ms"),
        ("show `verified`, with a new diff", verified, 300, "ms"),
        ("idle, finished run (server {:.2f}, browser {:.2f})".format(*finished), sum(finished), 1, "%"),
        ("idle, silent agent (server {:.2f}, browser {:.2f})".format(*silent), sum(silent), 1, "%"),
        ("the same, with 1 task (server {:.2f}, browser {:.2f})".format(*small), sum(small), 1, "%"),
    ]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        bench = large_run(Path(folder))
        try:
            figures = measure(bench)
        finally:
            bench.project.crew("cancel")
    print(f"A run of {TASKS} tasks with a diff of {TASKS * LINES_EACH:,} lines")
    for name, value, target, unit in figures:
        print(f"{name:52}{value:8.2f} {unit:3} {value / target:.2f} of the target ({target} {unit})")
    return int(any(value > target for _, value, target, _ in figures))


if __name__ == "__main__":
    sys.exit(main())
