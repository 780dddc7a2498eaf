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
    """All the client's requests of the period that no statement has passed on. This notes whose they are.

    If a statement passed none on, its supplement has only those of the late minutes.
    """
    frozen = draft.frozen
    client = frozen.terms.client
    passed = sum(each.frozen.tokens_usd for each in inputs.closed if each.original_id == draft.supplements)
    tariffs = Tariffs(PriceList(settings.prices), made.models)
    spending = Spending()
    sources = set()
    for work, requests in by_work(made, found, Billings(inputs.closed, inputs.clients)):
        if work.ignored or inputs.clients.of_work(work) != client:
            continue
        source = work.session_id, work.moved_from or work.project
        others = (
            each for each in inputs.closed if each.row.client != client and source in each.frozen.tokens_of
        )
        minutes = MinuteSet.of([frozen.period.span]) - MinuteSet.of(each.span for each in others)
        if draft.supplements and not passed:
            lines = (line for line in frozen.lines if line.row.person == work.person)
            minutes &= MinuteSet.of((time.start, time.end) for line in lines for time in line.time)
        spans = minutes.spans()
        if own := [request for request in requests if any(start <= request[0] < end for start, end in spans)]:
            spending.add(own, tariffs)
            sources.add(source)

    frozen.tokens_of = sorted(sources)
    whole = add_up_spending([spending])
    return replace(whole, cost_usd=str(max(Decimal(0), Decimal(whole.cost_usd) - passed)))
