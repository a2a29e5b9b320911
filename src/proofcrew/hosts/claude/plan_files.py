"""Plans that the model writes to `.crew/plans/`."""

import re
from pathlib import Path

from proofcrew.hosts.claude.wire import Answer, Event, block
from proofcrew.model.errors import CrewError

_NAME = re.compile(r"([A-Z]+-\d+-)?[a-z0-9]+(-[a-z0-9]+)*\.md")


def before_plan_write(event: Event, path: str) -> Answer:
    name = Path(path).name
    if _NAME.fullmatch(name) or name == ".gitkeep":
        return {}
    return event.deny(f"crew: {name!r} cannot name a plan; use lower-case words and hyphens, as in add-retries.md.")


def after_plan_write(event: Event) -> Answer:
    """Afterwards rather than before, so that the model mends a line instead of writing the plan again."""
    from proofcrew.config.plans import read_plan
    from proofcrew.config.roles import load_roles
    from proofcrew.engines.orders import staffed

    path = Path(event.folder, event.text("tool_input", "file_path"))
    try:
        if path.suffix == ".md":
            staffed(read_plan(path), load_roles(Path(event.root)).roles)
    except CrewError as error:
        return block(f"crew could not run this plan: {error}")
    return {}
