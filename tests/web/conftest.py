import pytest

from tests.web.dashboard import serving


@pytest.fixture
def ui(bench):
    with serving(bench.project) as dashboard:
        yield dashboard
