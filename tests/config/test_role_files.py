import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proofcrew.config.role_files import read_role
from proofcrew.config.roles import load_roles, own_agents
from proofcrew.model.errors import CrewError

CLEAN = "---\nname: checker\ndescription: Checks it.\ntools: Read, Grep\nmodel: haiku\n---\nLook.\n\n---\n\nReport.\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "file.md").write_bytes(text.encode())
        return read_role(tmp_path / "file.md", for_claude=True)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n \n" + CLEAN,
        "\n    " + CLEAN.replace("\n", "\n    "),
        "\n  " + CLEAN,
        CLEAN.replace("---\nname", "--- \n\n# A comment\nName"),
        CLEAN.replace("Read, Grep", "[Read, 'Grep']"),
        CLEAN.replace("Read, Grep", '"read grep"  # not Write'),
        CLEAN.replace(" Read, Grep", "\n- Read\n- Grep"),
        CLEAN.replace(" Read, Grep", "\n\t- Read\n\t- Grep"),
        CLEAN.replace("tools:", "allowed-tools:"),
        CLEAN.replace("Checks it.", ">\n  Checks\n  it."),
        CLEAN.replace("Checks it.", "Checks\nit."),
        CLEAN.replace("Checks it.", '"Checks it."\nversion: 1\ntags: [a, b]'),
        CLEAN.replace("haiku", "Haiku\ncolor: #f00\ncategory: quality-security\ndocs: https://example.invalid"),
    ],
)
def test_every_way_of_saving_it_reads_the_same(read, text):
    role = read(text)
    assert role == read(CLEAN)
    assert (role.name, role.tools, role.model, role.writes) == ("checker", ["Read", "Grep"], "haiku", False)
    assert role.prompt == "Look.\n\n---\n\nReport."


@pytest.mark.parametrize(
    "description",
    [
        "Use when: asked. Examples: one",
        'Use it.\n<example>\nContext: A bug.\nuser: "Fix it"\nassistant: "I will"\n</example>',
        "Use it.\nContext: A bug.",
        '"Quoted" at first, and then not',
        "[draft] *starts* with {signs}",
    ],
)
def test_a_description_that_is_not_yaml_keeps_its_words_and_the_tools(read, description):
    role = read(CLEAN.replace("Checks it.", description))
    assert (role.description, role.tools) == (" ".join(description.split()), ["Read", "Grep"])


@pytest.mark.parametrize(
    ("front", "tools", "writes"),
    [
        ("", None, True),
        ("tools: *", None, True),
        ("tools: []", [], False),
        ("tools:", [], False),
        (
            "tools: Edit, Bash(git add:*, git commit:*), mcp__a__*",
            ["Edit", "Bash(git add:*, git commit:*)", "mcp__a__*"],
            True,
        ),
        ("disallowedTools: write, edit", None, False),
        ("tools: [Read, Write]\ndisallowed_tools: [Write]", ["Read", "Write"], False),
    ],
)
def test_tools(read, front, tools, writes):
    role = read(f"---\ndescription: d\n{front}\n---\n")
    assert (role.name, role.tools, role.writes) == ("file", tools, writes)


def test_models(read):
    models = [read(CLEAN.replace("haiku", model)).model for model in ("inherit", "claude-opus-5-6", "'opus[1m]'")]
    assert models == ["", "claude-opus-5-6", "opus[1m]"]


@pytest.mark.parametrize(
    "front",
    [
        "tools: [Read",
        "tools: Read\ntools: Write",
        " tools: Read",
        '"tools": Read',
        "tools = Read",
        "tool: Read",
        "tools: {Write: false}",
        "tools:\n  - Write: false",
        "tools: all except Write",
        "tools: Read, !Write",
        "  disallowed-tools: Write",
        "---\nmore words\ntools: Read",
        "...\ntools: Read",
    ],
)
def test_a_parse_problem_never_widens_tools(read, front):
    with pytest.raises(CrewError, match=r"file\.md has front matter that cannot be read"):
        read(f"---\ndescription: Use when: asked\n{front}\n---\nBody\n")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"\"'[]{}:#|>&*-\n\t ", "word", "---", "...", "name:"]), max_size=12).map("".join))
def test_no_description_takes_the_tools_with_it(read, description):
    with contextlib.suppress(CrewError):
        assert read(CLEAN.replace("Checks it.", description)).tools == ["Read", "Grep"]


def test_each_file_in_a_folder_loads_or_is_named(project, home):
    folder = project.root / ".claude/agents"
    files = {
        "a/Nested.MD": CLEAN,
        "b/twin.md": CLEAN.replace("checker", "Checker"),
        "README.md": "# Our agents\n",
        "c/README.md": "---\ntitle: Agents\n---\n",
        "open.md": "---\nname: open\n",
        "latin.md": "---\nname: é\n---\n".encode("latin-1"),
    }
    project.write({f"{folder}/{name}": text for name, text in files.items()})
    project.write({f"{home}/.claude/agents/mine.md": CLEAN, "shared/linked.md": "---\ndescription: d\n---\n"})
    for link, target in {"shared": "../../shared", "loop": ".", "dangling.md": "gone"}.items():
        (folder / link).symlink_to(target)
    roster = load_roles(project.root)
    assert {role.name: role.source for role in own_agents(roster.roles)} == {
        "checker": f"{folder}/a/Nested.MD",
        "linked": f"{folder}/shared/linked.md",
    }
    said = "\n".join(roster.problems)
    assert len(roster.problems) == 6
    assert [name for name in [*files, "dangling.md"] if f"{folder}/{name}" not in said] == []
    assert "mine.md" in roster.shadowed[0]
