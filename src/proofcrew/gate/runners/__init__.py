"""Per-test results from the test runners, whatever command starts them."""

from proofcrew.gate.outcomes import Outcome, Trial
from proofcrew.git.workspace import Workspace


class Observer:
    def __init__(self, workspace: Workspace, trial: Trial) -> None:
        self.site = workspace.site

    def complete(self, outcome: Outcome) -> Outcome:
        return outcome
