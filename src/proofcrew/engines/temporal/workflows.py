"""The only workflow code: each runs one activity, again elsewhere if its worker dies. Keep them that way."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

RUN, STEP = "crew.run", "crew.step"
CONDUCT, TAKE = "crew.conduct", "crew.take"
ROLL_CALL = "crew.here"
# After this a worker counts as dead. One that went without closing its connections can swallow the next try as well,
# and twice this is still under half a minute.
SILENCE = timedelta(seconds=12)
TASK_TIMEOUT = timedelta(seconds=3)  # that is lost if a frozen worker was polling when a workflow had news


async def _see_through(activity: str, payload: bytes, attempts: int) -> bytes:
    workflow.set_query_handler(ROLL_CALL, lambda: True)  # pyright: ignore[reportUnknownMemberType]
    return await workflow.execute_activity(
        activity,
        payload,
        result_type=bytes,
        activity_id=workflow.info().workflow_id,
        start_to_close_timeout=timedelta(days=90),  # steps have deadlines of their own
        heartbeat_timeout=SILENCE,
        retry_policy=RetryPolicy(maximum_attempts=attempts, maximum_interval=timedelta(seconds=5)),
        cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    )


@workflow.defn(name=RUN, sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, commission: bytes) -> bytes:
        return await _see_through(CONDUCT, commission, attempts=100)  # each restart of its worker takes one


@workflow.defn(name=STEP, sandboxed=False)
class StepWorkflow:
    @workflow.run
    async def run(self, job: bytes) -> bytes:
        return await _see_through(TAKE, job, attempts=6)
