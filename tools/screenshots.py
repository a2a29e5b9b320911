"""Makes docs/images/ from `crew demo`: the dashboard, and the live view in a terminal.

Run it from the project's root as `tools/offline python -m tools.screenshots`. It needs Chromium, Playwright, Pillow
and pyte, and looks best with the fonts Inter and JetBrains Mono.
"""

import contextlib
import html
import io
import os
import pty
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

import pyte
from PIL import Image

from tests.support.project import CREW, Project
from tests.web.dashboard import chromium, serving

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
ROWS, COLUMNS = 60, 120
COLOURS = {"green": "#56c98d", "red": "#ff8a80", "brown": "#e9b552", "cyan": "#6cc7e0"}
WINDOW = """<body style="background: #16181c">
<pre style="display: inline-block; margin: 0; padding: 20px 24px; color: #dfe1e6;
font: 13px/1.55 'JetBrains Mono', 'DejaVu Sans Mono', monospace; font-variant-ligatures: none">{}</pre>"""


def plain(text: str) -> str:
    """The demo names this machine's Python by its path."""
    return text.replace(sys.executable, "python")


def as_html(screen: pyte.Screen) -> str:
    def cell(char: pyte.screens.Char) -> str:
        style = f"color: {COLOURS.get(char.fg, 'inherit')}; font-weight: {700 if char.bold else 400}"
        return f'<span style="{style}; display: inline-block; width: 1ch">{html.escape(char.data)}</span>'

    used = len("\n".join(screen.display).rstrip().splitlines())
    return "\n".join("".join(cell(screen.buffer[row][column]) for column in range(COLUMNS)) for row in range(used))


def watch_demo() -> str:
    """Runs the demo in a terminal, and gives the screen while the last task is being written."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    screen = pyte.Screen(COLUMNS, ROWS)
    stream, picture = pyte.ByteStream(screen), ""
    stream.feed(b"$ crew demo\r\n")
    with subprocess.Popen([*CREW, "demo"], stdin=theirs, stdout=theirs, stderr=theirs) as demo:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                stream.feed(plain(chunk.decode(errors="replace")).encode())
                text = "\n".join(screen.display)
                if "Write shop/receipt.py" in text and "2 of 3 tasks" in text:
                    check(text)
                    picture = as_html(screen)
    assert demo.returncode == 0 and picture, "\n".join(screen.display)
    return picture


def check(text: str) -> None:
    assert not [path for path in (tempfile.gettempdir(), sys.prefix) if path in text], text


def save(png: bytes, name: str) -> None:
    IMAGES.mkdir(exist_ok=True)
    Image.open(io.BytesIO(png)).convert("RGB").quantize(256, kmeans=1).save(IMAGES / name)
    print(f"{name}: {(IMAGES / name).stat().st_size // 1024} KiB")


def main(folder: Path) -> None:
    os.environ.clear()
    os.environ.update(HOME=str(folder), TMPDIR=str(folder), PATH=os.defpath, TERM="xterm", LANG="C.UTF-8")
    terminal = watch_demo()
    project = Project(next(folder.glob("crew-demo-*/shop")))
    with serving(project) as ui, chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 800}, device_scale_factor=1.5)
        page.goto(ui.url(f"/runs/{project.json('show')['run']}"), wait_until="load")
        page.wait_for_timeout(500)  # for the stream's first event, after which nothing is redrawn
        for command in page.locator(".checks code").all():
            command.evaluate("(code, text) => code.textContent = text", plain(command.inner_text()))
        check(page.inner_text("main"))
        last = page.locator("#catches").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1200, "height": last["y"] + last["height"] + 14}
        save(page.screenshot(full_page=True, clip=clip), "dashboard.png")
        page.goto("about:blank")
        page.set_content(WINDOW.format(terminal))
        save(page.locator("pre").screenshot(), "terminal.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
