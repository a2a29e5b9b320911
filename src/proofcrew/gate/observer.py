"""Preparing a checkout so that runners report, whatever command starts them, and collecting what they reported.

Python and node load a reporter through the environment; `go` and `cargo` meet a shim, as does a Python whose command
sets PYTHONPATH. One that is called by its path meets none, so there the assignment is made to keep the reporter.
"""

import glob
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from proofcrew.gate import runners
from proofcrew.gate.changes import Snapshot
from proofcrew.gate.compiled import Sources
from proofcrew.gate.outcomes import Case, Outcome, Trial, count
from proofcrew.git.workspace import Workspace
from proofcrew.model.text import printable
from proofcrew.process.keys import redactor

_DATA = Path(__file__).parent.parent / "data"
_SHIMMED = ("python", "python3", "pytest", "coverage", "uv", "poetry", "node", "go", "cargo")
_SETS_PATH = re.compile(r"\bPYTHONPATH(?:=| *:= *| += *)(?=[^\s;])")
_IN_VENV = re.compile(
    r"(?<![^\s;&|(])(?:\./)?(\.?venv/bin/(?:python[\d.]*|py\.?test|coverage|ruff|mypy|pyright))(?!\S)"
)
_BY_PATH = re.compile(r"/(python[\d.]*|py\.?test|coverage)\b")


class Observer:
    def __init__(self, workspace: Workspace, trial: Trial, scripts: list[str]) -> None:
        self._worktree, self._trial = workspace.worktree, trial
        self._reports = workspace.site.scratch / "reports"
        self._reports.mkdir()
        self._written: set[str] = set()
        self._planted = [path for path, runner in trial.nests if self._plant(path, runner)]
        for stale in self._junit_files():  # a committed report proves nothing
            stale.unlink()
            self._written.add(runners.relative(str(stale), self._worktree))
        self.command = self._keeping_reporter(self._with_environment(trial.command, workspace.site.env))
        for path in scripts:
            self._rewrite(path, self._keeping_reporter)
        self._order()
        self.site = replace(workspace.site, env=self._environment(workspace.site.env))

    def _plant(self, path: str, runner: str) -> bool:
        return self._rewrite(path, lambda source: runners.load(runner).plant(path, source, self._trial.canary))

    def _rewrite(self, path: str, edit: Callable[[str], str | None]) -> bool:
        file = self._worktree.path / path
        if not file.is_file() or file.resolve() != file or not file.is_relative_to(self._worktree.path):
            return False
        source = file.read_bytes().decode(errors="surrogateescape")
        if (edited := edit(source) or source) != source:
            file.write_bytes(edited.encode(errors="surrogateescape"))
            self._written.add(path)
        return edited != source

    def _with_environment(self, command: str, env: dict[str, str]) -> str:
        """A clean checkout has no `.venv` unless set-up makes one, so the user's stands in, as it does on PATH."""

        def located(program: re.Match[str]) -> str:
            theirs = Path(env["CREW_CHECKOUT"], program[1])
            stands_in = theirs.exists() and not (self._worktree.path / program[1]).exists()
            return shlex.quote(str(theirs)) if stands_in else program[0]

        return command if re.search(r"\b(cd|pip|uv|venv)\s", command) else _IN_VENV.sub(located, command)

    def _keeping_reporter(self, script: str) -> str:
        data = self._reports.with_name("data")  # a name that needs no quoting, in a shell, a Makefile or JSON
        if not (_SETS_PATH.search(script) and _BY_PATH.search(script) and re.fullmatch(r"[\w/.-]+", str(data))):
            return script
        if not data.is_symlink():
            data.symlink_to(_DATA)
        return _SETS_PATH.sub(rf"\g<0>{data}/redirect:", script)

    def _modified(self) -> set[str]:
        """By their timestamps, so that a file that was rewritten and put back counts. So does set-up's doing."""
        return set(self._worktree.git("diff-files", "--name-only", "-z", "--ignore-submodules").split("\0")[:-1])

    def _junit_files(self) -> list[Path]:
        top, pattern = self._worktree.path, self._trial.junit
        found = [top / name for name in glob.glob(pattern, root_dir=top, recursive=True)] if pattern else []
        return sorted(path for path in found if path.is_file() and path.resolve().is_relative_to(top))

    def _order(self) -> None:
        parts = (test.partition("::") for test in self._trial.only)
        only = [(str(self._worktree.path / file), name) for file, _, name in parts]
        (self._reports / "order.json").write_bytes(msgspec.json.encode({"lenient": self._trial.lenient, "only": only}))

    def _environment(self, env: dict[str, str]) -> dict[str, str]:
        path, shims = env.get("PATH", os.defpath), self._reports.with_name("shims")
        script = self._reports.with_name("shim")
        shutil.copyfile(_DATA / "reporters/shim.sh", script)
        script.chmod(0o755)
        present = [name for name in _SHIMMED if shutil.which(name, path=path)] if os.access(script, os.X_OK) else []
        for name in present:
            (shims / name).mkdir(parents=True)
            (shims / name / name).symlink_to(script)
        return {name: value for name, value in env.items() if name != "PYTEST_XDIST_WORKER"} | {
            "PATH": os.pathsep.join([*(str(shims / name) for name in present), path]),
            "NODE_OPTIONS": f'--require "{_DATA}/reporters/node.cjs" {env.get("NODE_OPTIONS", "")}'.strip(),
            "CREW_GATE": str(self._reports),
            "CREW_GATE_DATA": str(_DATA),
            "CREW_GATE_PYTHON": sys.executable,
        }

    def complete(self, outcome: Outcome, files: Snapshot) -> Outcome:
        """`outcome`, with everything that the runners reported."""
        reports = [(path.stem, path) for path in sorted(self._reports.iterdir()) if path.stem in runners.NAMES]
        unfinished = {name for name, path in reports if not os.path.exists(f"{path}.done")}
        reports = [(name, path) for name, path in reports if os.path.exists(f"{path}.done")]
        if self._trial.junit and not reports:
            reports = [("junit", path) for path in self._junit_files()]
            unfinished |= set[str]() if reports else {"junit"}

        def cases() -> Iterator[tuple[str, Case]]:
            source_of = Sources(files).of
            for name, path in reports:
                try:
                    for case in runners.load(name).read(path, self._worktree):
                        source = source_of(case.file)
                        yield name, case if source == case.file else replace(case, file=source)
                except ValueError:  # a report that cannot be read is no report
                    unfinished.add(name)

        tests, redact = count(cases()), redactor(self.site.env)
        for tally in tests.values():
            if tally.detail:
                tally.detail = printable(redact(tally.detail.encode()).decode()).replace(f"{self._worktree.path}/", "")
        return replace(
            outcome,
            tests=tests,
            runners=sorted({name for name, _ in reports} | unfinished),
            unfinished=sorted(unfinished),
            rewritten=sorted(self._modified() - self._written),
            planted=self._planted,
        )
