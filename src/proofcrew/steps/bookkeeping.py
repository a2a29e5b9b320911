"""The requests that touch only the journal. The engine does each in one transaction with its result: exactly once."""

import msgspec
from msgspec.structs import replace

from proofcrew.model import steps
from proofcrew.model.notes import LONGEST_NOTE
from proofcrew.model.text import clip
from proofcrew.steps.memory import Memory
from proofcrew.store.ideas import Ideas
from proofcrew.store.record import Record
from proofcrew.store.stats import stats

Entry = steps.Remember | steps.Tally | steps.Announce | steps.Enlist | steps.Keep | steps.FileIdeas | steps.Figures


def _figures(record: Record) -> dict[str, str]:
    tasks = (f"- {task.id} ({task.role}): {task.status} after {task.attempts} attempts" for task in record.tasks())
    troubles = (f"- {e.task or e.stage}: {e.text}" for e in record.events() if e.level not in ("activity", "info"))
    return {
        "Recent runs of this project, as JSON": msgspec.json.encode(
            replace(stats(record.database, 50), days=[])
        ).decode(),
        "This run's tasks": "\n".join(tasks),
        "What went wrong in this run": "\n".join(troubles),
    }


def enter(record: Record, memory: Memory, request: Entry) -> object:
    match request:
        case steps.Remember():
            return request.value
        case steps.Tally():
            return record.usage()
        case steps.Figures():
            return _figures(record)
        case steps.Announce():
            record.announce(request)
        case steps.Enlist():
            record.enlist(request.tasks)
        case steps.Keep():
            notes = (note for note in request.notes if note.text.strip())
            memory.keep(replace(note, text=clip(note.text.strip(), LONGEST_NOTE), run=record.id) for note in notes)
        case steps.FileIdeas():
            for text in request.ideas:
                Ideas(record.database).add(text, f"from the brainstorm of {record.id}")
    return None
