"""Stores what this release writes, for every later one to open. Run it once for each release."""

import json
import os
import shutil
import sqlite3
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.fake import USUAL, reply
from tests.support.project import Project

ROOT = "{root}"  # stands for the repository's place
AGENT = f"""case "$CREW_ROLE $CREW_TASK $CREW_ATTEMPT" in
    planner*) {reply(USUAL["Draft"])} ;;
    critic*) {reply(USUAL["PlanReview"])} ;;
    *"weak 1") echo 'exit 0' > check.sh; echo weak > weak.txt ;;
    *"asks 1") {reply(status="blocked", summary="Which port?")} ;;
    executor*) echo "$CREW_TASK" > "$CREW_TASK.txt" ;;
    scout*) {reply(status="done", summary="Quiet.")} ;;
    *) {reply(findings=[], text="Add one", criteria=["One exists"], status="done", summary="Nothing to add.")} ;;
esac"""
SETTINGS = f'[checks]\ntest = "sh check.sh"\n[backends.script]\ncommand = {json.dumps(["sh", "-c", AGENT])}\n'


def use(project):
    """Gives each run's id, by the state that it is left in."""

    def quick(*tasks, exits=0):
        plan = json.dumps({"tasks": [{"id": task, "goal": f"Add {task}"} for task in tasks]})
        (file := project.root.parent / "plan.md").write_text(f"---\n{plan}\n---\n")
        return project.json("run", "--recipe", "quick", "--plan", str(file), "--attempts", "2", exits=exits)["run"]

    project.json("notes", "add", "Redis の接続は pool_size で決まる")
    project.json("idea", "add", "Cache the index")
    project.json("idea", "move", "1", "validate")
    project.json("loop", "1m", "Read the log", "--max-iterations", "1")
    return {
        "verified": quick("a", "b"),
        "finding": quick("weak", exits=3),
        "blocked": quick("c", "asks", exits=3),
        "checkpoint": project.json("run", "--recipe", "fix", "Add one", exits=3)["run"],
    }


def store(project, runs, folder):
    folder.mkdir()
    state = project.root / ".git/crew"
    database = sqlite3.connect(state / "journal.db")
    for table, column in (("steps", "result"), ("questions", "question"), ("events", "text"), ("runs", "outcome")):
        database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (str(project.root), ROOT))
    database.commit()
    database.execute("VACUUM INTO ?", (str(folder / "journal.db"),))
    database.close()
    shutil.copy(state / "runs" / runs["checkpoint"] / "plan.md", folder)
    project.git("bundle", "create", str(folder / "repository.bundle"), "--all")
    (folder / "runs.json").write_text(json.dumps(runs, indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.clear()
        os.environ.update(HOME=scratch, PATH=os.defpath)
        files = {".crew/config.toml": SETTINGS.encode(), "check.sh": "test ! -e broken\n"}
        made = Project.create(Path(scratch, "project").resolve(), files)
        store(made, use(made), Path(__file__).parent.resolve() / version("proofcrew"))
