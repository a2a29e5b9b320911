"""The manual's examples are real: its commands run, its files load and its links lead somewhere."""

import itertools
import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest

from proofcrew.cli.main import crew
from proofcrew.config.plans import parse_plan
from proofcrew.config.recipes import read_recipe
from proofcrew.config.roles import load_roles
from proofcrew.config.settings import parse_layer
from tests.support.fake import plan_file, processes_under, until

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]
# These serve until they are stopped, or need a forge, Temporal or a package index. Each has tests of its own.
ELSEWHERE = re.compile(r"ui\b|setup-lsp(?! --dry-run)|.*--(issue|engine)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in re.findall(r"(?m)^(?:exec )?crew (.*)", block))
    return [re.split(r" [|>&]", line)[0] for line in lines]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_examples_and_links(page, tmp_path):
    for line in commands(page):
        command, words = crew, shlex.split(line, comments=True)
        while isinstance(command, click.Group) and (member := command.get_command(click.Context(command), words[0])):
            command, words = member, words[1:] or ["--help"]
        known = {
            "--help",
            *(flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)),
        }
        assert isinstance(command, click.Group) or {w for w in words if w.startswith("--")} <= known, line
    for block in blocks(page, "toml"):
        if "stages" in (table := tomllib.loads(block)):
            (tmp_path / "recipe.toml").write_text(block)
            assert read_recipe(tmp_path / "recipe.toml", load_roles(None).roles).stages
        elif "project" not in table:
            assert parse_layer(block, page.name)
    for block in blocks(page, "yaml"):
        assert "tasks:" not in block or parse_plan(block, page.name).tasks
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


@pytest.mark.contract
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run_in_the_order_given(page, bench, tmp_path):
    project = bench.project
    project.git("clone", "-q", "--bare", ".", str(tmp_path / "remote.git"))
    project.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    project.git("fetch", "-q", "origin")
    plan_file(project.root, "store")
    run = bench.quick()["run"]
    for line in itertools.filterfalse(ELSEWHERE.match, commands(page)):
        done = project.crew(*shlex.split(line.replace("RUN", run), comments=True))
        assert done.returncode == 0, f"crew {line}\n{done.stdout}{done.stderr}"
    project.crew("loop", "cancel")
    until(lambda: not processes_under(bench.home))
