"""A run with a person at the terminal."""

import os
import pty
import re
import select

import pytest

from proofcrew.model.text import printable
from tests.support.fake import WRITE, await_signal, processes_under, until


class Terminal:
    def __init__(self, project, *args, env=None):
        self.line, theirs = pty.openpty()
        env = {"TERM": "xterm", "COLUMNS": "120", "LANG": "C.UTF-8", **(env or {})}
        self.process = project.start(*args, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.raw = b""

    def expect(self, text):
        start = len(self.raw)
        while text not in printable(self.raw[start:].decode(errors="replace")):
            assert select.select([self.line], [], [], 60)[0], self.raw.decode()
            try:
                self.raw += os.read(self.line, 65536)
            except OSError:
                pytest.fail(self.raw.decode())

    def answer(self, prompt, reply):
        self.expect(prompt)
        os.write(self.line, f"{reply}\n".encode())


def test_the_live_view_shows_what_each_agent_is_doing(bench):
    bench.fake.script(executor=rf"printf 'EDITING [bold]\033]0;x\007\n'; {await_signal('go')}; {WRITE}")
    terminal = Terminal(bench.project, "run", "--recipe", "quick", "Do it")
    terminal.expect("EDITING [bold]")
    bench.fake.signal("go")
    terminal.expect("crew land")
    assert (terminal.process.wait(), b"\033]0;" in terminal.raw) == (0, False)


def test_a_checkpoint_is_put_to_the_person(bench, tmp_path):
    (tmp_path / "editor").write_text("""printf -- '---\\ntasks: [{id: mine, goal: g}]\\n---\\n' > "$1" """)
    command = ("run", "--recipe", "fix", "--skip", "verify", "Do it")
    terminal = Terminal(bench.project, *command, env={"EDITOR": f"sh {tmp_path / 'editor'}"})
    terminal.answer("Go on?", "e")
    terminal.answer("Go on?", "YES")
    terminal.expect("crew land")
    assert terminal.process.wait() == 0
    assert "mine.txt" in bench.files(bench.project.json("show"))


def test_a_red_base_is_asked_about_once_and_the_answer_can_be_saved(bench):
    bench.configure("false")
    terminal = Terminal(bench.project, "run", "--recipe", "quick", "Do it")
    terminal.answer("Must they pass", "n")
    terminal.answer("Save them", "y")
    terminal.expect("crew land")
    assert terminal.process.wait() == 0
    assert (bench.project.root / ".crew/config.toml").read_text() == 'known_failures = ["test"]\n'


def test_a_second_vendor_is_asked_about_once(bench, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codex").touch(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    terminal = Terminal(bench.project, "run", "--recipe", "emergency", "Do it", env=env)
    terminal.answer("codex is installed too", "n")
    terminal.expect("same-vendor")
    again = Terminal(bench.project, "run", "--recipe", "emergency", "Do it", env=env)
    again.expect("crew land")
    assert (terminal.process.wait(), again.process.wait(), b"installed too" in again.raw) == (0, 0, False)


def test_closing_the_terminal_leaves_a_run_to_resume(bench):
    bench.fake.script(executor="echo WORKING; sleep 600")
    terminal = Terminal(bench.project, "run", "--recipe", "quick", "Do it")
    terminal.expect("WORKING")
    os.close(terminal.line)
    terminal.process.send_signal(1)
    terminal.process.wait()
    until(lambda: not processes_under(bench.home))
    assert bench.project.json("show", exits=3)["reason"] == "the terminal was closed"
    bench.fake.script()
    assert bench.project.json("resume")["status"] == "verified"


def test_no_color_is_honoured(bench):
    terminal = Terminal(bench.project, "run", "--recipe", "quick", "Do it", env={"NO_COLOR": "1"})
    terminal.expect("crew land")
    assert (terminal.process.wait(), re.findall(rb"\x1b\[[\d;]*3\dm", terminal.raw)) == (0, [])
