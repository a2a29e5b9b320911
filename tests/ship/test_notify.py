"""Notifications, through the real Apprise to a webhook on loopback."""

import pytest

from proofcrew.engines import notify
from tests.ship.standins import serve
from tests.support.fake import reply

pytestmark = pytest.mark.contract


@pytest.fixture
def chat():
    messages = []

    def take(_method, path, body):
        messages.append(body)
        return (500 if "broken" in path else 200), b"ok"

    with serve(take) as url:
        yield url, messages


def test_a_webhook_hears_once_of_a_wait_and_of_the_end(bench, chat):
    url, messages = chat
    bench.configure(tables=f'[notify]\nurls = ["{url}/services/THE-SECRET"]\n')
    bench.fake.script(task_1=reply(status="blocked", summary="ask <!channel> for a device"))
    bench.quick(exits=3)
    bench.project.json("resume", exits=3)
    run = bench.project.json("approve")["run"]
    waiting, finished = (message["text"] for message in messages)
    assert "Do it is waiting" in waiting and "for a device" in waiting and "<!channel>" not in waiting
    assert finished == f"project: Do it is verified\ncrew land {run}"
    stored = [path.read_bytes() for path in bench.project.repo.state.rglob("*") if path.is_file()]
    assert not any(b"THE-SECRET" in content for content in stored)


def test_a_failed_notification_fails_nothing_and_shows_no_address(bench, chat):
    url, messages = chat
    bench.configure(tables=f'[notify]\nurls = ["{url}/broken/THE-SECRET", "nonsense", "{url}/fine"]\n')
    done = bench.project.crew("run", "--recipe", "quick", "Do it")
    assert (done.returncode, len(messages), "THE-SECRET" in done.stdout + done.stderr) == (0, 2, False)
    assert "no notification reached address 1, 2" in done.stderr


def test_a_slack_address_goes_through_apprises_own_plugin(bench, chat, monkeypatch):
    url, messages = chat
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", url)
    bench.configure(tables='[notify]\nurls = ["slack://T000/B000/dummy"]\non = ["failed"]\n')
    assert notify.send("finished", "NOT WANTED") == notify.send("failed", "It failed") == ""
    assert [message["attachments"][0]["text"] for message in messages] == ["It failed"]
