"""Which specialists a plan or a change concerns. A wrong guess costs or saves one review, never a verdict."""

import re

from proofcrew.flow.state import Run
from proofcrew.model.plans import Plan

PANEL = 3  # specialists beside the critic

_SENSITIVE = re.compile(
    r"auth(?!or\b|ors\b)|log.?in\b|passw|credential|secret|\bjwt|oauth|csrf|\bcors\b|cookie|crypt|permission|sanitiz"
    r"|\bsql\b|shell=True|\beval\(|pickle|innerHTML|ipcMain|nodeIntegration|row.level security|upload",
    re.IGNORECASE,
)
_DOMAINS = {
    "db-specialist": r"postgres|alembic|sqlalchemy|redis|database|migration",
    "api-specialist": r"fastapi|openapi|endpoint|graphql",
    "frontend-engineer": r"\breact\b|tailwind|\bcss\b|frontend",
    "infra-engineer": r"docker|kubernetes|terraform|github actions",
    "async-coder": r"asyncio|concurren|race condition|deadlock",
}


def is_sensitive(run: Run, text: str) -> bool:
    return bool(run.signals and run.signals.security) or bool(_SENSITIVE.search(text))


def specialists(run: Run, plan: Plan) -> list[str]:
    goals = "\n".join([run.spec.request, *(task.goal for task in plan.tasks)])
    roles = ["security-reviewer"] if is_sensitive(run, goals) else []
    roles += [task.role for task in plan.tasks if task.role != "executor"]
    roles += [role for role, words in _DOMAINS.items() if re.search(words, goals, re.IGNORECASE)]
    return list(dict.fromkeys(roles))[:PANEL]
