"""The `command` backend, and through it what `converse` does for every backend."""

import json
import subprocess
import sys

import pytest

from proofcrew.model.agents import Usage
from proofcrew.model.settings import BackendSettings, Price, Settings, Timeouts
from tests.support.calls import READER, Desk

REVIEW = '{"verdict": "approved", "premortem": "none"}'


def shell(script, state=(), **settings):
    return Settings("mine", backends={"mine": BackendSettings(["sh", "-c", script], state=list(state))}, **settings)


def test_it_gets_the_prompt_the_schema_and_the_variables(desk):
    script = 'cat > prompt; cp "$CREW_RESULT_SCHEMA" schema; echo $CREW_RUN $CREW_ROLE $CREW_TASK $CREW_ATTEMPT '
    reply = desk.ask(shell(script + "$CREW_MODEL $CREW_EFFORT"), result="Work", task="t", model="m", effort="high")
    assert reply.data["summary"] == "ask executor t 1 m high"
    assert (desk.path / "prompt").read_text().startswith("You are the writer.\n\nDo it.\n\nEnd your reply")
    assert json.loads((desk.path / "schema").read_text())["required"] == ["status"]
    assert desk.said("activity") == ["ask executor t 1 m high"]
    assert reply.usage.cost_usd is None


@pytest.mark.parametrize(
    ("output", "status", "summary"),
    [
        ("", "done", ""),
        ('I wrote {"a": 1}', "done", 'I wrote {"a": 1}'),
        ('{"status": "done"}\nno: {\n "status": "blocked",\n "summary": "why", "extra": 1\n}\nbye', "blocked", "why"),
        ('\ufeff{"status": "done", "summary": null}\r\n', "done", ""),
    ],
)
def test_a_writers_result(desk, output, status, summary):
    (desk.path / "out").write_bytes(output.encode())
    data = desk.ask(shell("cat out"), result="Work").data
    assert (data["status"], data["summary"]) == (status, summary)


def test_a_failing_exit_is_a_crash_whatever_it_printed(desk):
    reply = desk.ask(shell("""echo '{"status": "done"}'; echo boom >&2; exit 3"""), result="Work")
    assert (reply.fault.kind, reply.fault.message, reply.data) == ("crash", "mine: exited with 3: boom", None)


def test_a_script_can_report_a_limit(desk):
    fault = desk.ask(shell("""echo '{"error": {"kind": "quota", "resets_at": 99}}'; exit 1""")).fault
    assert (fault.kind, fault.resets_at) == ("quota", 99)


def test_an_invalid_reply_is_repeated_with_the_error_twice_and_usage_is_summed(desk):
    settings = shell("""cat >> prompts; echo '{"verdict": "fine", "cost_usd": 0.25}'""")
    reply = desk.ask(settings, role=READER, result="PlanReview")
    assert (reply.fault.kind, reply.usage.cost_usd) == ("invalid", 0.75)
    prompts = (desk.path / "prompts").read_text()
    assert (prompts.count("Do it."), prompts.count("Invalid enum value 'fine'")) == (3, 2)


def test_mending_continues_the_conversation_where_there_is_one(desk):
    script = f"""cat > prompt; [ "$CREW_CONVERSATION" = c1 ] && echo '{REVIEW}' || echo '{{"conversation": "c1"}}'"""
    reply = desk.ask(shell(script), role=READER, result="PlanReview")
    assert (reply.data["findings"], reply.conversation) == ([], "c1")
    assert (desk.path / "prompt").read_text().startswith("Your reply could not be used")


def test_prices_give_the_cost_where_the_backend_does_not(desk):
    script = """echo '{"usage": {"input_tokens": 3000000, "cached_tokens": 1000000, "output_tokens": 1000000}}'"""
    reply = desk.ask(shell(script, prices={"m": Price(2, 10, 0.5)}), model="m")
    assert reply.usage == Usage(3_000_000, 1_000_000, 1_000_000, 14.5)


def test_a_silent_agent_is_warned_retried_once_and_reported_as_stalled(desk):
    reply = desk.ask(shell("echo >> ../calls; sleep 60", timeouts=Timeouts(idle=0.4)))
    assert reply.fault.kind == "stall"
    assert (desk.root / "calls").read_text() == "\n\n"
    assert "stalled; trying once more" in desk.said("warning")


@pytest.mark.parametrize("sign", ["echo .", "echo >> file"])
def test_printing_or_changing_files_is_not_idle(desk, sign):
    script = f"echo >> ../calls; for i in $(seq 12); do {sign}; sleep 0.1; done"
    assert desk.ask(shell(script, timeouts=Timeouts(idle=0.8))).fault is None
    assert (desk.root / "calls").read_text() == "\n"


def test_the_total_deadline_stops_a_talkative_agent(desk):
    assert (
        desk.ask(shell("while :; do echo .; sleep 0.05; done", timeouts=Timeouts(agent=0.3))).fault.kind == "deadline"
    )


def test_a_missing_program_names_the_remedy(desk):
    fault = desk.ask(Settings("mine", backends={"mine": BackendSettings(["./nothing"])})).fault
    assert fault.kind == "missing"
    assert fault.message.endswith("correct `command` in the settings")


def test_an_attachment_from_elsewhere_is_copied_to_where_the_agent_may_read(desk):
    (desk.root / "notes.txt").write_text("the notes")
    reply = desk.ask(shell('cat "$(sed -n "s/^- //p")"'), attachments=[str(desk.root / "notes.txt")])
    assert reply.text == "the notes"
    assert "gone.txt" in desk.ask(shell("true"), attachments=[str(desk.root / "gone.txt")]).fault.message


def test_in_the_sandbox_a_reader_writes_only_to_its_own_state(tmp_path, home):
    desk = Desk(tmp_path, sandboxed=True)
    desk.ask(shell("touch here ~/there ~/.mine/kept", state=["~/.mine"]), role=READER)
    assert [path.exists() for path in (desk.path / "here", home / "there", home / ".mine/kept")] == [False, False, True]


FLOOD = """
import pathlib, sys
from tests.backends.test_command import Desk, shell
settings = shell(sys.argv[2] + '''; echo; echo '{"status": "blocked"}' ''')
reply = Desk(pathlib.Path(sys.argv[1])).ask(settings, result="Work")
status = pathlib.Path("/proc/self/status").read_text()
print(reply.data["status"], int(status.partition("VmHWM:")[2].split()[0]) // 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_500_megabytes_and_a_20_megabyte_line_stay_in_bounded_memory(tmp_path, pytestconfig):
    flood = "yes $(seq -s. 1000) | head -c 500000000; head -c 20000000 /dev/zero | tr '\\0' x"
    output = subprocess.check_output([sys.executable, "-c", FLOOD, tmp_path, flood], cwd=pytestconfig.rootpath)
    status, megabytes = output.split()
    assert status == b"blocked"
    assert int(megabytes) < 100
