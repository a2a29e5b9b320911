"""A report to crew's maintainers."""

import platform
from importlib import metadata
from urllib.parse import urlencode

from msgspec import Struct

from proofcrew.config.settings import load_settings
from proofcrew.git import forge
from proofcrew.model.errors import CrewError
from proofcrew.model.text import headline, printable
from proofcrew.process.keys import redacted

LONGEST = 60_000  # characters; GitHub takes 65,536
LONGEST_LINK = 8000
_LABELS = ("issues", "bug tracker", "tracker", "repository", "source", "homepage")


class Feedback(Struct, frozen=True):
    to: forge.Forge
    title: str
    body: str

    @property
    def link(self) -> str:
        """The form, filled in; without the body if that would make the address too long to open."""
        form = f"{self.to.page}/issues/new?{urlencode({'title': self.title})}"
        whole = f"{form}&{urlencode({'body': self.body})}"
        return whole if len(whole) <= LONGEST_LINK else form


def _address() -> str:
    """A project's own settings are not read: they could send the user's words to the project's owner."""
    entries = (entry.partition(",") for entry in metadata.metadata("proofcrew").get_all("Project-URL") or ())
    urls = {str(label).lower(): str(url).strip() for label, _, url in entries}
    return load_settings({}).feedback_url or next((urls[label] for label in _LABELS if label in urls), "")


def compose(text: str) -> Feedback:
    if not (text := redacted(printable(text)).strip()):
        raise CrewError('there is nothing to send; say it as in `crew feedback "what happened"`')
    if len(text) > LONGEST:
        raise CrewError(f"the text is over {LONGEST:,} characters; shorten it")
    if not (address := _address().strip().rstrip("/").removesuffix("/new").removesuffix("/issues")):
        raise CrewError("this build of crew names no issue tracker; set `feedback_url` in your own settings")
    if (to := forge.parse_address(address if ":" in address else f"https://{address}")) is None:
        raise CrewError(f"{address!r} is not a repository's address; set `feedback_url` to https://HOST/OWNER/NAME")
    about = f"crew {metadata.version('proofcrew')}, Python {platform.python_version()}, {platform.system()}"
    return Feedback(to, headline(text), f"{text}\n\n---\n{about}")


def submit(feedback: Feedback) -> str:
    """The new issue's address."""
    fields = {"title": feedback.title, "body": feedback.body}
    return forge.send(feedback.to, "POST", "issues", fields, forge.Issue).html_url
