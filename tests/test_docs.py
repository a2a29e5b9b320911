"""The manual's examples are real: its commands parse, its files load and its links lead somewhere."""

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

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_examples_and_links(page, tmp_path):
    for line in (line for block in blocks(page, "sh") for line in re.findall(r"(?m)^(?:exec )?crew (.*)", block)):
        command, words = crew, shlex.split(re.split(r" [|>&]", line)[0], comments=True)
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
