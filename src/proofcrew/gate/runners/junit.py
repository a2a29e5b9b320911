"""Any runner that writes JUnit XML."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from proofcrew.gate.outcomes import Case, Status
from proofcrew.gate.runners import relative
from proofcrew.git.worktree import Worktree


def read(report: Path, worktree: Worktree) -> Iterator[Case]:
    try:
        for _, element in ElementTree.iterparse(report):
            if element.tag == "testcase":
                yield _case(element, worktree)
                element.clear()
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from error


def _case(element: ElementTree.Element, worktree: Worktree) -> Case:
    problems = [*element.findall("failure"), *element.findall("error")]
    status: Status = "failed" if problems else "passed" if element.find("skipped") is None else "skipped"
    group, file = element.get("classname", ""), element.get("file")
    name, _, variant = element.get("name", "").partition("[")
    detail = "\n".join(problem.text or problem.get("message", "") for problem in problems)
    if file:
        return Case(relative(file, worktree), f"{group}::{name}" if group else name, status, variant, detail)
    return Case(group or "junit", name or "(untitled)", status, variant, detail)


def plant(path: str, source: str, name: str) -> str | None:
    return None  # the language is unknown
