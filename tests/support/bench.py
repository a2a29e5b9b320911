"""A project, a scripted agent and the settings that join them."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.support.fake import Fake, plan_file
from tests.support.project import Project


@dataclass
class Bench:
    project: Project
    fake: Fake
    home: Path

    def configure(self, check="true", top="", tables=""):
        """In the user's own settings, so that the checkout stays clean."""
        checks = f"[checks]\ntest = {json.dumps(check)}\n" if check else ""
        path = self.home / ".config/crew/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'backend = "fake"\n{top}\n{checks}{self.fake.settings()}{tables}')

    def plan(self, *tasks, **fields):
        return ["--plan", plan_file(self.home, *tasks, **fields)]

    def quick(self, *args, exits=0):
        return self.project.json("run", "--recipe", "quick", *(args or ["Do it"]), exits=exits)

    def recipe(self, name, *args, exits=0):
        return self.project.json("run", "--recipe", name, "--yes", *(args or ["Do it"]), exits=exits)

    def files(self, result):
        return self.project.git("ls-tree", "-r", "--name-only", result["commit"]).splitlines()

    def read(self, result, path):
        return self.project.git("show", f"{result['commit']}:{path}")

    def kept(self, path):
        """Every version of a file that some ref under refs/crew holds."""
        refs = self.project.git("for-each-ref", "--format=%(refname)", "refs/crew").split()
        return {text.decode().strip() for ref in refs if (text := self.project.repo.read(ref, path)) is not None}

    def log(self):
        return self.project.crew("logs").stdout


def statuses(result):
    return {task["id"]: task["status"] for task in result["tasks"]}
