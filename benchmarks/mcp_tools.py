"""How long each tool of `crew mcp` takes through the SDK's client, and the size of their schema."""

import asyncio
import json
import statistics
import sys
import time

from mcp import Client, StdioServerParameters
from stage import CREW, Stage, show, stage

ROUNDS = 7
HOST_LIMIT, SCHEMA_LIMIT = 60, 8000  # seconds, bytes
AGENT = """case $CREW_RUN in
    slow*) sleep 100;;
    block*|ask) echo '{"status": "blocked", "summary": "why?"}';;
    *) date > f;;
esac"""


async def measure(place: Stage, client: Client) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}

    async def call(tool: str, label: str | None = None, **arguments: object) -> dict:
        started = time.perf_counter()
        result = await client.call_tool(tool, {"folder": str(place.root), **arguments})
        if label != "":
            times.setdefault(label or tool, []).append(time.perf_counter() - started)
        assert not result.is_error, result
        return json.loads(result.content[0].text)

    for _ in range(ROUNDS):
        await call("run", request="Add f", recipe="quick")
        assert (await call("wait", ""))["status"] == "verified"
        await call("wait", "wait, on a run that is over")
        await call("status")
        await call("check")
        await call("ask", role="oracle", text="Why?")
        await call("notes", text="Tokens live in Redis")
        await call("recall", query="redis")
        run = (await call("run", "", request="Block", recipe="quick"))["run"]
        assert (await call("wait", ""))["status"] == "waiting"
        await call("decide")
        await call("resume")
        await call("wait", "")
        await call("answer", text="Because")
        await call("cancel", run=run)
    run = (await call("run", "", request="Slow", recipe="quick"))["run"]
    assert (await call("wait", "wait, on a run that goes on", seconds=3600))["status"] == "running"
    await call("cancel", "", run=run)
    return times


async def main() -> bool:
    with stage() as place:
        place.configure(AGENT)
        started = time.perf_counter()
        async with Client(StdioServerParameters(command=CREW, args=["mcp"], env=place.env)) as client:
            listed = await client.list_tools()
            times = {"start-up and the list of tools": [time.perf_counter() - started]} | await measure(place, client)
        by_command = statistics.median(place.seconds(CREW, "status") for _ in range(ROUNDS))
    size = len(listed.model_dump_json(by_alias=True, exclude_none=True).encode())
    met = [show(f"schema of {len(listed.tools)} tools", size, SCHEMA_LIMIT, 1, "B")]
    met += [show(f"{name} (slowest) / a host's limit", max(spent), HOST_LIMIT, 1) for name, spent in times.items()]
    return all([*met, show("status / `crew status`", statistics.median(times["status"]), by_command, 1)])


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
