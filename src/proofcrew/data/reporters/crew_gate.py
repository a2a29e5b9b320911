"""Attaches a reporter to pytest or unittest when either is imported. Runs on the project's interpreter, of any age."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REPORTERS = {"_pytest.config": "crew_gate_pytest", "unittest.runner": "crew_gate_unittest"}


class Report:
    """What the gate ordered, and the file that one runner's results go to."""

    def __init__(self, runner: str) -> None:
        import json

        self.folder = os.environ["CREW_GATE"]
        with open(os.path.join(self.folder, "order.json"), "rb") as source:
            order = json.load(source)
        self.lenient: bool = order["lenient"]
        self.only: set[tuple[str, str]] = {(file, name) for file, name in order["only"]}
        self.path = os.path.join(self.folder, runner + "." + os.urandom(8).hex())
        self.cases: list[tuple[str, str, str, str, str]] = []
        self._dumps = json.dumps  # tests may replace it

    def start(self) -> None:
        open(self.path, "wb").close()

    def hide(self) -> None:
        """Runners that the tests themselves start are not the suite."""
        os.environ.pop("CREW_GATE", None)

    def wants(self, file: str, name: str) -> bool:
        return not self.only or (file, name) in self.only or (file, "") in self.only

    def add(self, file: str, name: str, status: str, variant: str = "", detail: str = "") -> None:
        self.cases.append((file, name, status, variant[:200], detail[-4000:]))

    def finish(self) -> None:
        with open(self.path, "wb") as report:
            report.write(self._dumps(self.cases, ensure_ascii=False).encode("utf-8", "replace"))
        open(self.path + ".done", "wb").close()
        os.environ["CREW_GATE"] = self.folder


def load(name: str) -> Any:
    """By its path, so that no file of the project can stand in for it; as `<name>`, so that coverage leaves it out."""
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = os.path.join(os.path.dirname(__file__), name + ".py")
    with open(module.__file__, "rb") as source:
        exec(compile(source.read(), "<" + name + ">", "exec"), module.__dict__)
    return module


class Watcher:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _REPORTERS:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_attach(module: Any) -> None:
            execute(module)
            load(_REPORTERS[name]).attach(module, Report)

        spec.loader.exec_module = execute_and_attach
        return spec


def install() -> None:
    sys.meta_path.insert(0, load("crew_gate").Watcher())
