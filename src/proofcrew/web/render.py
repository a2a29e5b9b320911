"""Turning view models into HTML. Every value is escaped, and a page is one document that loads nothing."""

import base64
import functools
import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from msgspec import Struct

from proofcrew.cli.output import duration, money
from proofcrew.cli.summary import cost
from proofcrew.model.evidence import Finding
from proofcrew.model.findings import one_line
from proofcrew.model.markdown import LABELS, by_weight, check_rows
from proofcrew.model.text import clip, counted, headline, printable
from proofcrew.web.actions import plan_digest, prompt_for
from proofcrew.web.diffs import side_by_side
from proofcrew.web.options import cards

HERE = Path(__file__).parent
LONGEST_PROSE = 100_000
Panel = Callable[[], Markup]  # drawn on demand, so that a run's state need not wait for its diff


class Page(Struct, frozen=True):
    """A live page replaces its panels one by one. They are given by region, then by id."""

    title: str
    section: str
    regions: dict[str, dict[str, Panel]]

    @property
    def panels(self) -> dict[str, Panel]:
        return {name: one for region in self.regions.values() for name, one in region.items()}


@functools.cache
def asset(name: str) -> Markup:
    return Markup((HERE / "static" / name).read_text(encoding="utf-8"))


def digest(html: str) -> str:
    return hashlib.sha1(html.encode(), usedforsecurity=False).hexdigest()[:12]


def policy(*, live: bool) -> str:
    """No load from anywhere, and no script but our own."""
    closed = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
    script = base64.b64encode(hashlib.sha256(asset("live.js").encode()).digest()).decode()
    return f"{closed}; script-src 'sha256-{script}'; connect-src 'self'" if live else closed


@functools.lru_cache(maxsize=32)
def prose(text: str) -> Markup:
    """Markdown's structure only. HTML, links and images stay the text that they were written as."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference"])
    return Markup(parser.render(printable(clip(text, LONGEST_PROSE))))


def _neutral(value: object) -> object:
    return printable(value) if type(value) is str else value


def _moment(at: float) -> str:
    return time.strftime("%d %b %Y, %H:%M", time.localtime(at)).lstrip("0")


def _clock(seconds: float) -> str:
    minutes, rest = divmod(max(seconds, 0), 60)
    return f"{minutes:.0f}:{int(rest):02}"


def _span_of_time(seconds: float) -> str:
    size, unit = next((size, unit) for size, unit in ((3600, "h"), (60, "min"), (0, "s")) if seconds >= 2 * size)
    return f"{seconds / max(size, 1):.3g} {unit}"


def _sentence(text: str) -> str:
    """With a capital, unless it starts with a name such as a path."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text


def _commands(text: str) -> Markup:
    """What a message puts between backticks, as code."""
    parts = enumerate(printable(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if number % 2 else part for number, part in parts)


def _label(finding: Finding) -> str:
    return LABELS[finding.level]


_FILTERS = (
    *(clip, counted, headline, prose, _commands, _sentence),
    *(cost, duration, money, _clock, _moment, _span_of_time),
    *(by_weight, cards, check_rows, one_line, plan_digest, prompt_for, side_by_side, _label),
)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=True,
        finalize=_neutral,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters: dict[str, Any] = {one.__name__.lstrip("_"): one for one in _FILTERS}
    environment.filters.update(filters)
    return environment


def fragment(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(values).strip())


def panel(template: str, **values: Any) -> Panel:
    return functools.partial(fragment, template, **values)


def warm_up() -> None:
    """Compiles every template, so that the first page does not wait for that."""
    for name in _environment().list_templates():
        _environment().get_template(name)
    prose("")


def document(page: Page, *, project: str = "", token: str = "") -> str:
    """With a token it is a page of the dashboard; without, a file that stands alone."""
    values = {"policy": policy(live=bool(token)), "asset": asset, "digest": digest}
    return str(fragment("page", page=page, project=project, token=token, **values))


def error_page(title: str, message: str, token: str = "") -> str:
    panels = {"error": panel("error", title=title, message=message)}
    return document(Page(title, "error", {"top": panels}), token=token)
