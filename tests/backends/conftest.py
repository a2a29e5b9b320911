import pytest

from tests.support.calls import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def boxed(tmp_path):
    """In the sandbox, with a file to fix."""
    desk = Desk(tmp_path, sandboxed=True)
    (desk.path / "bug.py").write_text("answer = 41\n")
    return desk
