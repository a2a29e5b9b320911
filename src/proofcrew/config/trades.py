"""What one of the user's agents is for, going by its name and description."""

import re

from proofcrew.model.host_settings import Trade
from proofcrew.model.roles import Role

# The first that matches counts, so the narrow ones lead.
_SIGNS: dict[Trade, str] = {
    "security": "secur|vulnerab|pentest",
    "review": "review|audit|critic",
    "test": r"\btest|\bqa\b",
    "debug": "debug|troubleshoot|detective",
    "docs": r"\bdoc(?!k|tor)|\bwriter",
    "design": r"\bplan|architect",
    "research": "research|explor|search|analy[sz]",
    "build": r"\bdev|engineer|implement|build|cod(er|ing)|(front|back).?end",
}


def trade_of(agent: Role) -> Trade:
    for text in (agent.name.replace("_", "-"), agent.description[:80]):
        for trade, sign in _SIGNS.items():
            if re.search(sign, text, re.IGNORECASE):
                return trade
    return "build" if agent.writes else "research"
