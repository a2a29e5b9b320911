"""The one seam between run logic and an engine."""

from typing import Protocol, TypeVar

from proofcrew.model.runs import Answer, Question
from proofcrew.model.steps import Request

R = TypeVar("R")


class Context(Protocol):
    async def step(self, key: str, request: Request[R]) -> R:
        """Carries out `request`, unless `key` already has a result, which is then given back."""
        ...

    async def wait_for_person(self, key: str, question: Question) -> Answer: ...
