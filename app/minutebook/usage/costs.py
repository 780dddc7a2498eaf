"""The usage report: what a client, a ticket or another key took, in time and in the agents' requests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple, cast

import msgspec
from msgspec.structs import asdict, astuple

from minutebook.agents.base.tally import PARTIAL
from minutebook.billing.calculation.timesheet import Cost
from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import as_number
from minutebook.common.clock import local_time
from minutebook.common.text import counted, did_you_mean
from minutebook.common.values import UNKNOWN
from minutebook.config.settings import Settings
from minutebook.models import UsageAndTime, UsageKey, UsageReport, UsageRow, UsageSum
from minutebook.store.reports.requests import FoundRequests, StoredRequest
from minutebook.timeline.day_times import Place, Time, add_up_times, day_times
from minutebook.timeline.tickets import TRUNKS, is_key, ticket_of
from minutebook.timeline.totals import UsageTotals
from minutebook.timeline.work import Query, Work
from minutebook.usage.spending import Spending, Tariffs, add_up_spending, by_day, by_work, swept_usage

_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: f"{day:%Y-%m}",
}
# A row's key, and its client. Only tickets are told apart by client, since two may each have a #12.
_Key = tuple[str, str]


class Breakdown(NamedTuple):
    """What each row is, and the client and the ticket to keep to."""

    by: UsageKey
    client: str | None = None
    ticket: str | None = None
    session_id: str | None = None

    @property
    def has_time(self) -> bool:
        return self.by not in ("model", "agent", "session") and not self.session_id


def costs_by_client(made: FoundRequests, inputs: Inputs, settings: Settings, query: Query) -> dict[str, Cost]:
    """What the agents' requests cost each client of a timesheet, and each of its tickets."""
    clients = inputs.clients
    tariffs = Tariffs(settings.prices, made.models)
    by_client: defaultdict[str, dict[str, Spending]] = defaultdict(lambda: defaultdict(Spending))
    for work, requests in by_work(made, inputs):
        if query.filter.admits(work) and not work.ignored:
            by_client[clients.of_work(work)][ticket_name(work, clients)].add(requests, tariffs)
    for _, work, swept in swept_usage(query):
        if not swept.ignored:
            by_client[clients.of_work(work)][swept.ticket].swept.append(swept)
    return {
        client: Cost(
            add_up_spending(tickets.values()),
            {ticket: add_up_spending([spending]) for ticket, spending in tickets.items()},
        )
        for client, tickets in by_client.items()
    }


def add_up_by_day(
    made: FoundRequests, inputs: Inputs, settings: Settings, query: Query
) -> dict[tuple[date, str, str], list[UsageTotals]]:
    """What the sweep keeps of the requests, by date, project and person."""
    tariffs = Tariffs(settings.prices, made.models)
    spent: defaultdict[tuple[tuple[date, str, str], tuple[Any, ...]], Spending] = defaultdict(Spending)
    for work, requests in by_work(made, inputs):
        ticket = ticket_name(work, inputs.clients)
        for day, of_day in by_day(requests, query.period.zone):
            for model, own in groupby(of_day, lambda request: request[1]):
                names = ticket, work.agent, made.models[model].name, work.billed_to, work.ignored
                spent[(day, work.project, work.person), names].add(list(own), tariffs)

    totals = defaultdict(list)
    for (key, (ticket, agent, model_name, billed_to, ignored)), spending in spent.items():
        sums = cast(Any, astuple(add_up_spending([spending])))
        conditions = sorted(spending.unpriced_conditions())
        totals[key].append(UsageTotals(ticket, agent, model_name, billed_to, ignored, sums, conditions))
    return totals


def ticket_name(work: Work, clients: Clients) -> str:
    """It is empty for work with no branch."""
    return ticket_of(work, clients.ticket_keys_of(work)) or ""


