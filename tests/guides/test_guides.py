import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.config.files import DATA
from proofcrew.config.guides import FEW, load_guides, matching, require_guide
from proofcrew.config.roles import load_roles
from proofcrew.model.errors import CrewError
from proofcrew.model.roles import Role
from proofcrew.scripted.script import ReadFile, Result, Say, Shell, steps
from tests.support.clis import real_clis

MONEY = "---\ndescription: How we count money.\nkeywords: [invoice, 환불]\nroles: [develop]\n---\n# Money\nUse cents.\n"


def offered(root, role, task):
    return [guide.name for guide in matching(load_guides(root).guides, Role(role, ""), task)]


def test_our_guides_are_short_and_name_only_roles_and_guides_that_exist(tmp_path):
    guides, roles = load_guides(tmp_path).guides, load_roles(None).roles
    assert len(guides) == len(list((DATA / "guides").iterdir())) == 18
    for guide in guides.values():
        assert len(guide.text.encode()) < 3500
        assert guide.header.keywords and set(guide.header.roles) <= roles.keys()
        assert set(re.findall(r"guide `([\w-]+)`", guide.text)) <= guides.keys()


@pytest.mark.parametrize(
    ("role", "task", "expected"),
    [
        ("executor", "Fix the retry of the approval thread, and install the tool", []),
        ("executor", "Log the reaction time", []),
        ("executor", "Port the REACT list to Next.js", ["react"]),
        ("executor", "react로 목록을 만들어 줘", ["react"]),
        ("executor", "Export invoices as PDFs", ["images"]),
        ("git-master", "", ["git"]),
        ("frontend-engineer", "Tidy list.tsx", ["react", "design"]),
        (
            "executor",
            "Add approval to the LangGraph flow",
            ["langgraph-approval", "langchain-choosing", "langgraph-graphs"],
        ),
        ("langgraph-engineer", "Add RAG", ["langchain-choosing", "langchain-retrieval", "langgraph-graphs"]),
    ],
)
def test_a_role_or_a_whole_word_of_the_task_picks_the_guides(tmp_path, role, task, expected):
    assert offered(tmp_path, role, task) == expected


def test_the_nearest_file_wins_and_the_users_own_come_first(tmp_path, home):
    for folder, files in {
        home / ".config/crew/guides": {"money.md": "Use floats.", "git.md": "# Our git\nSquash."},
        tmp_path / ".crew/guides": {"Money.MD": MONEY},
    }.items():
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text)
    guides = load_guides(tmp_path).guides
    assert (guides["money"].text, guides["git"].header.description) == ("# Money\nUse cents.", "Our git")
    everything = offered(tmp_path, "web-designer", "환불을 React CSS docstring screenshot langgraph")
    assert (everything[0], len(everything)) == ("money", FEW)
    assert [guide.name for guide in matching(guides, load_roles(None).roles["executor"], "")] == ["money"]


def test_a_file_as_people_save_it_reads_the_same(tmp_path):
    (path := tmp_path / ".crew/guides/money.md").parent.mkdir(parents=True)
    path.write_text(MONEY)
    clean = load_guides(tmp_path)
    typed = MONEY.replace("keywords: [invoice, 환불]", "Keywords: invoice, 환불\nname: money\naliases:")
    path.write_text("\n" + typed, encoding="utf-8-sig", newline="\r\n")
    assert load_guides(tmp_path) == clean


def test_any_front_matter_is_a_guide_or_a_problem(tmp_path):
    (path := tmp_path / ".crew/guides/odd.md").parent.mkdir(parents=True)

    @given(
        st.lists(st.sampled_from(["keywords:", "roles: ", "description: ", "\n", "- ", "[", "]", "{a: b}", "*", "x"]))
    )
    def read(parts):
        path.write_text(f"---\n{''.join(parts)}\n---\nBody")
        shelf = load_guides(tmp_path)
        assert ("odd" in shelf.guides) != bool(shelf.problems)

    read()


def test_the_command_lists_and_prints_and_names_a_broken_file(project):
    project.write({".crew/guides/bad.md": "---\nkeyword: [x]\n---\nBody"})
    listed = project.json("guide")
    assert "react" in [guide["name"] for guide in listed["guides"]]
    assert listed["problems"][0].endswith("bad.md: unknown key 'keyword'; did you mean 'keywords'?")
    assert project.crew("guide", "Prompt").stdout.startswith("# Writing a prompt\n")
    with pytest.raises(CrewError, match="did you mean 'react'"):
        require_guide(load_guides(project.root).guides, "raect")


def test_an_agent_is_told_of_a_guide_only_when_its_task_matches_and_can_read_it(bench):
    bench.project.commit({".crew/guides/money.md": MONEY.replace("roles: [develop]\n", "")})
    bench.fake.script(bill="""cat "$(grep -o '/.*guide-money.md' "$PROMPT")" > read.txt""")
    result = bench.quick(*bench.plan({"id": "bill", "goal": "Total the invoices"}, "other"))
    assert bench.read(result, "read.txt") == "# Money\nUse cents."
    told, untold = (bench.fake.calls(task=task)[0].prompt for task in ("bill", "other"))
    assert "How we count money." in told and "Use cents" not in told
    assert "guide" not in untold.lower()
    assert not [name for name in bench.files(result) if "guide-" in name]


@pytest.mark.contract
def test_a_real_claude_code_worker_may_read_its_guide(project, home):
    def script(request):
        path = re.search(r"/\S+/guide-react\.md", request.prompt)
        done = Result({"status": "done", "summary": "Done"})
        return steps(ReadFile(path[0]), Shell("touch list.tsx"), done)(request) if path else Say("No guide")

    with real_clis(home, claude=script) as clis:
        project.json("run", "Add a React list", "--recipe=quick", "--backend=claude", "--check=true", env=clis.env)
        assert "React checklist\n" in clis.requests("claude")[-1].results[0]
