"""Each mistake gets one line with the remedy, before anything is spent."""

import pytest

from tests.support.project import Project


def refusal(project, *args, **options):
    done = project.crew(*args, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def test_no_repository(tmp_path):
    assert "git init" in refusal(Project(tmp_path), "run", "Do it")


def test_no_commit(tmp_path):
    Project(tmp_path).git("init", "-q")
    assert "git commit" in refusal(Project(tmp_path), "run", "Do it")


def test_no_cli_installed(project, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to("/usr/bin/git")
    assert "npm install" in refusal(project, "run", "Do it", "--check", "true", env={"PATH": str(tmp_path / "bin")})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("jobs = ", "not valid TOML"),
        ("job = 2", "did you mean 'jobs'"),
        ("jobs = 0", "`jobs`"),
        ("[backends.x]\ncomand = []", "did you mean 'backends.x.command'"),
        ('backend = "cladue"', "did you mean 'claude'"),
        ('[roles.exector]\nmodel = "m"', "did you mean 'executor'"),
        ('[backends.fake]\ncommand = ["/no/such/program"]', "not installed"),
        ('exclude = ["fake"]', "exclude"),
    ],
)
def test_bad_settings(bench, settings, said):
    bench.project.write({".crew/config.toml": settings})
    assert said in refusal(bench.project, "run", "Do it")
    assert not (bench.project.root / ".git/crew").exists()


@pytest.mark.parametrize(
    ("tasks", "said"),
    [
        (["a:b", "b:a"], "cycle"),
        ([{"id": "a", "goal": "g", "need": []}], "did you mean 'tasks.needs'"),
        ([{"id": "a", "goal": "g", "role": "critic"}], "cannot write"),
        ([{"id": "a", "goal": "g" * 200_001}], "shorten it"),
    ],
)
def test_bad_plans(bench, tasks, said):
    assert said in refusal(bench.project, "run", *bench.plan(*tasks))
    assert bench.fake.calls() == []


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["run"], "nothing to do"),
        (["run", "x", "--recipe", "quik"], "did you mean 'quick'"),
        (["run", "x", "--recipe", "exec"], "needs a plan"),
        (["run", "x", "--skip", "verfy"], "did you mean 'verify'"),
        (["run", "--plan", "absent.md"], "cannot read"),
        (["run", "x", "--pr", "--skip", "PR"], "drop one of them"),
        (["run", "x", "--base", "main"], "--base is for"),
        (["run", "x", "--pick"], "leave out --pick"),
        (["run", "--recipe", "review"], "no change to review"),
        (["show"], "no run here yet"),
        (["approve", "nope"], "no run 'nope'"),
        (["roles", "nobody-at-all"], "unknown role"),
        (["recipes", "nothing-at-all"], "unknown recipe"),
        (["resmue"], "did you mean 'resume'"),
    ],
)
def test_bad_usage(bench, args, said):
    assert said in refusal(bench.project, *args)


def test_a_damaged_journal_is_reported_and_the_work_is_still_in_git(bench):
    branch = bench.quick()["branch"]
    (bench.project.root / ".git/crew/journal.db").write_bytes(b"not a database" * 1000)
    assert "refs/crew" in refusal(bench.project, "status")
    assert "move it away" in str(bench.project.json("doctor", exits=1))
    assert bench.project.git("show", f"{branch}:task.txt") == "task 1"


def test_what_an_agent_prints_cannot_drive_the_terminal(bench):
    bench.fake.script(executor=r"printf '\033]0;title\007\033[2Jhello\n'; touch x")
    done = bench.project.crew("run", "--recipe", "quick", "Do \x1b[31mit")
    shown = done.stdout + done.stderr + bench.log() + bench.project.crew("status").stdout
    assert "hello" in shown
    assert not {"\x1b", "\x07"} & set(shown)
