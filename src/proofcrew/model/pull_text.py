"""The title and body of a pull request, laid out in the repository's template if it has one."""

import html
import re

from msgspec import Struct

from proofcrew.model.commit_style import CATEGORIES, type_for, type_of
from proofcrew.model.evidence import Evidence
from proofcrew.model.markdown import as_markdown, code
from proofcrew.model.runs import Remark, Spec
from proofcrew.model.text import clip, headline, printable

BEGIN, END = "<!-- crew: this part is replaced on each push -->", "<!-- crew: end -->"
MOST_COMMITS = 50
_HEADING = re.compile(r"^(#{1,6}[ \t].*|\*\*[^*\n]+\*\*:?[ \t]*)$", re.MULTILINE)
_ASKS_FOR = {  # words of a template's heading
    "Category": r"\b(type|kind|category)\b",
    "Issue": r"\b(issues?|tickets?)\b",
    "Testing": r"\b(test(s|ed|ing)?|verif\w+)\b",
    "Summary": r"\b(summary|description|what|overview|changes?|about)\b",
}
_BOXES = {"feat": "feat", "fix": r"bug|fix\b", "docs": "doc", "test": "test", "perf": "perf", "refactor": "refactor"}


class Commit(Struct, frozen=True):
    id: str
    subject: str
    body: str


def _escaped(prose: str) -> str:
    escaped = re.sub(r"[\\\[\]`~]", r"\\\g<0>", html.escape(prose, quote=False))
    return re.sub(r"(?i)(@|#|:(?=//)|\bGH-)", "\\1\u200b", escaped)


def inert(text: str) -> str:
    """An agent's words, which can then mention nobody, close no issue, load no image and hide nothing."""
    pieces = re.split(r"(?<!`)(`[\w ./(),=*'-]+`)(?!`)", printable(text))  # a name in code stays as it is
    return "".join(piece if position % 2 else _escaped(piece) for position, piece in enumerate(pieces))


def category(spec: Spec, commits: list[Commit]) -> str:
    types = [type_of(commit.subject, type_for(spec.recipe.name)) for commit in commits]
    return min(types, key=list(CATEGORIES).index, default="chore")


def title(spec: Spec, commits: list[Commit]) -> str:
    """The subject of the one commit that carries the change; for a plan of several, the request."""
    main = [one for one in commits if type_of(one.subject, type_for(spec.recipe.name)) == category(spec, commits)]
    if len(main) == 1:
        return headline(main[0].subject, 120)
    return f"{category(spec, commits)}: {spec.title}" if spec.settings.pr.commit_style == "conventional" else spec.title


def _summary(spec: Spec, commits: list[Commit]) -> str:
    told = [inert(clip(commit.body, 600)) for commit in commits[:20] if commit.body]
    return "\n\n".join([inert(spec.title), *told])


def _checklist(evidence: Evidence, merge: Evidence | None) -> list[str]:
    """A box is ticked only for what the engine saw."""
    passed = {step.name for step in evidence.steps if step.outcome == "passed"}
    boxes = {
        "The project's checks pass on this exact commit": bool(evidence.checks) and all(c.ok for c in evidence.checks),
        "Every test of the base still runs": "inventory" in passed,
        "The base's tests pass on the new code": "replay" in passed,
        "A new test fails without the change": bool(evidence.fail_first),
    }
    if merge and merge.checks:
        boxes[f"The gate passes on a merge with the target, which has moved to `{merge.base[:10]}`"] = True
    return [f"- [{'x' if ticked else ' '}] {text}" for text, ticked in boxes.items()]


def proof(spec: Spec, commits: list[Commit], evidence: Evidence, merge: Evidence | None, remarks: list[Remark]) -> str:
    """The part of the body that is ours to replace."""
    listed = [f"- {commit.id[:10]} {code(commit.subject)}" for commit in commits[:MOST_COMMITS]]
    listed += [f"- and {len(commits) - MOST_COMMITS} more"] if commits[MOST_COMMITS:] else []
    shown = as_markdown(evidence) if evidence.checks else ["**No check was run on this commit.**"]
    sections = {
        "Commits": listed,
        "Checklist": _checklist(evidence, merge),
        "Evidence": shown,
        "From review": [f"- {inert(headline(f'{remark.source}: {remark.text}', 400))}" for remark in remarks[:20]],
    }
    parts = [f"## {name}\n\n" + "\n".join(lines) for name, lines in sections.items() if lines]
    origin = f"Tracking code: `{spec.shipping.tracking}`. " if spec.shipping.tracking else ""
    return "\n\n".join([BEGIN, clip("\n\n".join(parts), 30_000), f"{origin}Run: `{spec.id}`.", END])


def _ticked(text: str, kind: str) -> str:
    box = rf"(?im)^([ \t]*[-*] )\[ \](?=[^(\n]*\b({_BOXES.get(kind, kind)}))"
    return re.sub(box, r"\1[x]", text, count=1)


def body(spec: Spec, commits: list[Commit], proved: str, template: str) -> str:
    """Of the template's own boxes only the category is ticked: the others are a person's promises."""
    kind = category(spec, commits)
    answers = {
        "Summary": _summary(spec, commits),
        "Category": CATEGORIES[kind],
        "Issue": f"Closes #{spec.shipping.issue}" if spec.shipping.issue else "",
        "Testing": "See the evidence below.",
    }
    opening, *pieces = _HEADING.split(clip(template, 15_000))
    filled = [opening.strip()]
    for heading, text in zip(pieces[::2], pieces[1::2], strict=True):
        asked = next((name for name, words in _ASKS_FOR.items() if re.search(words, heading, re.IGNORECASE)), "")
        text = _ticked(text, kind) if asked == "Category" else text
        filled += [heading, answers.pop(asked, ""), text.strip()]
    answers.pop("Testing", None)
    unasked = [f"## {name}\n\n{text}" for name, text in answers.items() if text]
    return "\n\n".join(filter(None, [*unasked, *filled, proved]))


def refreshed(old: str, proved: str) -> str:
    """An existing body with new evidence. Whatever people wrote around that stays."""
    before, _, rest = old.partition(BEGIN)
    after = rest.rpartition(END)[2] if END in rest else ""
    return f"{before.rstrip()}\n\n{proved}{after}".lstrip()
