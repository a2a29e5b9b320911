"""The gate: whether a commit is a sound change to its base."""

import asyncio
import time

from proofcrew.gate.outcomes import Trial
from proofcrew.gate.trials import Trials
from proofcrew.git.workspace import Workspaces, in_thread
from proofcrew.model.evidence import Baseline, CheckResult, Claim, Evidence, Finding, GateStep


class Gate:
    def __init__(self, workspaces: Workspaces, scope: str) -> None:
        self._trials = Trials(workspaces, scope)
        self._repo = workspaces.repo

    async def survey(self, commit: str, checks: dict[str, str]) -> Baseline:
        tree = await in_thread(self._repo.tree, commit)
        ran = await asyncio.gather(*(self._trials.run_base(commit, Trial(tree, line)) for line in checks.values()))
        named = dict(zip(checks, ran, strict=True))
        red = {name: outcome.output for name, outcome in named.items() if not outcome.ok}
        return Baseline([named[name].summary(name, checks[name]) for name in checks], [*red], "\n".join(red.values()))

    async def judge(self, claim: Claim) -> Evidence:
        started, checks = time.monotonic(), claim.terms.checks
        tree = await in_thread(self._repo.tree, claim.commit)
        ran = await asyncio.gather(*(self._trials.run(claim.commit, Trial(tree, line)) for line in checks.values()))
        findings: list[Finding] = []
        for (name, line), outcome in zip(checks.items(), ran, strict=True):
            if outcome.ok:
                continue
            may_stay = name in claim.terms.known_failures if claim.final else not name.startswith("task:")
            if may_stay and name not in claim.terms.must_pass and (await self.survey(claim.base, {name: line})).failing:
                findings.append(Finding("known-failure", "note", name, f"{name} fails, as on the base"))
            else:
                findings.append(Finding("check", "fail", name, f"the check {name} fails", detail=outcome.output))
        verdict = "failed" if any(finding.level == "fail" for finding in findings) else "passed"
        results = [outcome.summary(*check) for check, outcome in zip(checks.items(), ran, strict=True)]
        steps = [GateStep("checks", verdict)]
        return Evidence(
            claim.base, claim.commit, tree, verdict, results, steps, findings, [], time.monotonic() - started
        )

    async def run_command(self, commit: str, command: str) -> tuple[CheckResult, str]:
        outcome = await self._trials.run(commit, Trial(await in_thread(self._repo.tree, commit), command))
        return outcome.summary("command", command), outcome.output
