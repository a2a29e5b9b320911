"""Python's unittest, and whatever runs through its text runner."""

import re

from proofcrew.gate.runners.listed import read as read

# It fails only if every kind of assertion still objects, so one test watches them all.
_CANARY = """
class Test{name}(__import__("unittest").TestCase):
    def test_{name}(self):
        for method, *wrong in (
            ("assertEqual", 1, 2), ("assertEqual", "a", "b"), ("assertEqual", [1], [2]),
            ("assertNotEqual", 1, 1), ("assertTrue", 0), ("assertFalse", 1), ("assertIs", 1, None),
            ("assertIsNone", 1), ("assertIsNotNone", None), ("assertIn", 1, []), ("assertNotIn", 1, [1]),
            ("assertAlmostEqual", 1, 2), ("assertGreater", 1, 2), ("assertLess", 2, 1), ("assertIsInstance", 1, str),
            ("assertCountEqual", [1], []), ("assertRegex", "a", "b"), ("assertRaises", KeyError, int),
        ):
            try:
                getattr(self, method)(*wrong)
            except AssertionError:
                continue
            return
        self.assertEqual(1, 2)

"""
_MAIN = re.compile(r"^(if __name__ *==|unittest\.main\()", re.MULTILINE)


def insert(source: str, code: str) -> str:
    """At the end of the module, but before it runs itself."""
    at = main.start() if (main := _MAIN.search(source)) else len(source)
    return f"{source[:at]}\n{code}{source[at:]}"


def plant(path: str, source: str, name: str) -> str | None:
    return insert(source, _CANARY.format(name=name)) if path.endswith(".py") else None
