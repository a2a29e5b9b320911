"""Vitest, whose JSON report has Jest's form."""

from proofcrew.gate.runners import node
from proofcrew.gate.runners.jest import read as read


def plant(path: str, source: str, name: str) -> str | None:
    if "import.meta.vitest" not in source:
        return node.plant(path, source, name)
    canary = node.plant(path, "const { test, expect } = import.meta.vitest;", name)
    return f"{source}\nif (import.meta.vitest) {{ {canary} }}\n"
