"""Text and options that several tests give to the scripted agent."""

import shlex

from tests.support.fake import reply, write

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
FILE = "<img src=y onerror=alert(3)> é.txt"
CODES = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e"
OPTIONS = [
    {"title": "Redis", "summary": "Shared.", "pros": ["Exact"], "diagram": ["API -> Redis: take", "Redis -> API"]},
    {
        "title": "Banner",
        "summary": "Only warn.",
        "cons": ["Limits nothing"],
        "mockup": "<b id=note>Nearly full</b><script>note.textContent = 'ran'</script><img src=/from-mockup>",
    },
]


def marked_up(meanwhile="true"):
    """An agent with markup and control codes in what it says, in a file and its name, and in its result."""
    says = f"echo {shlex.quote(f'said {MARKUP}{CODES}')} >&2"
    ends = reply(status="done", summary=f"summary {MARKUP}{CODES}")
    return "; ".join([says, write(FILE, f"line {MARKUP}\n"), meanwhile, ends])


def brainstorm(bench):
    """A run that waits for a pick among OPTIONS."""
    bench.fake.script(consultant=reply(options=OPTIONS), architect=reply(options=[]), oracle=reply(options=[]))
    return bench.recipe("brainstorm", "--pick", "Limit requests", exits=3)["run"]
