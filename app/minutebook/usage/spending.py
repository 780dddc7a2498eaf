"""Give each request its project and its price, and add them up."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import chain
from operator import add, itemgetter
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from minutebook.billing.calculation.closed import Billings
from minutebook.billing.inputs import Inputs
from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import local_time
from minutebook.config.settings import PriceSettings
from minutebook.models import UsageSum
from minutebook.store.ledger.requests import Model
from minutebook.store.reports.requests import FoundRequests, SessionRequests, StoredRequest
from minutebook.timeline.corrections import Corrector
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.period import midnight
from minutebook.timeline.totals import UsageTotals
from minutebook.timeline.work import Query, Work, group, stand_in
from minutebook.usage.prices import PriceList, Tariff

# Prices change, and days begin, on a quarter of an hour.
QUARTER = 15
_MINUTE = itemgetter(0)


def by_work(requests: FoundRequests, inputs: Inputs) -> Iterator[tuple[Work, list[StoredRequest]]]:
    """The requests of each piece of work. One goes with its session's work of that minute, as corrected.

    This uses the requests up, a session at a time. Freeing years of them at once would stop every thread.
    """
    evidence = group(inputs.evidence, lambda part: part.session_id)
    corrector = Corrector(inputs.corrections)
    billings = Billings(inputs.closed, inputs.clients)
    for session in until_cancelled(requests.sessions):
        own = session.requests
        covering = _cover(session, evidence.get(session.blank.session_id, []))
        for work in billings.marked(chain.from_iterable(map(corrector.correct, covering))):
            within: list[StoredRequest] = []
            for start, end in work.minutes.spans():
                within += own[bisect_left(own, start, key=_MINUTE) : bisect_left(own, end, key=_MINUTE)]
            if within:
                yield work, within
        own.clear()


def _cover(session: SessionRequests, evidence: Sequence[Work]) -> Iterator[Work]:
    """Stretch the work over all the requests. One in a minute without work goes with the work before it."""
    first, end = session.requests[0][0], session.requests[-1][0] + 1
    evidence = [part for part in evidence if part.minutes] or [session.blank]
    if len(evidence) == 1:
        yield replace(evidence[0], minutes=MinuteSet.of([(first, end)]))
        return
    starts = sorted(
        (start, index) for index, work in enumerate(evidence) for start, _ in work.minutes.spans()
    )
    minutes = defaultdict(list)
    for minute in {request[0] for request in session.requests}:
        _, index = starts[max(bisect_right(starts, minute, key=_MINUTE) - 1, 0)]
        minutes[index].append((minute, minute + 1))
    for index, spans in minutes.items():
        yield replace(evidence[index], minutes=MinuteSet.of(spans))


class Tariffs(dict[tuple[int, int], Tariff | None]):
    """Tariffs by a model's id and a quarter of an hour. Each is looked up when it is first needed."""

    def __init__(self, prices: Mapping[str, PriceSettings], models: dict[int, Model]) -> None:
        self._prices = PriceList(prices)
        self._models = models
        self.unpriced: set[str] = set()

    def __missing__(self, key: tuple[int, int]) -> Tariff | None:
        model_id, quarter = key
        model = self._models[model_id]
        self[key] = tariff = self._prices.tariff(model, quarter * QUARTER)
        if tariff is None:
            self.unpriced.add(model.name)
        return tariff


class Spending:
    def __init__(self, swept: Iterable[UsageTotals] = ()) -> None:
        # By tariff and bracket: the number of requests, and of each kind of token, in the order of `Rates`.
        self._sums: defaultdict[tuple[Tariff | None, int], list[int]] = defaultdict(lambda: [0] * 6)
        # Those of swept days, at the prices of that time.
        self.swept = list(swept)

    def unpriced_conditions(self) -> set[str]:
        """Why the cost of some requests is a lower bound."""
        found = {name for tariff, _ in self._sums if tariff for name in tariff.unpriced_conditions}
        return found.union(*(swept.unpriced_conditions for swept in self.swept))

    def add(self, requests: Sequence[StoredRequest], tariffs: Tariffs) -> None:
        """Add requests up. Most runs of them have the same rates throughout, and go in one step."""
        minutes, model_ids, *tokens = zip(*requests, strict=True)
        quarters = {minute // QUARTER for minute in set(minutes)}
        models = set(model_ids)
        if len(models) > 1:
            for model_id in models:
                self.add([request for request in requests if request[1] == model_id], tariffs)
            return

        tariff, *others = {tariffs[model_ids[0], quarter] for quarter in quarters}
        *prompts, _ = tokens
        if not others and not (tariff and tariff.bracket(sum(map(max, prompts)))):
            self._count(tariff, 0, [len(requests), *map(sum, tokens)])
            return
        for minute, model_id, *own in requests:
            tariff = tariffs[model_id, minute // QUARTER]
            self._count(tariff, tariff.bracket(sum(own[:-1])) if tariff else 0, [1, *own])

    def _count(self, tariff: Tariff | None, bracket: int, figures: list[int]) -> None:
        self._sums[tariff, bracket] = [*map(add, self._sums[tariff, bracket], figures)]


def add_up_spending(many: Iterable[Spending]) -> UsageSum:
    total = [0] * 6
    cost = Decimal(0)
    unpriced = underpriced = 0
    for spending in many:
        for (tariff, bracket), sums in spending._sums.items():
            total = [a + b for a, b in zip(total, sums, strict=True)]
            if tariff:
                cost += sum(rate * count for rate, count in zip(tariff.rates[bracket], sums, strict=True))
                underpriced += sums[0] if tariff.unpriced_conditions else 0
            else:
                unpriced += sums[0]
        for swept in spending.swept:
            count, given, read, written, output, cost_usd, without_price, lower_bounds = swept.sums
            total = [a + b for a, b in zip(total, (count, given, read, written, 0, output), strict=True)]
            cost += Decimal(cost_usd)
            unpriced += without_price
            underpriced += lower_bounds

    count, given, read, written, written_1h, output = total
    whole, _, fraction = f"{cost:f}".partition(".")
    return UsageSum(
        requests=count,
        input_tokens=given,
        cache_read_tokens=read,
        cache_write_tokens=written + written_1h,
        output_tokens=output,
        cost_usd=f"{whole}.{fraction.rstrip('0'):0<2}",
        unpriced_requests=unpriced,
        underpriced_requests=underpriced,
    )


def swept_usage(query: Query) -> Iterator[tuple[date, Work, UsageTotals]]:
    """The totals that a query admits, each with its date and a stand-in for its work."""
    for day in () if query.filter.machine else query.swept.days:
        for project in day.projects:
            for usage in project.usage:
                if query.filter.agent in (None, usage.agent):
                    work = stand_in(day.person, project.name)
                    yield day.date, replace(work, agent=usage.agent, billed_to=usage.billed_to), usage


def by_day(requests: list[StoredRequest], zone: ZoneInfo) -> Iterator[tuple[date, list[StoredRequest]]]:
    """Requests that are in order of time, by their local days."""
    start = 0
    while start < len(requests):
        day = local_time(requests[start][0], zone).date()
        end = bisect_left(requests, midnight(day + timedelta(1), zone), start + 1, key=_MINUTE)
        yield day, requests[start:end]
        start = end
