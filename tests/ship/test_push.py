"""Publishing with git alone."""

import json
import shutil

import pytest


def test_a_default_run_pushes_nothing_and_pr_pushes_exactly_its_commit(bench, remote):
    before = remote.git("for-each-ref")
    result = bench.quick()
    assert (result["pr"], remote.git("for-each-ref")) == (None, before)
    done = bench.project.crew("pr")
    assert (done.returncode, "merged into main" in done.stdout) == (0, True)
    assert remote.git("rev-parse", result["branch"]) == result["commit"]
    assert "CREW-PR-000001" in remote.git("log", "-1", "--format=%(trailers:key=Crew-Tracking)", result["commit"])


@pytest.mark.skipif(shutil.which("gh", path="/usr/bin:/bin"), reason="gh is on the tests' PATH")
def test_the_setting_publishes_and_without_gh_gives_the_link(bench, remote):
    bench.project.git("remote", "set-url", "origin", "git@github.com:acme/widget.git")
    bench.project.git("config", f"url.{remote.root}.insteadOf", "git@github.com:acme/widget.git")
    bench.configure(tables="[pr]\npublish = true\n")
    result = bench.quick()
    assert result["pr"]["url"] == f"https://github.com/acme/widget/compare/main...{result['branch']}?expand=1"
    assert bench.quick("Again", "--no-pr")["pr"] is None


def test_a_target_that_moved_is_checked_again(bench, remote, colleague):
    bench.configure("! (test -e task.txt && test -e clash.txt)")
    result, tracked = bench.quick(), bench.project.git("rev-parse", "origin/main")
    for files, problem in (({"clash.txt": "x"}, "merged with it"), ({"clash.txt": None, "task.txt": "y"}, "conflicts")):
        colleague.commit(files)
        colleague.git("push", "-q")
        assert problem in bench.project.json("pr", exits=1)["pr"]["problem"]
        assert remote.git("branch", "--list", "crew/*") == ""
    colleague.commit({"task.txt": None, "harmless.txt": "z"})
    colleague.git("push", "-q")
    assert "passes on the merge" in bench.project.json("pr")["pr"]["notes"][0]
    assert remote.git("rev-parse", result["branch"]) == result["commit"]
    assert bench.project.git("rev-parse", "origin/main") == tracked


def test_someone_elses_work_is_never_overwritten_nor_an_unverified_commit_pushed(bench, remote, colleague):
    result = bench.quick()
    theirs = colleague.commit({"theirs.txt": "x"})
    colleague.git("push", "-q", "origin", f"HEAD:refs/heads/{result['branch']}")
    assert "someone else's work" in bench.project.json("pr", exits=1)["pr"]["problem"]
    bench.project.git("branch", "-f", result["branch"], "main")
    assert "has changed since it was verified" in bench.project.crew("pr").stderr
    assert remote.git("rev-parse", result["branch"]) == theirs


@pytest.mark.parametrize(("recipe", "said"), [("quick", "needs a remote"), ("research", "nothing to publish")])
def test_a_pull_request_that_cannot_be_is_refused_before_spending(bench, recipe, said):
    done = bench.project.crew("run", "Do it", "--recipe", recipe, "--pr")
    assert (done.returncode, said in done.stderr, bench.fake.calls()) == (2, True, [])


def test_tracking_codes_are_unique_across_worktrees(project, tmp_path):
    project.git("worktree", "add", "-q", str(tmp_path / "second"))
    places = [project, type(project)(tmp_path / "second")] * 3
    asked = [place.start("tracking", "next", "plan", "--json") for place in places]
    codes = sorted(json.loads(process.communicate()[0])["code"] for process in asked)
    assert codes == [f"CREW-PLAN-00000{number}" for number in range(1, 7)]


def test_feedback_needs_an_address_and_keeps_keys_out(bench):
    bench.project.commit({".crew/config.toml": 'feedback_url = "https://example.invalid/not/ours"'})
    assert "set `feedback_url`" in bench.project.crew("feedback", "x").stderr
    env = {"CREW_FEEDBACK_URL": "https://example.invalid/acme/crew", "MY_TOKEN": "very-secret-value"}
    shown = bench.project.json("feedback", "a & b very-secret-value", env=env)
    assert shown["url"].startswith("https://example.invalid/acme/crew/issues/new?title=a+%26+b+%5BMY_TOKEN%5D&body=")
