"""Stopping before an agent call once the budget is spent. Calls in flight finish, which bounds the overshoot."""

import itertools

from proofcrew.flow.state import Halt, Run
from proofcrew.model.agents import Reply, Usage
from proofcrew.model.runs import Question, budget_key
from proofcrew.model.settings import Route
from proofcrew.model.steps import Tally


def _overrun(spent: Usage, dollars: float, tokens: int) -> str:
    cost = round(spent.cost_usd or 0, 6)
    if dollars and cost >= dollars:
        return f"spent ${cost:.2f} of the ${dollars:.2f} budget (${cost - dollars:.2f} over)"
    if tokens and spent.tokens >= tokens:
        return f"used {spent.tokens:,} of the budget of {tokens:,} tokens ({spent.tokens - tokens:,} over)"
    return ""


async def stay_within_budget(run: Run, key: str, *, may_ask: bool) -> None:
    settings = run.spec.settings
    dollars, tokens = settings.budget, settings.token_budget
    if not (dollars or tokens):
        return
    spent = await run.ctx.step(f"{key}/spent", Tally())
    for raises in itertools.count():  # every call walks through the same answers, so all agree on the limit
        if not (overrun := _overrun(spent, dollars, tokens)):
            return
        if not may_ask:
            raise Halt(overrun)
        answer = await run.ctx.wait_for_person(budget_key(raises), Question("budget", overrun))
        if not answer.approved:
            raise Halt(f"stopped at the budget: {overrun}", status="cancelled")
        if answer.budget is None and answer.token_budget is None:  # a plain approval: as much again
            dollars = dollars and max(dollars, spent.cost_usd or 0) + settings.budget
            tokens = tokens and max(tokens, spent.tokens) + settings.token_budget
        dollars = dollars if answer.budget is None else answer.budget
        tokens = tokens if answer.token_budget is None else answer.token_budget


async def warn_if_unpriced(run: Run, reply: Reply, route: Route) -> None:
    if run.spec.settings.budget and reply.usage.cost_usd is None and not reply.fault and route not in run.unpriced:
        run.unpriced.append(route)
        text = f"{route} has no known price, so the budget cannot stop it; set [prices], or use --token-budget"
        await run.say(f"unpriced/{route}/{route.effort}", "budget", text, "warning")
