"""The context pack: what an agent is told. Its size is bounded however long the run."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from proofcrew.flow.state import Run
from proofcrew.model.evidence import Baseline, Evidence
from proofcrew.model.findings import one_line
from proofcrew.model.plans import Plan
from proofcrew.model.text import clip

INLINE = 6_000  # characters of one section; all of a longer one goes to a file
TOTAL = 40_000  # characters of all sections but the request and the job
_LANGUAGES = {"ko": "Korean", "ja": "Japanese", "zh": "Chinese"}


class Pack(Struct, frozen=True):
    prompt: str
    files: dict[str, str]


def pack(run: Run, job: str, sections: Mapping[str, str]) -> Pack:
    """The user's request word for word, then `sections`, then the job. Where room is short, later sections get it."""
    files: dict[str, str] = {}
    parts: list[str] = []
    room = TOTAL
    for number, (title, text) in reversed(list(enumerate(sections.items(), 1))):
        if len(text) > (allowed := min(INLINE, room)):
            name = f"{number}-{''.join(c if c.isalnum() else '-' for c in title.lower()[:40])}.md"
            files[name] = text
            text = f"{clip(text, allowed) if allowed > 200 else ''}\n(All of it is in {name}.)"
        if text.strip():
            parts.append(f"## {title}\n\n{text.strip()}")
            room = max(room - len(text), 0)
    if run.spec.request:
        parts.append(f"## The user's request\n\n{run.spec.request}")
    if language := _LANGUAGES.get(run.spec.settings.language):
        job += f"\n\nWrite what the user will read in {language}. Code and commit subjects follow the project."
    return Pack("\n\n".join([*reversed(parts), f"## Your job\n\n{job.strip()}\n"]), files)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def describe_plan(plan: Plan) -> str:
    lines: list[str] = []
    for task in plan.tasks:
        lines.append(f"- {task.id} ({task.role}): {task.goal}")
        extras = {"needs": task.needs, "check": [task.check], "must_pass": task.must_pass, "may_touch": task.may_touch}
        extras["may_change_tests"] = task.may_change_tests
        lines += [f"  {name}: {', '.join(values)}" for name, values in extras.items() if any(values)]
    waivers = {"known_failures": plan.known_failures, "may_change_tests": plan.may_change_tests}
    lines += [f"{name}: {', '.join(v)}" for name, v in (waivers | {"may_touch": plan.may_touch}).items() if v]
    criteria = f"Acceptance criteria:\n{numbered(plan.criteria)}" if plan.criteria else ""
    return "\n\n".join(filter(None, ["\n".join(lines), criteria, plan.body]))


def describe_checks(checks: Mapping[str, str]) -> str:
    return bullets(f"`{command}`" for command in checks.values())


def describe_baseline(baseline: Baseline) -> str:
    return f"{bullets(baseline.failing[:50])}\n\n{baseline.detail}" if baseline.failing else ""


def describe_findings(evidence: Evidence) -> str:
    """What an agent can act on, failures first."""
    findings = [finding for finding in (*evidence.at("fail"), *evidence.at("ask")) if not finding.blameless]
    details = dict.fromkeys(finding.detail for finding in findings if finding.detail)
    return "\n\n".join([bullets(map(one_line, findings)), *details])
