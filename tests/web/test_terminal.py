import contextlib
import os
import pty

from tests.support.fake import await_signal
from tests.web.samples import CODES, marked_up


def in_terminal(bench, *args):
    ours, theirs = pty.openpty()
    printed = b""
    with bench.project.start(*args, stdout=theirs, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "200"}):
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                printed += chunk
                if b"said" in printed:
                    bench.fake.signal("seen")
    os.close(ours)
    return printed.decode()


def test_control_codes_from_agents_reach_no_terminal(bench):
    bench.fake.script(task=marked_up(await_signal("seen")))
    views = {"said": ["run", "--recipe", "quick", f"request {CODES}"], "summary": ["logs"], "request": ["status"]}
    for word, command in views.items():
        printed = in_terminal(bench, *command)
        assert word in printed
        assert not [code for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e") if code in printed]
