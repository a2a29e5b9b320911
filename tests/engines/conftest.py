import os

import pytest

from tests.engines.cluster import INSTALL, TEMPORAL, Fleet, serving

IN_CI = bool(os.environ.get("CI"))  # read at import, before the tests clear the environment


@pytest.fixture(scope="session")
def installed():
    if not TEMPORAL.exists():
        (pytest.fail if IN_CI else pytest.skip)(f"Temporal is not installed; run `{INSTALL}`")


@pytest.fixture(scope="session")
def server(installed, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("temporal")) as running:
        yield running


@pytest.fixture
def fleet(server, bench, tmp_path, monkeypatch):
    """No workers yet. Runs of `bench` go to Temporal."""
    monkeypatch.setenv("CREW_ENGINE", "temporal")
    monkeypatch.setenv("CREW_TEMPORAL_ADDRESS", server.address)
    with Fleet(server, bench.project, tmp_path) as made:
        yield made
    print(*(worker.said() for worker in made.workers))  # shown if the test failed


@pytest.fixture(params=["local", "temporal"])
def engine(request, bench):
    """The HOMEs in which agents run."""
    if request.param == "local":
        yield [bench.home]
        return
    fleet = request.getfixturevalue("fleet")
    for _ in range(2):
        fleet.hire(bench.fake.settings(), wait=False)
    fleet.ready()
    yield [worker.home for worker in fleet.workers]
    assert fleet.refs() == []
