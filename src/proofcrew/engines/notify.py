"""Telling the user through Apprise. The addresses are secrets, so they are read live and never shown or stored."""

from typing import Any

from proofcrew.config.settings import load_settings
from proofcrew.engines.report import Report, report
from proofcrew.model import extras
from proofcrew.model.errors import CrewError
from proofcrew.model.ship_settings import Occasion
from proofcrew.model.text import headline, printable
from proofcrew.process.keys import redacted
from proofcrew.store.record import Record

_OCCASIONS: dict[str, Occasion] = {
    **dict.fromkeys(("verified", "answered", "unchecked"), "finished"),
    "failed": "failed",
    "interrupted": "waiting",
    "waiting": "waiting",
}
# In a chat, `<!channel>` and `@name` ring people, and `<address|words>` disguises a link.
_HARMLESS = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\u200b"})


def _as_webhook(url: str) -> str:
    """A plain address gets JSON with the message under `text`, which is what Slack's webhooks and their kin take."""
    return f"json{url.removeprefix('http')}{'&' if '?' in url else '?'}:message=text"


def _deliver(url: str, text: str) -> bool:
    extras.require("notify")
    import apprise

    sender: Any = apprise.Apprise()
    known = sender.add(url) or (url.startswith(("http://", "https://")) and sender.add(_as_webhook(url)))
    return bool(known and sender.notify(text))


def _addresses(occasion: Occasion) -> list[str]:
    wishes = load_settings({}).notify
    return [url.strip() for url in wishes.urls] if occasion in wishes.on else []


def send(occasion: Occasion, text: str) -> str:
    """What went wrong, if anything did. It never raises."""
    try:
        text = redacted(printable(text)).translate(_HARMLESS)
        failed = [str(number) for number, url in enumerate(_addresses(occasion), 1) if not _deliver(url, text)]
    except CrewError as error:
        return f"no notification was sent: {error}"
    except Exception as error:  # from any of Apprise's plugins; its message may hold the address
        return f"a notification failed ({type(error).__name__}); check `urls` under [notify]"
    return f"no notification reached address {', '.join(failed)}; check `urls` under [notify]" if failed else ""


def _message(project: str, state: Report) -> str:
    lines = [
        f"{project}: {state.title} is {state.status}",
        headline(state.reason or "", 300),
        str(state.pr or ""),
        state.carry_forward.command,
    ]
    return "\n".join(filter(None, lines))


def about_run(project: str, record: Record) -> None:
    """Once for each place where the run comes to rest."""
    if (occasion := _OCCASIONS.get(record.row().status)) is None:
        return
    try:
        if not _addresses(occasion):
            return
    except CrewError as error:
        return record.log("warning", "notify", f"no notification was sent: {error}")
    if (latest := record.events(record.last_event() - 1)) and latest[-1].kind == "notified":
        return  # nothing has happened since
    if problem := send(occasion, _message(project, report(record))):
        return record.log("warning", "notify", problem)
    record.log("info", "notified", "sent a notification")
