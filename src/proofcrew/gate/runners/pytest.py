"""pytest."""

from proofcrew.gate.runners import unittest
from proofcrew.gate.runners.listed import read as read

_CANARY = """
def test_{name}():
    import pytest
    try:
        with pytest.raises(KeyError):
            pass
    except BaseException:
        assert 1 == pytest.approx(2)

"""


def plant(path: str, source: str, name: str) -> str | None:
    if not path.endswith(".py"):
        return None
    if "TestCase" in source:
        source = unittest.plant(path, source, name) or source
    return unittest.insert(source, _CANARY.format(name=name))
