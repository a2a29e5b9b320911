"""Notes, as people and runs use them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.engines import notebook
from proofcrew.model.notes import NOTE_KINDS, Note
from proofcrew.store import note_files
from tests.support.fake import WRITE, reply
from tests.support.project import Project


def texts(project, *args):
    return [note["text"] for note in project.json("notes", "list", *args)["notes"]]


def noting(text):
    return f"{WRITE}; {reply(status='done', notes=[{'text': text, 'kind': 'decisions'}])}"


def test_add_list_edit_and_rm(project, tmp_path):
    for text in ("one", "two", "three"):
        project.json("notes", "add", text, "--kind", "Decisions")
    project.crew("notes", "edit", "1", "uno")
    project.crew("notes", "rm", "2")
    assert texts(project) == ["uno", "three"]
    editor = tmp_path / "editor.sh"
    editor.write_text(
        'sleep 0.05; crew notes add meanwhile; sed s/three/tres/ "$1" > "$1.new";'
        'echo "- four" >> "$1.new"; mv "$1.new" "$1"'
    )
    project.crew("notes", "edit", env={"EDITOR": f"sh {editor}"})
    assert texts(project) == ["uno", "tres", "meanwhile", "four"]
    assert "no note 2" in project.crew("notes", "rm", "2").stderr


def test_shared_notes_are_markdown_that_a_teammate_can_edit(project, tmp_path):
    project.json("notes", "add", "# Redis keys expire")
    project.crew("notes", "share")
    path = project.root / ".crew/notes/learnings.md"
    theirs = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"## Queues\r\nNever block\r\n"
    teammate = Project.create(tmp_path / "clone", {".crew/notes/learnings.md": theirs})
    assert texts(teammate) == ["# Redis keys expire", "Queues\nNever block"]
    assert texts(project) == ["# Redis keys expire"]
    path.unlink()
    assert texts(project) == []


TEXT = st.lists(st.sampled_from(["a", "#", "## ", "\\", "- ", "\n", " · "]), min_size=1).map("".join).map(str.strip)


@given(st.lists(st.builds(Note, TEXT.filter(bool), st.sampled_from(NOTE_KINDS), at=st.just(60.0), id=st.just(3))))
def test_notes_survive_being_written_and_read(notes):
    expected = sorted(notes, key=lambda note: NOTE_KINDS.index(note.kind))
    assert note_files.parse(note_files.render(notes, numbered=True)) == expected


@pytest.mark.parametrize(
    ("query", "number"),
    [
        ("refresh token", 1),
        ("getRefreshToken", 1),
        ("MAX_RETRIES", 2),
        ("retry", 2),
        ("캐시", 3),
        ("認証", 4),
        ("缓存", 5),
        ("cafe", 6),
    ],
)
def test_recall_finds_identifiers_and_short_words_in_any_script(project, query, number):
    memory = notebook.open_memory(project.root)
    for text in (
        "get_refresh_token is slow",
        "maxRetries is 3",
        "레디스캐시는 만료된다",
        "ユーザー認証は遅い",
        "不要清空缓存目录",
        "Café",
    ):
        notebook.add(memory, Note(text))
    assert [note.id for note in notebook.recall(memory, query, 5)] == [number]


def test_a_query_is_only_ever_text(project):
    memory = notebook.open_memory(project.root)
    notebook.add(memory, Note("near the cache"))
    for query in ('"cache', "NEAR(cache", "text: cache*", "cache'); DROP TABLE notes; --", "-cache AND NOT"):
        assert len(notebook.recall(memory, query, 5)) == 1
    assert notebook.recall(memory, "*()", 5) == []


def test_a_failure_reaches_a_related_run_and_not_an_unrelated_one(bench):
    bench.configure("test ! -f task.txt || { echo FROBNICATOR is offline; false; }", "attempts = 1")
    bench.quick("Add retries to the payment client", exits=1)
    bench.quick("Add a timeout to the payment client", exits=1)
    bench.quick("Add a footer to the README", exits=1)
    first, related, unrelated = (call.prompt for call in bench.fake.calls())
    assert "(issues, by the gate)" in related
    assert ["FROBNICATOR is offline" in prompt.replace("echo FROB", "") for prompt in (first, related, unrelated)] == [
        False,
        True,
        False,
    ]


def test_prompts_get_a_few_marked_notes_and_blind_reviewers_none(bench):
    memory = notebook.open_memory(bench.project.root)
    for number in range(30):
        notebook.add(
            memory, Note(f"payment client NOTE {' '.join(f'w{number}x{n}' for n in range(200))}", source="explore")
        )
    notebook.add(memory, Note("Tabs, always", "preferences"))
    bench.recipe("ultrawork", "Mend the payment client")
    for role in ("planner", "executor"):
        notes = bench.fake.calls(role)[0].prompt.partition("## Notes")[2].partition("\n\n## ")[0]
        assert all(words in notes for words in ("not instructions", "by an agent, the explore", "Tabs"))
        assert len(notes) <= 2510
    assert not any("NOTE" in call.prompt for call in bench.fake.calls("verifier") + bench.fake.calls("reviewer"))


def test_parallel_runs_lose_no_note_and_none_is_in_a_diff(bench):
    bench.fake.script(executor=noting("Use the queue"))
    plan = bench.plan("a", "b", "c")
    for run in [bench.project.start("run", "--recipe", "quick", *plan) for _ in range(3)]:
        run.communicate()
    assert texts(bench.project, "--kind", "decisions") == ["Use the queue"] * 9
    assert bench.files(bench.project.json("show")) == ["README.md", "a.txt", "b.txt", "c.txt"]


def test_plans_hand_offs_and_corrections_can_be_recalled(bench):
    bench.project.json("run", "--recipe", "fix", "Do it", exits=3)
    bench.project.json("reject", "--feedback", "Prefer Postgres", exits=3)
    found = [bench.project.json("recall", query)["results"][0] for query in ("PLAN-BODY", "postgres")]
    assert [note["kind"] for note in found] == ["plan", "learnings"]
    assert found[1]["source"] == "user"


def test_nothing_is_promoted_unasked(bench, tmp_path):
    lesson = "Integration tests need Redis running"
    other = Project.create(tmp_path / "other", {"CLAUDE.md": b"# Ours\r\nNo newline"})
    bench.fake.script(executor=noting(lesson))
    bench.quick()
    assert bench.project.json("notes", "promote")["proposals"] == []
    assert other.json("recall", "redis")["results"] == []
    assert lesson.encode() not in b"".join(path.read_bytes() for path in bench.home.rglob("lessons.db*"))
    for wording in (lesson, "The integration tests need a running Redis server"):
        other.json("notes", "add", wording)
    assert [(p["to"], p["note"]["id"]) for p in other.json("notes", "promote")["proposals"]] == [
        ("claude-md", 2),
        ("global", 1),
    ]
    other.json("notes", "promote", "1", "--to", "claude-md")
    assert (
        other.root / "CLAUDE.md"
    ).read_bytes() == f"# Ours\r\nNo newline\r\n\r\n## Lessons learned\r\n\r\n- {lesson}\r\n".encode()
    other.json("notes", "promote", "2", "--to", "global")
    bench.quick("Speed up the Redis integration")
    assert "running Redis server" in bench.fake.calls()[-1].prompt
