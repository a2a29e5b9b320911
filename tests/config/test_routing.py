import pytest
from msgspec.structs import replace

from proofcrew.backends import registry
from proofcrew.config.roles import load_roles, require_role
from proofcrew.config.routing import Router
from proofcrew.config.settings import load_settings

ALIASES = {
    "prometheus": "planner",
    "atlas": "planner",
    "metis": "gap-analyst",
    "momus": "critic",
    "develop": "executor",
    "sisyphus-junior": "executor",
    "hephaestus": "deep-worker",
    "frontend-ui-ux-engineer": "frontend-engineer",
    "Tester": "test-engineer",
    "writer": "doc-writer",
    "document-writer": "doc-writer",
}


def cast(installed, root=None, **layer):
    settings = load_settings(layer)
    offers = {name: replace(offer, installed=name in installed) for name, offer in registry.offers(settings).items()}
    castings = Router(settings, offers).cast(load_roles(root).roles)
    return {role: ([*map(str, one.routes)], [*map(str, one.stronger)]) for role, one in castings.items()}


def test_other_tools_names_resolve_to_ours():
    roster = load_roles(None)
    assert {alias: require_role(roster.roles, alias).name for alias in ALIASES} == ALIASES
    assert (len(roster.roles) >= 33, roster.problems) == (True, [])
    assert not any(roster.roles[name].writes for name in ("verifier", "reviewer", "security-reviewer", "analyst"))


def test_on_claude_the_aliases_follow_the_role():
    found = cast(["claude", "codex"])
    for model, roles in {
        "opus": ["planner", "oracle", "critic", "verifier"],
        "haiku": ["router", "explore", "doc-writer"],
        "sonnet": ["executor", "deep-worker", "frontend-engineer", "librarian"],
    }.items():
        assert all(found[role][0] == [f"claude/{model}"] for role in roles)
    assert (found["executor"][1], found["doc-writer"][1]) == (["claude/opus"], ["claude/sonnet"])


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode", "openclaw"])
def test_any_single_cli_plays_every_role(name):
    assert all(len(routes) == 1 and routes[0].startswith(name) for routes, _ in cast([name]).values())


def test_an_allowed_backend_comes_second():
    assert cast(["claude", "codex"], allow=["codex"])["executor"][0] == ["claude/sonnet", "codex"]


@pytest.mark.parametrize("excluded", ["opus", "OPUS", "claude/op*"])
def test_an_excluded_model_is_never_cast(excluded):
    found = cast(["claude"], exclude=[excluded])
    assert found["planner"][0] == ["claude/sonnet"]
    assert "opus" not in str(found)


def test_an_excluded_vendor_is_never_cast():
    assert "claude" not in str(cast(["claude", "codex"], exclude=["anthropic"]))


def test_a_pin_has_no_fallback():
    found = cast(["claude", "codex"], allow=["codex"], roles={"momus": {"backend": "codex", "model": "m"}})
    assert found["critic"] == (["codex/m"], [])


def test_a_users_file_wins_and_its_model_is_used_on_claude_alone(project):
    project.write({".claude/agents/Executor.md": "---\nmodel: Haiku\n---\nMine"})
    assert cast(["claude"], project.root)["executor"][0] == ["claude/haiku"]
    assert cast(["codex"], project.root)["executor"][0] == ["codex"]
    assert require_role(load_roles(project.root).roles, "develop").prompt == "Mine"


def test_pinning_one_role_moves_no_other():
    found = cast(["claude", "codex"], roles={"verifier": {"backend": "codex"}}, backends={"codex": {"env": {"A": "b"}}})
    assert (found["verifier"][0], found["executor"][0]) == (["codex"], ["claude/sonnet"])
