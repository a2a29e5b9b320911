import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proofcrew.config.settings import parse_layer, project_settings
from proofcrew.engines.consent import save_answer
from proofcrew.hosts.moving import sources
from proofcrew.hosts.moving.found import Scene, Setting
from proofcrew.hosts.moving.settings_text import with_settings
from proofcrew.model.errors import CrewError
from proofcrew.model.settings import RolePin, Route
from tests.support.clis import NODE, install

OMCSA = Path(__file__).parents[2] / "benchmarks/rivals/hooks/node_modules/.bin/omcsa"
CONFIG = ".claude/omcsa.config.json"
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
MODELS = {
    "default_backend": "codex",
    "default_model": "gpt-x",
    "backends": {"claude": {"api_key": KEY, "base_url": f"https://{KEY}@example.invalid"}},
    "agents": {
        "develop": {"backend": "codex", "model": "gpt-y", "reasoning": "xhigh", "yolo": True},
        "frontend-ui-ux-engineer": {"backend": "Gemini", "model": "pro", "api_key": KEY},
        "stranger": {"backend": "claude"},
        "oracle": {"backend": "kimi"},
    },
}
NOTEPAD = """\
# Learnings

Whatever we found out.

## Format

- **[DATE]** [CONTEXT]: [LEARNING]
- **[2026-02-01]** Billing: amounts are in cents
  and never floats

## [2026-02-03T10:30:00+09:00] Task: café
- Run this first:
```sh
# not a title
make seed
```
"""


def agent(name, more="description: Helps.\n"):
    return f"---\nname: {name}\n{more}---\nPROMPT of {name}\n"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=2)).encode())
    return path


def left(report):
    return {item["what"]: item["detail"] for item in report["left"]}


@pytest.fixture
def everything(project, home):
    project.write({".claude/agents/api.md": agent("api"), "workspace/plans/a.md": "# A", ".omb/plans/b.md": "# B"})
    workflows = {"Ship It": {"steps": ["api", "reviewer"], "mode": "sequential"}}
    config = {"agents": {"api": {"tier": "HIGH", "category": "testing"}}, "workflows": workflows}
    return [
        put(project.root / CONFIG, config | {"persistence": {"maxIterations": 7, "stateDir": "x"}}),
        put(home / ".codeagent/models.json", MODELS),
        put(project.root / "config/categories.json", {"categories": {"deep": {"model": "a", "alternatives": ["b"]}}}),
        put(project.root / "workspace/notepads/learnings.md", NOTEPAD),
        put(project.root / ".omb/config.json", {"project_code": "X"}),
        put(project.root / ".claude/settings.json", {"env": {"OMB_LANGUAGE": "ko"}}),
    ]


def test_every_tools_files_come_in_and_the_rest_is_listed(crew, project, everything):
    report = crew("import")
    now = project_settings(project.root)
    assert (now.backend, now.language, now.claude.rounds, now.claude.agents) == ("codex", "ko", 7, {"api": "test"})
    assert now.roles == {
        "api": RolePin(category="ultrabrain"),
        "executor": RolePin("codex", "gpt-y", "xhigh"),
        "frontend-engineer": RolePin("gemini", "pro"),
    }
    assert now.categories == {
        "standard": [Route("codex", "gpt-x")],
        "deep": [Route("openclaw", "a"), Route("openclaw", "b")],
    }
    assert [stage["role"] for stage in crew("recipes", "ship-it")["stages"]] == ["api", "reviewer"]
    assert set(left(report)) == {
        *("persistence.stateDir", "agents.develop.yolo", "agents.stranger", "agents.oracle", "project_code", "1 plan"),
        *("backends.claude.api_key", "backends.claude.base_url", "agents.frontend-ui-ux-engineer.api_key"),
    }
    assert now.sandbox == "auto" and left(report)["agents.develop.yolo"].startswith("not obeyed")