class UsageCalculation:
    def __init__(
        self, made: FoundRequests, inputs: Inputs, settings: Settings, query: Query, wanted: Breakdown
    ) -> None:
        self._made = made
        self._inputs = inputs
        self._clients = inputs.clients
        self._query = query
        self._wanted = wanted
        self._tariffs = Tariffs(settings.prices, made.models)
        self._spending: defaultdict[_Key, Spending] = defaultdict(Spending)
        self._ignored = 0
        # By session: its last request's minute, with that work.
        self._latest: dict[str, tuple[int, Work]] = {}

    def report(self) -> UsageReport:
        self._add_requests()
        self._add_swept()
        times, whole = self._times()
        rows = [
            UsageRow(
                key=key,
                client=client or None,
                **self._figures([self._spending[key, client]], times[key, client]),
            )
            for key, client in sorted({*self._spending, *times})
        ]
        if self._wanted.by == "session":
            self._describe_sessions(rows)
        if self._wanted.by not in _PERIODS:
            rows.sort(key=lambda row: (-Decimal(row.cost_usd), -row.requests, -(row.focus_minutes or 0)))
        totals = UsageAndTime(**self._figures(self._spending.values(), whole))
        return UsageReport(rows, totals, list(self._notices(totals)))

    def _key(self, place: Place, client: str, **others: str) -> _Key | None:
        """The row that some time or cost goes to, or None if the report leaves it out."""
        wanted = self._wanted
        ticket = "" if place.ticket in TRUNKS else place.ticket
        if wanted.client not in (None, client) or wanted.ticket not in (None, ticket.casefold()):
            return None
        if wanted.by in _PERIODS:
            return _PERIODS[wanted.by](place.date), ""
        if wanted.by == "ticket":
            # Without a client, `ACME-12` is one ticket in all projects, but `#12` is each one's own.
            is_universal = is_key(ticket) and not ticket.startswith("#") and client not in self._clients.terms
            return ticket, "" if is_universal else client
        return {"client": client, "project": place.project, "person": place.person, **others}[wanted.by], ""

    def _add_requests(self) -> None:
        zone, models = self._query.period.zone, self._made.models
        for work, requests in by_work(self._made, self._inputs):
            if not self._query.filter.admits(work):
                continue
            client, ticket = self._clients.of_work(work), ticket_name(work, self._clients)
            for day, own in by_day(requests, zone):
                place = Place(day, work.person, work.project, ticket)
                for model, its in self._by_model(own):
                    names = {"model": models[model].name, "agent": work.agent, "session": work.session_id}
                    if key := self._key(place, client, **names):
                        self._add(key, work, its)

    def _by_model(self, requests: list[StoredRequest]) -> list[tuple[int, list[StoredRequest]]]:
        """The requests of each model, if models are the rows, and otherwise all of them as one."""
        if self._wanted.by != "model":
            return [(requests[0][1], requests)]
        models = {request[1] for request in requests}
        return [(model, [request for request in requests if request[1] == model]) for model in models]

    def _add(self, key: _Key, work: Work, requests: list[StoredRequest]) -> None:
        if work.ignored:
            self._ignored += len(requests)
            return
        self._spending[key].add(requests, self._tariffs)
        if requests[-1][0] >= self._latest.get(work.session_id, (0,))[0]:
            self._latest[work.session_id] = requests[-1][0], work

    def _add_swept(self) -> None:
        """Add the totals of swept days, which know no session."""
        for day, work, swept in () if self._wanted.by == "session" else swept_usage(self._query):
            place = Place(day, work.person, work.project, swept.ticket)
            key = self._key(place, self._clients.of_work(work), model=swept.model, agent=swept.agent)
            if key and swept.ignored:
                self._ignored += swept.sums[0]
            elif key:
                self._spending[key].swept.append(swept)

    def _times(self) -> tuple[defaultdict[_Key, Time], Time]:
        """The time of each row, and that of all rows, in which no minute counts twice."""
        wanted = self._wanted
        if not wanted.has_time:
            return defaultdict(Time), Time()
        needs_tickets = wanted.by == "ticket" or wanted.ticket is not None
        days = day_times(
            self._inputs.work, self._query, self._clients.ticket_keys_of if needs_tickets else None
        )

        def key_of(place: Place) -> _Key | None:
            client = self._clients.client_of(place.project, place.person, in_editor=True)
            return self._key(place, client or place.project)

        return add_up_times(days, key_of), add_up_times(days, lambda place: key_of(place) and True)[True]

    def _figures(self, spent: Iterable[Spending], time: Time) -> dict[str, Any]:
        minutes = {"focus_minutes": as_number(time.you), "agent_minutes": time.agents}
        return asdict(add_up_spending(spent)) | (minutes if self._wanted.has_time else {})

    def _describe_sessions(self, rows: list[UsageRow]) -> None:
        titles = {session.blank.session_id: session.title for session in self._made.sessions}
        for row in rows:
            minute, work = self._latest[row.key]
            row.title, row.agent, row.project = titles[row.key], work.agent, work.project
            row.person = work.person
            row.date = local_time(minute, self._query.period.zone).date()

    def _notices(self, totals: UsageSum) -> Iterator[str]:
        client, spending = self._wanted.client, self._spending.values()
        # A report on one person may be a member's, who must not learn the other clients' names.
        if client and not (spending or self._query.filter.person or client in self._clients.terms):
            yield f"There is no client {client[:100]!r}.{did_you_mean(client, self._clients.terms)}"
        swept = add_up_spending(Spending(own.swept) for own in spending)
        if unpriced := totals.unpriced_requests - swept.unpriced_requests:
            yield _no_price(unpriced, sorted(self._tariffs.unpriced))
        if swept.unpriced_requests:
            left_out = counted(swept.unpriced_requests, "request")
            yield f"The cost leaves out {left_out} that had no price when their days were swept."
        if totals.underpriced_requests:
            conditions = {name for own in spending for name in own.unpriced_conditions()}
            yield _lower_bound(totals.underpriced_requests, conditions)
        if self._ignored:
            yield f"Left out {counted(self._ignored, 'request')} in ignored time."
        if self._wanted.has_time and self._query.filter.agent and self._query.swept.days:
            yield "You and Agents leave out the days past retention, whose totals aren't kept by agent."


def _no_price(requests: int, models: list[str]) -> str:
    left_out = f"The cost leaves out {counted(requests, 'request')}, since"
    if models == [UNKNOWN]:
        return f"{left_out} their agent recorded no model."
    # With no number in them, since a 0 that was left in would make the model look free.
    tables = (
        f'[prices.{msgspec.json.encode(model).decode()}]\ninput = "PRICE"\noutput = "PRICE"'
        for model in [name for name in models if name != UNKNOWN][:3]
    )
    return (
        f"{left_out} no price is known for "
        f"{', '.join(map(repr, models))}. A newer list may have it: run `uv tool upgrade minutebook`, "
        "or in a clone `uv sync --upgrade-package genai-prices`, or with pip `pip install -U genai-prices`. "
        "Or add this to the `config.toml` that `minutebook doctor` names, and put the prices in USD per "
        "million tokens in place of each PRICE:\n" + "\n".join(tables)
    )


def _lower_bound(requests: int, conditions: set[str]) -> str:
    causes = ["their agent recorded only part of their tokens, or none"] if PARTIAL in conditions else []
    if others := sorted(conditions - {PARTIAL}):
        causes.append(f"the list has no price for {', '.join(others)}")
    return f"The cost of {counted(requests, 'request')} is a lower bound, since {', or '.join(causes)}."
