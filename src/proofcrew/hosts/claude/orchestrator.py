"""The orchestrator prompt. It is sent with every request, so its size is bounded whatever the number of agents."""

import re
from collections.abc import Iterable
from typing import get_args

from proofcrew.config.trades import trade_of
from proofcrew.hosts.claude import omc
from proofcrew.model.host_settings import ClaudeSettings, Trade
from proofcrew.model.roles import Role

LARGEST = 1150  # bytes; Claude Code's own framing takes most of the rest of 2,000
_LEVELS = ("high", "medium", "low", "full")  # each says what the one before it does, and more
_ALREADY_SAID = ("delegat", r"sub-?agent|agent tool|task tool", r"workflow|pipeline|->|→", "parallel", "haiku|opus")


def _trade(agent: Role, settings: ClaudeSettings) -> Trade:
    for name, trade in settings.agents.items():
        if name.lower() == agent.name.lower():
            return trade
    return trade_of(agent)


def coverage(agents: Iterable[Role], settings: ClaudeSettings) -> dict[Trade, list[str]]:
    """The names of the user's agents, for every trade."""
    found: dict[Trade, list[str]] = {trade: [] for trade in get_args(Trade)}
    for agent in agents:
        found[_trade(agent, settings)].append(agent.name)
    return found


def maturity(memory: str, agents: Iterable[Role]) -> str:
    """How much the user's CLAUDE.md says already about directing agents."""
    said = sum(bool(re.search(sign, memory, re.IGNORECASE)) for sign in _ALREADY_SAID)
    words = set(re.findall(r"[\w-]+", memory.lower()))
    named = sum(agent.name.lower() in words for agent in agents)
    score = said + min(named, 2)
    return "high" if score >= 5 else "medium" if score >= 2 else "low"


def _members(names: list[str], shown: int) -> str:
    """A name that is not one plain word could be read as an import or an instruction, so it is only counted."""
    plain = [name for name in names if re.fullmatch(r"[\w.-]{1,40}", name)][:shown]
    return ", ".join(plain) + (f" +{len(names) - len(plain)}" if names[len(plain) :] else "") if plain else "own"


def _routing(covered: dict[Trade, list[str]], integrated: bool, shown: int) -> list[str]:
    if integrated:
        rows = [
            f"|{trade}|{_members(names, shown) if names else f'{omc.NAME}:{omc.AGENTS[trade]}'}|"
            for trade, names in covered.items()
        ]
        return [f"Use the user's own agents first, and {omc.NAME}'s for the rest:", "|Work|Agent|", "|-|-|", *rows]
    own = [f"{trade} ({_members(names, shown)})" if shown else trade for trade, names in covered.items() if names]
    return [f"The user's agents cover: {'; '.join(own)}."] if own else []


def _rules(settings: ClaudeSettings, gaps: list[str], beside_omc: bool) -> list[tuple[str, str]]:
    """Each with the level from which it is said. An empty one does not apply."""
    alone = settings.mode == "standalone"
    delegation = {
        "off": "",
        "warn": "Delegate changes to source beyond a small fix, and check the result.",
        "strict": "Never edit source yourself: delegate, and check the result.",
    }[settings.delegation]
    stand_in = "; use general-purpose, or a role from `crew roles` with `crew ask --agent ROLE`" if alone else ""
    ours = [
        ("high" if settings.delegation == "strict" else "medium", delegation),
        ("high", f"Use only the user's agents and crew's roles, never {omc.NAME}'s." if beside_omc else ""),
        ("low", "Start independent subagents together, each with a brief that stands by itself."),
        ("low", "For a larger change, suggest /crew:run, which delivers a verified branch."),
        ("full", "Leave each agent's model as its file sets it. After building, call a test and a review agent."),
    ]
    return [
        ("high", "Workflows and rules in CLAUDE.md come before these."),
        ("medium", f"Gaps: no agent covers {', '.join(gaps)}{stand_in}." if gaps else ""),
        *(ours if alone else []),
    ]


def prompt(agents: list[Role], settings: ClaudeSettings, level: str, *, beside_omc: bool, with_rules: bool) -> str:
    """Without rules, for a project whose user has crew's prompt in every conversation already."""
    covered, integrated = coverage(agents, settings), settings.mode == "integrated"
    gaps = [] if integrated else [trade for trade, names in covered.items() if not names]
    said = _LEVELS[: _LEVELS.index(level) + 1]
    rules = [f"- {rule}" for since, rule in _rules(settings, gaps, beside_omc) if rule and since in said]
    text = ""
    for shown in range(min(len(said) - 1 + integrated, 2) if with_rules else 0, -1, -1):
        text = "\n".join(["# crew", *(rules if with_rules else []), "", *_routing(covered, integrated, shown)])
        if len(text.encode()) <= LARGEST:
            break
    return text.strip() + "\n"