def test_a_dry_run_and_a_second_import_change_nothing(crew, everything, snapshot):
    before = snapshot()
    planned = crew("import", "--dry-run")
    assert snapshot() == before
    assert crew("import") == planned | {"applied": True}
    again = crew("import")
    assert (again["changes"], again["imported"], again["left"]) == ([], [], planned["left"])
    assert len(again["present"]) == len(planned["imported"])
    assert len(crew("notes", "list")["notes"]) == 2


def test_it_says_who_gets_the_code_and_no_key_is_shown_or_copied(project, home, everything, tmp_path):
    everything.append(put(project.root / "workspace/notepads/issues.md", f"- The token is {KEY}\n- CI is slow\n"))
    done = project.crew("import")
    assert "let codex send the code of all your projects to openai" in done.stderr
    assert "let openclaw send this project's code" in done.stderr
    assert "seems to hold a key" in done.stdout and "import  1 note" in done.stdout
    assert KEY not in done.stdout + done.stderr
    holders = {path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()}
    assert holders == {everything[1], everything[-1]}


def test_what_the_user_has_set_stays_with_its_comments(crew, project, home, everything):
    own = '# Mine\nbackend = "claude"  # why\n\n[claude]\nrounds = 3\n\n[roles.develop]\nmodel = "opus"\n'
    file = put(home / ".config/crew/config.toml", own)
    project.write({".crew/recipes/ship-it.toml": 'stages = ["build"]\n'})
    save_answer(project.repo, "gemini", False)
    report = crew("import")
    assert file.read_text() == own
    assert project_settings(project.root).claude.rounds == 3
    kept = {"default_backend", "default_model", "agents.develop", "persistence.maxIterations", "workflows.Ship It"}
    assert kept <= set(left(report))
    assert left(report)["agents.frontend-ui-ux-engineer"].startswith("you declined")


def test_a_pin_goes_only_where_its_role_exists(crew, project, home):
    put(home / ".claude/agents/mine.md", agent("mine"))
    project.write({".claude/agents/ours.md": agent("ours", "model: haiku\n")})
    tiers = {"mine": {"tier": "low"}, "ours": {"tier": "HIGH"}, "gone": {"tier": "LOW"}}
    put(project.root / CONFIG, {"agents": tiers, "features": {"ralph": False, "delegationEnforcement": "loud"}})
    put(home / ".codeagent/models.json", {"agents": {"ours": {"backend": "codex", "reasoningEffort": "low"}}})
    report = crew("import")
    assert tomllib.loads((home / ".config/crew/config.toml").read_text()) == {"roles": {"mine": {"category": "quick"}}}
    shared = tomllib.loads((project.root / ".crew/config.toml").read_text())
    assert shared["roles"] == {"ours": {"category": "ultrabrain", "backend": "codex", "effort": "low"}}
    assert shared["claude"]["ralph"] == []
    assert set(left(report)) == {"agents.gone", "agents.ours.tier", "features.delegationEnforcement"}


def test_notes_keep_their_dates_and_code_but_not_the_template(crew, everything):
    crew("import", str(everything[3].parent))
    assert {note["text"]: note["at"] for note in crew("notes", "list")["notes"]} == {
        "Billing: amounts are in cents\n  and never floats": 1769904000,
        "Task: café\n- Run this first:\n```sh\n# not a title\nmake seed\n```": 1770082200,
    }


def test_files_saved_on_windows_give_the_same_import(crew, everything):
    clean = crew("import", "--dry-run")
    for path in everything:
        path.write_text(path.read_text().replace("\n", " \n"), encoding="utf-8-sig", newline="\r\n")
    assert crew("import", "--dry-run") == clean


