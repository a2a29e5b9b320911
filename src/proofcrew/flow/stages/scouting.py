"""The stage `scout`, which is one iteration of a loop: a single call that looks for work."""

import msgspec
from msgspec.structs import replace

from proofcrew.flow.calls import call
from proofcrew.flow.packs import pack
from proofcrew.flow.stages.thinking import job
from proofcrew.flow.state import Halt, Run
from proofcrew.model.agents import Call
from proofcrew.model.recipes import Stage
from proofcrew.model.results import Scouting
from proofcrew.model.settings import Route
from proofcrew.model.steps import Consult
from proofcrew.model.text import headline

_JOB = """\
Look at what the request names, running commands if you need to, and report what you find. Fix nothing: no change to
these files is kept. List under `findings` each thing that needs work, with a `key` that will be the same the next time
that problem is seen, so with no time, count or request id in it. If nothing needs work, give no findings."""


async def scout(run: Run, key: str, stage: Stage) -> None:
    """The run's answer is the `Scouting`, as JSON."""
    role = replace(run.spec.roles[stage.roles[0]], writes=True)  # only a writer has a shell on every backend
    told = pack(run, job(stage, _JOB), run.handoffs)
    request = Consult(Call(role, Route(), told.prompt, "Scouting", run.spec.id, "scout"), run.head, files=told.files)
    attempt, _ = await call(run, key, request, run.spec.cast[role.name].routes, patient=False)
    if fault := attempt.reply.fault:
        raise Halt(fault.message)
    found = msgspec.convert(attempt.reply.data, Scouting)
    if found.status == "blocked":
        raise Halt(f"blocked: {headline(found.summary, 500) or 'no reason was given'}")
    run.answer = msgspec.json.encode(found).decode()
