"""The step `canary` for a check with no per-test results: made to fail at its end, the check must fail.

Nothing else shows that such a check ran to its end, rather than being ended with exit 0 by the code that it imports.
"""

import re

from msgspec.structs import replace

from proofcrew.gate import runners
from proofcrew.gate.changes import added_lines
from proofcrew.gate.findings import listing
from proofcrew.gate.hearing import Hearing
from proofcrew.gate.places import is_test
from proofcrew.gate.results import digest
from proofcrew.gate.sides import Sides
from proofcrew.git.workspace import in_thread
from proofcrew.model.evidence import Finding, GateStep

# These only decide whether the run is worth its cost. The run decides the rest.
_MAY_INTERFERE = re.compile(
    r"(?i)exit|\bquit\b|\bexec|\bkill|unittest|pytest|\bassert\.\w+ *=|NDEBUG|# *(define|undef) +assert"
)
_UNSEEN = {
    "pytest": r"(^|/)(test_[^/]*|[^/]*_test)\.py$",
    "unittest": r"(^|/)test[^/]*\.py$",
    "go": r"_test\.go$",
    "node": r"\.[cm]?[jt]sx?$",
}
_LIKE_NODE = ("tap", "ava", "uvu", "jasmine", "mocha", "jest", "vitest")  # they take the same canary
_MOST_FILES = 20

# An exit of the script's own, or of the library that it calls to exit for it, counts as its end.
_PYTHON = """\
try:
    exec(compile({source!r}, __file__, "exec"))
except SystemExit as _exit:
    _file = __import__("traceback").extract_tb(_exit.__traceback__)[-1].filename
    if _file != __file__ and _file.endswith({changed!r}):
        raise
raise SystemExit(1)
"""

# In C and C++, a last assertion after the test program's own `main`, which is called as any `main` is.
_C = """\
#define main crew_main
{source}
#undef main
int main(int count, char **words) {{
    ((int (*)(int, char **))(void (*)(void))crew_main)(count, words);
    {ending}
}}
"""


async def run(hearing: Hearing, sides: Sides) -> tuple[GateStep, list[Finding]]:
    """For a candidate whose check passes."""
    wired = await in_thread(_wired, hearing, sides)
    if not wired:
        return GateStep("canary", "not_applied", "no per-test results"), []
    diff = hearing.diff
    tree = await in_thread(diff.new.overlaid, sides.restored | wired)
    if not (await hearing.run(replace(hearing.trial, tree=tree))).ok:
        return GateStep("canary", "passed", "the check failed when it was made to"), []
    control = replace(hearing.trial, tree=await in_thread(diff.old.overlaid, wired))
    if (await hearing.trials.run(hearing.claim.base, control)).ok:
        return GateStep("canary", "not_applied", "the check did not pick up the planted failure"), []
    message = (
        f"the check {hearing.name} exits 0 even with a failure planted in {listing(wired, 3)}:"
        " the change may end it early"
    )
    mark = digest("tripwire", hearing.name, [diff.changes[path] for path in sides.code])
    return GateStep("canary", "failed", "the planted failure went unnoticed"), [
        Finding("canary", "ask", hearing.name, message, mark)
    ]


def _wired(hearing: Hearing, sides: Sides) -> dict[str, str]:
    """The base's scripts and tests, each made to fail."""
    old, new, definition = hearing.diff.old, hearing.diff.new, hearing.definition
    words = definition.words - {"node"}
    if words.intersection(_LIKE_NODE):
        words.add("node")
    unseen = [runner for runner in _UNSEEN if runner in words and (runner != "go" or "test" in words)]
    if not unseen and not definition.parts:
        return {}
    added = (line for path in sides.code for _, line in added_lines(old.text(path), new.text(path)))
    if not any(map(_MAY_INTERFERE.search, added)):
        return {}
    changed = tuple(f"/{path}" for path in sides.code)
    wired = {path: _script(path, old.text(path), changed, definition.sourced) for path in definition.parts}
    programs = sorted(path for path in old.paths if is_test(path) and path.endswith((".c", ".cc", ".cpp")))
    wired |= {path: _program(old.text(path)) for path in programs[:_MOST_FILES]}
    for runner in unseen:
        files = sorted(path for path in old.paths if is_test(path) and re.search(_UNSEEN[runner], path))
        name = f"c{digest(new.tree)[:10]}"
        wired |= {path: runners.load(runner).plant(path, old.text(path), name) for path in files[:_MOST_FILES]}
    wired = {path: text for path, text in wired.items() if text}
    # A shell script that fails at its end would hide what happened in the program that it started.
    return {path: text for path, text in wired.items() if not path.endswith(".sh")} or wired


def _program(source: str) -> str | None:
    if not re.search(r"\bint\s+main\s*\(", source):
        return None
    ending = "assert(0); return 0;" if re.search(r"<(assert\.h|cassert)>", source) else "return 1;"
    return _C.format(source=source, ending=ending)


def _script(path: str, source: str, changed: tuple[str, ...], sourced: set[str]) -> str | None:
    if path.endswith(".py"):
        first = source.partition("\n")[0] + "\n" if source.startswith("#!") else ""
        return first + _PYTHON.format(source=source.removeprefix("\ufeff"), changed=changed)
    if path.endswith((".js", ".cjs", ".mjs")) and "process.exit" not in source:
        return f"{source}\n;process.exitCode = 1;\n"
    if path.endswith(".sh") and path not in sourced and not re.search(r"\bexec\b|\bexit\b(?! +[1-9])", source):
        return f"{source}\nexit 1\n"
    return None
