"""oh-my-claude-sub-agents. Its agents are Claude Code's own files, which are roles already."""

from collections.abc import Iterator
from pathlib import Path

from proofcrew.hosts.moving.found import Chain, Found, JsonFile, Left, Scene, Setting, no_such_role
from proofcrew.model.roles import find_role

# Each tier's model, and the category that has that model on Claude Code.
_TIERS = {"low": ("haiku", "quick"), "medium": ("sonnet", "standard"), "high": ("opus", "ultrabrain")}
_TRADES = {"implementation": "build", "review": "review", "testing": "test", "exploration": "research"}
_USUAL_KEYWORDS = {
    "ultrawork": ["ultrawork", "ulw"],
    "ralph": ["ralph", "must complete", "until done"],
    "cancel": ["cancelomcsa", "stopomcsa"],
}
_RENAMED = {
    ("features", "delegationEnforcement"): "delegation",
    ("features", "outputMode"): "output",
    ("persistence", "maxIterations"): "rounds",
    ("maturity", "mode"): "maturity",
}


def _agent(file: JsonFile, name: str, scene: Scene) -> Iterator[Found]:
    what = f"agents.{name}"
    tier, trade = (file.text("agents", name, key).lower() for key in ("tier", "category"))
    if (role := find_role(scene.roles, name)) is None:
        yield no_such_role(what, name)
        return
    # A project's settings that name one person's agent would stop the runs of everyone else.
    personal = bool(role.source) and scene.user_roles.get(role.name) == role
    if trade in _TRADES:
        yield Setting(f"{what}.category", ("claude", "agents"), {role.name: _TRADES[trade]}, personal)
    elif trade:
        yield Left(f"{what}.category", "crew has no such category, and goes by the agent's name and description")
    if tier in ("", "default"):
        return
    if file.take("features", "modelTiering") is False:
        yield Left(f"{what}.tier", "modelTiering is off")
    elif tier not in _TIERS:
        yield Left(f"{what}.tier", "it is not LOW, MEDIUM or HIGH")
    else:
        model, category = _TIERS[tier]
        yield Setting(f"{what}.tier", ("roles", role.name), {"category": category}, personal)
        if role.model not in ("", model):
            yield Left(f"{what}.tier", f"on Claude Code, `model: {role.model}` in the agent's file comes first")


def _workflow(file: JsonFile, name: str, scene: Scene) -> Iterator[Found]:
    what, steps = f"workflows.{name}", file.texts("workflows", name, "steps")
    if not steps:
        return
    roles = {step: role.name for step in steps if (role := find_role(scene.roles, step))}
    missing = [step for step in steps if step not in roles]
    yield no_such_role(what, missing[0]) if missing else Chain(what, name, [roles[step] for step in steps])
    if file.text("workflows", name, "mode").lower() not in ("", "sequential"):
        yield Left(f"{what}.mode", "a chain's roles work one after another")


def read_config(path: Path, scene: Scene) -> Iterator[Found]:
    file = JsonFile(path)
    file.take("features", "modelTiering")
    for name in file.names("agents"):
        yield from _agent(file, name, scene)
    for mode, usual in _USUAL_KEYWORDS.items():
        words = file.texts("keywords", mode)
        words = [] if file.take("features", mode) is False else usual if words is None else words
        yield Setting(f"keywords.{mode}", ("claude",), {mode: words})
    for keys, ours in _RENAMED.items():
        if (value := file.text(*keys).lower() or file.take(*keys)) is not None:
            yield Setting(".".join(keys), ("claude",), {ours: value})
    for name in file.names("workflows"):
        yield from _workflow(file, name, scene)
    yield from file.rest()


def read_mode(path: Path, scene: Scene) -> Iterator[Found]:
    """The rest of this file is a record of what omcsa detected."""
    if mode := JsonFile(path).text("mode").lower():
        yield Setting("mode", ("claude",), {"mode": mode})
    if any(scene.root.glob(".claude/hooks/omcsa-*")):
        yield Left("its hooks", "they answer to the same prefixes as crew's; run `omcsa uninstall` after this import")
