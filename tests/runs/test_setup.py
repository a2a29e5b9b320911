"""What set-up leaves in a pooled worktree must never decide a verdict, or swallow work."""

from tests.support.fake import WRITE


def test_what_was_built_from_one_tree_is_not_used_for_the_next(bench):
    bench.project.commit({".gitignore": "built\n", "build.sh": "touch built\n"})
    bench.configure("test -f built", 'setup = "sh build.sh"\nattempts = 1')
    bench.quick()
    bench.fake.script(executor="echo > build.sh")
    assert bench.quick(exits=1)["status"] == "failed"


def test_an_installer_runs_again_only_for_new_manifests_unless_it_builds(bench, tmp_path, monkeypatch):
    (tmp_path / "npm").write_text(
        f"#!/bin/sh\nmkdir -p node_modules/x; touch node_modules/x/y; echo >> {tmp_path}/ran; sh prepare"
    )
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    bench.project.commit({".gitignore": "dist\n", "prepare": "", "source": "good"})
    bench.configure("! grep bad dist/source", 'setup = "npm ci"\nattempts = 1\nparallel_checks = false')
    bench.quick()
    installs = (tmp_path / "ran").read_text()
    bench.quick()
    assert (tmp_path / "ran").read_text() == installs
    bench.project.commit({"prepare": "mkdir -p dist; cp source dist", "package.json": "{}"})
    bench.quick()
    bench.fake.script(executor="echo bad > source")
    assert bench.quick(exits=1)["status"] == "failed"


def test_work_in_a_folder_that_set_up_made_is_kept(bench):
    bench.project.commit({".gitignore": "*.log\n"})
    bench.configure(top='setup = "mkdir -p a b && touch a/stamp b/x.log"')
    bench.fake.script(executor="touch a/1.sql b/2.sql")
    assert bench.files(bench.quick()) == [".gitignore", "README.md", "a/1.sql", "b/2.sql"]


def test_a_file_that_set_up_rewrote_is_not_the_agents_work(bench):
    bench.configure(top='setup = "echo relocked > README.md"')
    bench.fake.script(executor="true")
    assert "nothing was changed" in bench.quick(exits=1)["reason"]


def test_a_stage_may_have_any_name(bench):
    bench.project.commit({".crew/recipes/odd.toml": 'stages = [{name = ".write: code..", role = "executor"}]'})
    bench.fake.script(executor=WRITE)
    assert bench.recipe("odd")["status"] == "verified"


def test_uv_is_made_to_build_again_what_a_clean_checkout_has_lost(bench, tmp_path, monkeypatch):
    builds_if_stale = "[ .venv/built -nt pyproject.toml ] || { sleep 0.02; mkdir -p .venv; touch .venv/built fast.so; }"
    (tmp_path / "uv").write_text(f"#!/bin/sh\n{builds_if_stale}\n")
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    bench.project.commit({".gitignore": "*.so\n", "pyproject.toml": ""})
    bench.configure("test -f fast.so", 'setup = "uv sync"\nattempts = 1')
    assert [bench.quick()["status"] for _ in range(2)] == ["verified", "verified"]


def test_two_installs_by_yarn_never_overlap(bench, tmp_path):
    busy = tmp_path / "busy"
    bench.configure(top=f'setup = "mkdir {busy} && sleep 0.1 && rmdir {busy} # yarn"\nattempts = 1')
    assert bench.quick(*bench.plan("a", "b"))["status"] == "verified"


def test_a_base_on_which_nothing_runs_names_the_remedy(bench):
    bench.configure("./ignored-script", "attempts = 1")
    assert ".worktreeinclude" in bench.quick(exits=1)["remarks"][0]["text"]


def test_an_environment_that_holds_a_copy_of_the_code_is_not_kept(bench, tmp_path, monkeypatch):
    record = ".venv/lib/python/site-packages/core-1.dist-info"
    copies = f"""mkdir -p {record}; echo '{{"dir_info": {{}}}}' > {record}/direct_url.json; cp core .venv"""
    (tmp_path / "poetry").write_text(f"#!/bin/sh\n[ -e .venv ] || {{ {copies}; }}\n")
    (tmp_path / "poetry").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    bench.project.commit({"core": "good"})
    bench.configure("grep good .venv/core", 'setup = "poetry install"\nattempts = 1')
    bench.quick()
    bench.fake.script(executor="echo bad > core")
    assert bench.quick(exits=1)["status"] == "failed"
