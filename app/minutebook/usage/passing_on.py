"""What the tokens behind a statement cost."""

from decimal import Decimal

from msgspec.structs import replace

from minutebook.billing.calculation.billed_work import Billings
from minutebook.billing.inputs import Inputs
from minutebook.billing.statements.drafts import Draft
from minutebook.config.settings import Settings
from minutebook.models import UsageSum
from minutebook.store.reports.requests import FoundRequests
from minutebook.store.reports.work import FoundWork
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.usage.prices import PriceList
from minutebook.usage.spending import Spending, Tariffs, add_up_spending, by_work


def cost_to_pass_on(
    draft: Draft, made: FoundRequests, found: FoundWork, inputs: Inputs, settings: Settings
) -> UsageSum:
    """A statement has all its client's requests of the period. A supplement has those of its own minutes."""
    frozen = draft.frozen
    tariffs = Tariffs(PriceList(settings.prices), made.models)
    whole, late = Spending(), Spending()
    for work, requests in by_work(made, found, Billings(inputs.closed, inputs.clients)):
        if work.ignored or inputs.clients.of_work(work) != frozen.terms.client:
            continue
        whole.add(requests, tariffs)
        if draft.supplements:
            lines = (line for line in frozen.lines if line.row.person == work.person)
            billed = MinuteSet.of((time.start, time.end) for line in lines for time in line.time)
            late.add([request for request in requests if billed & MinuteSet(request[0], 1)], tariffs)
    if not draft.supplements:
        return add_up_spending([whole])

    # A minute can be late whose tokens were passed on before.
    passed = sum(each.frozen.tokens_usd for each in inputs.closed if each.original_id == draft.supplements)
    left = max(Decimal(0), Decimal(add_up_spending([whole]).cost_usd) - passed)
    own = add_up_spending([late])
    return replace(own, cost_usd=str(min(Decimal(own.cost_usd), left)))
