"""The journal of one run."""

import sqlite3
import time
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from proofcrew.model.agents import Call, Reply, Usage
from proofcrew.model.plans import Task
from proofcrew.model.roles import Role
from proofcrew.model.runs import Answer, Outcome, Question, Spec
from proofcrew.model.steps import Announce, Level
from proofcrew.model.text import clip
from proofcrew.store.database import rows
from proofcrew.store.rows import CallRow, Event, RunRow, TaskRow

Planned = TypeVar("Planned", Question, Outcome)


def dumps(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Record:
    def __init__(self, database: sqlite3.Connection, run: str, folder: Path) -> None:
        self.database, self.id, self.folder = database, run, folder

    @property
    def lock(self) -> Path:
        """Held by the run's one driver."""
        return self.folder / "driver.lock"

    @property
    def plan_file(self) -> Path:
        """Where the user can edit the run's plan."""
        return self.folder / "plan.md"

    def transcript(self, key: str) -> Path:
        """The prompt and the reply of one agent call."""
        return self.folder / "calls" / f"{key.replace('/', '-')}.md"

    def _relocated(self, stored: Planned) -> Planned:
        """The repository may have been moved or copied since the plan was saved."""
        return replace(stored, plan_file=str(self.plan_file)) if stored.plan_file else stored

    def _do(self, statement: str, **values: Any) -> sqlite3.Cursor:
        return self.database.execute(statement, {"run": self.id, "now": time.time(), **values})

    def row(self) -> RunRow:
        return rows(self._do("SELECT * FROM runs WHERE id = :run"), RunRow)[0]

    def spec(self) -> Spec:
        query = "SELECT spec, rosters.roles FROM specs JOIN rosters ON digest = specs.roles WHERE run = :run"
        spec, roles = self._do(query).fetchone()
        return replace(msgspec.json.decode(spec, type=Spec), roles=msgspec.json.decode(roles, type=dict[str, Role]))

    def outcome(self) -> Outcome | None:
        stored = self._do("SELECT outcome FROM runs WHERE id = :run").fetchone()[0]
        return stored and self._relocated(msgspec.json.decode(stored, type=Outcome))

    def reopen(self) -> None:
        """Marks the run as running; if it had failed, in a new round."""
        self._do("""
            UPDATE runs SET round = round + (status = 'failed'), status = 'running', outcome = NULL, updated = :now
            WHERE id = :run
        """)

    def take_up(self, round_number: int, stage: str) -> None:
        """For a run that another journal has brought this far."""
        self._do("UPDATE runs SET round = :round, stage = :stage WHERE id = :run", round=round_number, stage=stage)

    def close(self, outcome: Outcome) -> None:
        statement = "UPDATE runs SET status = :status, outcome = :outcome, updated = :now WHERE id = :run"
        self._do(statement, status=outcome.status, outcome=dumps(outcome))

    def request_cancel(self) -> None:
        self._do("UPDATE runs SET cancel = 1 WHERE id = :run")

    def result(self, key: str) -> str | None:
        found = self._do("SELECT result FROM steps WHERE run = :run AND key = :key", key=key).fetchone()
        return found and found[0]

    def has_step(self, kind: str) -> bool:
        return bool(self._do("SELECT 1 FROM steps WHERE run = :run AND kind = :kind", kind=kind).fetchone())

    def add_step(self, key: str, kind: str, started: float, result: object) -> None:
        statement = "INSERT INTO steps VALUES (:run, :key, :kind, :started, :now, :result)"
        self._do(statement, key=key, kind=kind, started=started, result=dumps(result))

    def start_call(self, key: str, call: Call, deadline: float) -> None:
        statement = """
            INSERT OR REPLACE INTO calls (run, key, task, role, attempt, backend, model, started, deadline)
            VALUES (:run, :key, :task, :role, :attempt, :backend, :model, :now, :deadline)
        """
        route = msgspec.structs.asdict(call.route)
        self._do(
            statement, key=key, task=call.task, role=call.role.name, attempt=call.attempt, deadline=deadline, **route
        )

    def show_activity(self, key: str, text: str) -> None:
        self._do("UPDATE calls SET activity = :text WHERE run = :run AND key = :key", key=key, text=text)

    def end_call(self, key: str, reply: Reply) -> None:
        statement = """
            UPDATE calls SET ended = :now, fault = :fault, input_tokens = :input_tokens, cached_tokens = :cached_tokens,
            output_tokens = :output_tokens, cost_usd = :cost_usd WHERE run = :run AND key = :key
        """
        self._do(statement, key=key, fault=reply.fault and reply.fault.kind, **msgspec.structs.asdict(reply.usage))

    def calls(self) -> list[CallRow]:
        return rows(self._do("SELECT * FROM calls WHERE run = :run ORDER BY started"), CallRow)

    def usage(self) -> Usage:
        query = "SELECT total(input_tokens), total(cached_tokens), total(output_tokens), sum(cost_usd) FROM calls"
        *tokens, cost = self._do(f"{query} WHERE run = :run").fetchone()
        return Usage(int(tokens[0]), int(tokens[1]), int(tokens[2]), cost and round(cost, 6))

    def enlist(self, tasks: list[Task]) -> None:
        self.database.executemany(
            "INSERT OR REPLACE INTO tasks (run, id, goal, role, needs) VALUES (?, ?, ?, ?, ?)",
            [(self.id, task.id, task.goal, task.role, " ".join(task.needs)) for task in tasks],
        )

    def tasks(self) -> list[TaskRow]:
        found = self._do("SELECT * FROM tasks WHERE run = :run ORDER BY rowid")
        return [msgspec.convert({**row, "needs": row["needs"].split()}, TaskRow) for row in found]

    def announce(self, news: Announce) -> None:
        if news.kind == "stage":
            self._do("UPDATE runs SET stage = :stage, updated = :now WHERE id = :run", stage=news.text)
        if news.status:
            statement = """
                UPDATE tasks SET status = :status, attempts = max(attempts, :attempts), detail = :text, updated = :now,
                started = coalesce(started, iif(:status = 'running', :now, NULL)) WHERE run = :run AND id = :task
            """
            self._do(statement, **msgspec.structs.asdict(news))
        self.log(news.level, news.kind, news.text, task=news.task, role=news.role)

    def log(self, level: Level, kind: str, text: str, *, task: str = "", role: str = "") -> None:
        statement = """
            INSERT INTO events (run, at, level, kind, stage, task, role, text)
            SELECT id, :now, :level, :kind, stage, :task, :role, :text FROM runs WHERE id = :run
        """
        self._do(statement, level=level, kind=kind, task=task, role=role, text=clip(text, 2000))

    def events(self, after: int = 0) -> list[Event]:
        query = "SELECT * FROM events WHERE run = :run AND number > :after ORDER BY number"
        return rows(self._do(query, after=after), Event)

    def last_event(self) -> int:
        return self._do("SELECT coalesce(max(number), 0) FROM events WHERE run = :run").fetchone()[0]

    def ask(self, key: str, question: Question) -> None:
        statement = "INSERT OR IGNORE INTO questions VALUES (:run, :key, :question, NULL)"
        if self._do(statement, key=key, question=dumps(question)).rowcount:
            self.log("warning", question.kind, question.text, task=question.task)

    def questions(self) -> dict[str, Question]:
        """Those that have no answer yet, by key."""
        found = self._do("SELECT key, question FROM questions WHERE run = :run AND answer IS NULL ORDER BY rowid")
        return {key: self._relocated(msgspec.json.decode(question, type=Question)) for key, question in found}

    def give_answer(self, key: str, answer: Answer) -> None:
        """The first answer stands. It may come before its question."""
        statement = """
            INSERT INTO questions VALUES (:run, :key, NULL, :answer)
            ON CONFLICT DO UPDATE SET answer = coalesce(answer, :answer)
        """
        self._do(statement, key=key, answer=dumps(answer))

    def answer(self, key: str) -> Answer | None:
        found = self._do("SELECT answer FROM questions WHERE run = :run AND key = :key", key=key).fetchone()
        return msgspec.json.decode(found[0], type=Answer) if found and found[0] else None
