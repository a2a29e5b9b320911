"""One check of one claim: what every step of the gate works from."""

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.gate.changes import Diff
from proofcrew.gate.definition import Definition
from proofcrew.gate.outcomes import Outcome, Trial
from proofcrew.gate.trials import Trials
from proofcrew.model.evidence import Claim

QUICK = 4.0  # seconds; a suite this short is simply run whole, where a longer one is narrowed


class Hearing(Struct, frozen=True):
    trials: Trials
    claim: Claim
    diff: Diff
    name: str
    trial: Trial  # the check as it stands, on the candidate
    definition: Definition  # on the base

    @property
    def is_tasks_own(self) -> bool:
        return self.name.startswith("task:")

    async def run(self, trial: Trial) -> Outcome:
        return await self.trials.run(self.claim.commit, trial)

    async def run_base(self, *, fresh: bool = False) -> Outcome:
        return await self.trials.run_base(self.claim.base, replace(self.trial, tree=self.diff.old.tree), fresh=fresh)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(outcome: Outcome) -> dict[str, list[str]]:
    """The tests of each file that loaded."""
    files: dict[str, list[str]] = {}
    for test in outcome.tests:
        if "::" in test:
            files.setdefault(file_of(test), []).append(test)
    return files


def narrowed(tests: list[str]) -> tuple[str, ...]:
    """`tests` as a trial's `only`; or everything, when naming them would overflow a command line."""
    return tuple(sorted(tests)) if len(tests) <= 1000 else ()