def test_a_broken_file_stops_it_all_and_a_shops_categories_are_not_ours(crew, project, everything, snapshot):
    put(everything[2], '["shoes", "hats"]')
    assert "categories" not in json.dumps(crew("import", "--dry-run")["left"])
    put(everything[1], '{"agents": ')
    before = snapshot()
    with pytest.raises(CrewError, match=r"models\.json cannot be parsed .* nothing was imported"):
        crew("import")
    assert snapshot() == before


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Mine\r\njobs = 2\r\n",
        "[checks]\ntest = 'x' # no line end",
        "roles = {oracle = {model = 'a'}}\n",
        "roles.oracle.model = 'a'\nroles.critic.model = 'b'\njobs = 2\n",
        "[roles.oracle]\nmodel = 'a'\n[checks]\nt = 'x'\n[roles.critic]\nmodel = 'b'\n",
        "[[categories.deep]]\nmodel = 'a'\n",
    ],
)
def test_settings_in_any_layout_gain_the_new_keys_and_lose_nothing(tmp_path, text):
    new = [
        Setting("", ("roles", "a.b"), {"backend": "codex", "model": 'say "hi"'}),
        Setting("", ("roles", "oracle"), {"category": "deep"}),
        Setting("", ("categories",), {"quick": [{"model": "m"}]}),
        Setting("", (), {"backend": "codex"}),
    ]
    after = with_settings(put(tmp_path / "config.toml", text), new).after
    expected = tomllib.loads(text.removeprefix("\ufeff")) | {"backend": "codex"}
    expected.setdefault("roles", {})["a.b"] = new[0].values
    expected["roles"].setdefault("oracle", {})["category"] = "deep"
    expected.setdefault("categories", {}).update(new[2].values)
    assert parse_layer(after.removeprefix("\ufeff"), "") == expected
    if "\r" in text:
        assert after.startswith(text) and "\n" not in after.replace("\r\n", "")


NAMES = [
    "agents",
    "oracle",
    "tier",
    "backend",
    "model",
    "keywords",
    "ralph",
    "workflows",
    "steps",
    "categories",
    "deep",
    "maturity",
    "mode",
    "yolo",
]
VALUES = st.recursive(
    st.sampled_from([None, True, 3, "", "codex", "HIGH", "oracle"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=8,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=4))
def test_a_document_of_any_shape_is_read_and_its_unknown_key_is_listed(tmp_path, document):
    for name in ("models.json", "omcsa.config.json", "categories.json"):
        (source,) = sources.named(put(tmp_path / name, document | {"novel": 1}))
        assert "novel" in [found.what for found in source.read(source.path, Scene(tmp_path, {}, {}, {}, {}))]


@pytest.mark.contract
def test_a_project_set_up_by_the_real_omcsa_keeps_its_agents_tiers_and_keywords(project, home):
    assert OMCSA.exists(), "run `npm ci --ignore-scripts --prefix benchmarks/rivals/hooks`"
    team = {
        "backend-dev": ("Implement the API.", "sonnet", "standard", "build"),
        "code-reviewer": ("Review changes.", "opus", "ultrabrain", "review"),
        "test-writer": ("Write a test.", "haiku", "quick", "test"),
    }
    for name, (about, model, _, _) in team.items():
        project.write({f".claude/agents/{name}.md": agent(name, f"description: {about}\nmodel: {model}\n")})

    def omcsa(*arguments):
        subprocess.run([NODE, OMCSA, *arguments], cwd=project.root, check=True, stdin=subprocess.DEVNULL)

    omcsa("init", "--config")
    theirs = json.loads((project.root / CONFIG).read_text())
    theirs["keywords"]["ultrawork"].append("turbo")
    put(project.root / CONFIG, theirs)
    assert set(left(project.json("import"))) == {"persistence.stateDir", "its hooks"}
    omcsa("uninstall")

    install("claude", home / "bin")
    env = {"PATH": f"{home}/bin:{os.environ['PATH']}"}
    now = project_settings(project.root)
    for name, (_, model, category, trade) in team.items():
        role = project.json("roles", name, env=env)
        assert (role["prompt"], role["routes"][0]["model"]) == (f"PROMPT of {name}", model)
        assert (now.roles[name].category, now.claude.agents[name]) == (category, trade)
    assert {mode: list(getattr(now.claude, mode)) for mode in theirs["keywords"]} == theirs["keywords"]
    stages = project.json("recipes", "default")["stages"]
    assert [stage["role"] for stage in stages] == theirs["workflows"]["default"]["steps"] == list(team)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project.root), "prompt": "turbo: go"}
    assert "ultrawork" in project.crew("hook", stdin=json.dumps(event)).stdout
