"""The commits that a run delivers: their style, the user's hooks and signing."""

import shutil
import subprocess

import pytest

from tests.support.fake import WRITE, reply, write


def hook(project, path, script):
    project.write({path: f"#!/bin/sh\n{script}\n"})
    (project.root / path).chmod(0o755)


def message(bench, result):
    return bench.project.git("log", "-1", "--format=%B", result["commit"])


def test_a_conventional_history_gets_conventional_commits_one_for_each_task(bench):
    bench.project.commit({}, "feat(api): begin")
    result = bench.quick(*bench.plan("a", {"id": "b", "goal": "Fix b", "needs": ["a"]}))
    assert bench.project.git("log", "--format=%s", f"main..{result['branch']}") == "fix: fix b\nfeat: add a"


def test_hooks_shape_the_commit_before_it_is_gated_and_leave_the_checkout_alone(bench):
    formatter = 'cd "$(dirname "$0")/../.."; touch litter; grep -q TASK task.txt || { echo TASK > task.txt; exit 1; }'
    hook(bench.project, ".git/hooks/pre-commit", formatter)
    hook(bench.project, ".git/hooks/prepare-commit-msg", 'echo "On: $(git branch --show-current)" >> "$1"')
    hook(bench.project, ".git/hooks/post-commit", f"touch {bench.fake.folder}/post")
    result = bench.quick()
    assert (bench.read(result, "task.txt"), bench.files(result)) == ("TASK", ["README.md", "task.txt"])
    assert f"On: {result['branch']}" in message(bench, result)
    assert result["evidence"]["commit"] == result["commit"]
    assert (bench.project.git("status", "--porcelain"), bench.fake.saw("post")) == ("", False)


def test_a_refusal_goes_back_to_the_agent(bench):
    hook(bench.project, ".git/hooks/commit-msg", 'grep -q ^TICKET "$1" || { echo NAME-THE-TICKET; exit 1; }')
    bench.fake.script(task_2=reply(status="done", subject="TICKET-1 Do it"))
    result = bench.quick()
    assert "NAME-THE-TICKET" in bench.fake.calls()[1].prompt
    assert (message(bench, result).splitlines()[0], bench.read(result, "task.txt")) == ("TICKET-1 Do it", "task 1")


def test_an_agent_cannot_choose_what_the_hooks_run(bench):
    hook(bench.project, "hooks/pre-commit", "sh lint.sh")
    bench.project.commit({"lint.sh": "test ! -e task.txt"})
    bench.project.git("config", "core.hooksPath", "hooks")
    bench.configure(top="attempts = 1")
    own = f"#!/bin/sh\ntouch {bench.fake.folder}/ran\n"
    rewrites = [write(path, own) for path in ("hooks/pre-commit", "hooks/commit-msg", "lint.sh")]
    bench.fake.script(executor="; ".join([WRITE, *rewrites, "chmod +x hooks/*"]))
    assert "a commit hook refused" in bench.quick(exits=1)["reason"]
    assert (bench.fake.saw("ran"), bench.kept("task.txt")) == (False, {"task 1"})


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_the_pushed_commit_is_signed_by_the_user(bench, remote, home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    for key, value in {"gpg.format": "ssh", "user.signingkey": str(home / "key"), "commit.gpgsign": "true"}.items():
        bench.project.git("config", key, value)
    pushed = remote.git("cat-file", "commit", bench.quick("Do it", "--pr")["branch"])
    assert "BEGIN SSH SIGNATURE" in pushed and "author Test <test@example.invalid>" in pushed


def test_no_stage_gets_a_commit_past_the_hooks(bench):
    hook(bench.project, ".git/hooks/pre-commit", "! git diff --cached | grep -q BAD")
    bench.project.commit({".crew/recipes/ours.toml": 'stages = [{command = "echo bad | tr a-z A-Z > made.txt"}]'})
    assert "a commit hook refused" in bench.recipe("ours", exits=1)["reason"]
    proof = {"path": "proof.sh", "content": "exit 1 # BAD", "command": "sh proof.sh"}
    objection = reply(findings=[{"problem": "It is wrong", "reproduction": proof}])
    bench.fake.script(
        test_engineer=write("acceptance.txt", "BAD"),
        verifier=f"test -e proof.sh && {reply(findings=[])} || {objection}",
        review=write("proof.sh", "true"),
    )
    result = bench.recipe("infra")
    assert "BAD" not in bench.project.git("log", "-p", f"main..{result['branch']}", "--format=")
    assert "hooks refused" in bench.fake.calls("test-engineer")[1].prompt
    assert "hooks refused" in bench.fake.calls(task="review")[0].prompt
