"""The connection to Temporal, and the one place where payloads are made."""

import asyncio
import contextlib
import functools
import hashlib
import os
import re
import zlib
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from proofcrew.config.files import read_text
from proofcrew.git import exchange
from proofcrew.git.repo import Repo
from proofcrew.model.errors import CrewError
from proofcrew.model.temporal_settings import TemporalSettings
from proofcrew.model.text import headline
from proofcrew.process.keys import redactor

T = TypeVar("T")

LARGEST_PAYLOAD = 400_000  # bytes; Temporal warns at 512 KiB and refuses at 2 MiB
SHELF = "crew-shelf"  # a task queue that nobody polls: its workflows only hold data, and need no worker
SHELF_LIFE = timedelta(days=90)
ONCE: dict[str, Any] = {  # starting a workflow a second time finds the first
    "id_conflict_policy": WorkflowIDConflictPolicy.USE_EXISTING,
    "id_reuse_policy": WorkflowIDReusePolicy.REJECT_DUPLICATE,
}
_PASSING = (
    *(RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.RESOURCE_EXHAUSTED),
    *(RPCStatusCode.CANCELLED, RPCStatusCode.UNKNOWN, RPCStatusCode.ABORTED, RPCStatusCode.INTERNAL),
)
_PARCEL = b"parcel "  # no zlib stream starts like this


class Unreachable(CrewError):
    """The server does not answer, for now."""


def is_passing(error: RPCError) -> bool:
    return error.status in _PASSING


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    """Repeats a call that is safe to repeat, for as long as the server is away."""
    while True:
        try:
            return await call()
        except RPCError as error:
            if not is_passing(error):
                raise
        await asyncio.sleep(1)


async def if_there(call: Callable[[], Awaitable[T]]) -> T | None:
    """`patiently`, with None for a workflow that is closed or never was."""
    try:
        return await patiently(call)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
    return None


class Link(Struct, frozen=True):
    client: Client
    queues: str  # what the names of this repository's task queues start with
    redact: Callable[[bytes], bytes]

    def queue(self, skill: str) -> str:
        return f"{self.queues}/{skill}"

    async def start(self, workflow: str, name: str, queue: str, payload: bytes, **options: Any) -> None:
        """Unless one of that name has been started before."""
        with contextlib.suppress(WorkflowAlreadyStartedError):
            start = self.client.start_workflow
            await patiently(lambda: start(workflow, payload, id=name, task_queue=queue, **ONCE, **options))

    async def pack(self, value: object) -> bytes:
        """Without this machine's keys. What is too large is left on the shelf in parts, and only named."""
        packed = zlib.compress(self.redact(msgspec.json.encode(value)))
        if len(packed) <= LARGEST_PAYLOAD:
            return packed
        starts = range(0, len(packed), LARGEST_PAYLOAD)
        names = [f"crew/parcel/{os.urandom(16).hex()}" for _ in starts]
        for name, start in zip(names, starts, strict=True):
            part = packed[start : start + LARGEST_PAYLOAD]
            await self.start("crew.parcel", name, SHELF, part, execution_timeout=SHELF_LIFE)
        return _PARCEL + " ".join(names).encode()

    async def unpack(self, payload: bytes, kind: type[T]) -> T:
        if payload.startswith(_PARCEL):
            payload = b"".join([await self._part(name) for name in payload.removeprefix(_PARCEL).decode().split()])
        return msgspec.json.decode(zlib.decompress(payload), type=kind)

    async def _part(self, name: str) -> bytes:
        history = await patiently(self.client.get_workflow_handle(name).fetch_history)
        return history.events[0].workflow_execution_started_event_attributes.input.payloads[0].data


def queue_prefix(repo: Repo, settings: TemporalSettings) -> str:
    place = exchange.identity(repo, settings.remote)
    name = re.sub(r"[^\w.-]", "-", place.rpartition("/")[2][:40])
    return f"crew/{settings.queue or f'{name}-{hashlib.sha256(os.fsencode(place)).hexdigest()[:10]}'}"


def _api_key(settings: TemporalSettings) -> str:
    if settings.api_key_file:
        return read_text(Path(settings.api_key_file).expanduser()).strip()
    return os.environ.get(settings.api_key_env, "").strip()


def _tls(settings: TemporalSettings, key: str) -> TLSConfig | bool:
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise CrewError("mutual TLS needs both `tls_cert` and `tls_key`; set the other under [temporal]")
    if not (settings.tls or key or settings.tls_ca or settings.tls_cert):
        return False
    files = (settings.tls_ca, settings.tls_cert, settings.tls_key)
    authority, certificate, private = (read_text(Path(name).expanduser()).encode() if name else None for name in files)
    return TLSConfig(
        server_root_ca_cert=authority,
        domain=settings.tls_name or None,
        client_cert=certificate,
        client_private_key=private,
    )


@functools.cache
def _quiet_runtime() -> Runtime:
    """The usual one prints every retry."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


async def connect(repo: Repo, settings: TemporalSettings) -> Link:
    queues, key = queue_prefix(repo, settings), _api_key(settings)
    try:
        async with asyncio.timeout(10):
            client = await Client.connect(
                settings.address,
                namespace=settings.namespace,
                api_key=key or None,
                tls=_tls(settings, key),
                runtime=_quiet_runtime(),
            )
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=settings.namespace))
    except (RuntimeError, ValueError, TimeoutError, RPCError) as error:
        if isinstance(error, RPCError) and not is_passing(error):
            raise CrewError(
                f"Temporal at {settings.address} says: {headline(error.message, 200)}"
                " Check `namespace` and the API key under [temporal]"
            ) from None
        cause = headline(str(error).rpartition("message: ")[2].strip(' "})'), 120) or "no answer"
        raise Unreachable(
            f"cannot reach Temporal at {settings.address} ({cause});"
            " start it with `temporal server start-dev`, or correct `address` and TLS under [temporal]"
        ) from None
    return Link(client, queues, redactor({"TEMPORAL_API_KEY": key}))
