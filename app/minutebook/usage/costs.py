"""The usage report: what the agents' requests cost, by client, ticket or another key."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

import msgspec
from msgspec.structs import asdict

from minutebook.agents.base.tally import PARTIAL
from minutebook.billing.calculation.closed import Billings
from minutebook.billing.calculation.timesheet import Cost
from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.terms import client_terms, ticket_keys
from minutebook.common.clock import local_time
from minutebook.common.text import closest, counted
from minutebook.common.values import UNKNOWN
from minutebook.config.settings import Settings
from minutebook.models import UsageKey, UsageReport, UsageRow
from minutebook.store.billing.inputs import StoredUsage
from minutebook.store.reports.requests import FoundRequests, StoredRequest
from minutebook.store.reports.work import FoundWork
from minutebook.timeline.tickets import ticket_of
from minutebook.timeline.work import Query, Work
from minutebook.usage.prices import PriceList
from minutebook.usage.spending import Spending, Tariffs, add_up_spending, by_day, by_work, swept_usage


def usage_report(
    stored: StoredUsage, settings: Settings, query: Query, by: UsageKey, client: str | None
) -> UsageReport:
    return _Summary(stored, settings, query, by).report(client)


def costs_by_client(
    made: FoundRequests, found: FoundWork, inputs: Inputs, settings: Settings, query: Query
) -> dict[str, Cost]:
    """What the agents' requests cost each client of a timesheet, and each of its tickets."""
    clients = inputs.clients
    tariffs = Tariffs(PriceList(settings.prices), made.models)
    by_client: defaultdict[str, dict[str, Spending]] = defaultdict(lambda: defaultdict(Spending))
    for work, requests in by_work(made, found, Billings(inputs.closed, clients)):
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


def ticket_name(work: Work, clients: Clients) -> str:
    """It is empty for work with no branch."""
    return ticket_of(work, ticket_keys(clients.terms.get(clients.of_work(work)))) or ""


class _Summary:
    def __init__(self, stored: StoredUsage, settings: Settings, query: Query, by: UsageKey) -> None:
        self._stored = stored
        self._query = query
        self._by = by
        terms = client_terms(settings, stored.clients)
        self._clients = Clients(terms, stored.projects, stored.named_projects)
        self._tariffs = Tariffs(PriceList(settings.prices), stored.requests.models)

    def report(self, client: str | None) -> UsageReport:
        # By key and client. Only tickets are told apart by client, since two may each have a #12.
        spending: defaultdict[tuple[str, str], Spending] = defaultdict(Spending)
        ignored = 0
        # By session: its last request's minute, with that work.
        latest: dict[str, tuple[int, Work]] = {}
        billings = Billings(map(Closed.of, self._stored.statements), self._clients)
        for work, requests in by_work(self._stored.requests, self._stored.found, billings):
            if not self._query.filter.admits(work) or (client and self._clients.of_work(work) != client):
                continue
            if work.ignored:
                ignored += len(requests)
                continue
            if requests[-1][0] >= latest.get(work.session_id, (0,))[0]:
                latest[work.session_id] = requests[-1][0], work
            whose = self._clients.of_work(work) if self._by == "ticket" else None
            for key, own in self._keyed(work, requests):
                spending[key, whose or ""].add(own, self._tariffs)
        ignored += self._add_swept(spending, client)
        totals = add_up_spending(spending.values())
        notices = []
        # A report on one person may be a member's, who must not learn the other clients' names.
        if client and not (spending or self._query.filter.person or client in self._clients.terms):
            meant = closest(client[:100], self._clients.terms)
            notices.append(
                f"There is no client {client[:100]!r}." + (f" Did you mean {meant!r}?" if meant else "")
            )
        swept = add_up_spending(Spending(own.swept) for own in spending.values())
        if unpriced := totals.unpriced_requests - swept.unpriced_requests:
            notices.append(_no_price(unpriced, sorted(self._tariffs.unpriced)))
        if swept.unpriced_requests:
            left_out = counted(swept.unpriced_requests, "request")
            notices.append(f"The cost leaves out {left_out} that had no price when their days were swept.")
        if totals.underpriced_requests:
            conditions = {name for own in spending.values() for name in own.unpriced_conditions()}
            notices.append(_lower_bound(totals.underpriced_requests, conditions))
        if ignored:
            notices.append(f"Left out {counted(ignored, 'request')} in ignored time.")
        return UsageReport(self._rows(spending, latest), totals, notices)

    def _add_swept(self, spending: defaultdict[tuple[str, str], Spending], client: str | None) -> int:
        """Add the totals of swept days, which know no session. Counts the requests in ignored time."""
        ignored = 0
        for day, work, swept in () if self._by == "session" else swept_usage(self._query):
            whose = self._clients.of_work(work)
            if client and whose != client:
                continue
            if swept.ignored:
                ignored += swept.sums[0]
                continue
            stored_keys = {"model": swept.model, "day": day.isoformat(), "ticket": swept.ticket}
            key = stored_keys[self._by] if self._by in stored_keys else self._key_of(work)
            spending[key, whose if self._by == "ticket" else ""].swept.append(swept)
        return ignored

    def _keyed(self, work: Work, requests: list[StoredRequest]) -> Iterable[tuple[str, list[StoredRequest]]]:
        if self._by == "model":
            models = self._stored.requests.models
            ids = {request[1] for request in requests}
            return [
                (models[each].name, [request for request in requests if request[1] == each]) for each in ids
            ]
        if self._by == "day":
            return ((day.isoformat(), own) for day, own in by_day(requests, self._query.period.zone))
        return [(self._key_of(work), requests)]

    def _key_of(self, work: Work) -> str:
        if self._by == "client":
            return self._clients.of_work(work)
        if self._by == "ticket":
            return ticket_name(work, self._clients)
        keys = {
            "project": work.project,
            "agent": work.agent,
            "session": work.session_id,
            "person": work.person,
        }
        return keys[self._by]

    def _rows(
        self, spending: dict[tuple[str, str], Spending], latest: dict[str, tuple[int, Work]]
    ) -> list[UsageRow]:
        rows = [
            UsageRow(key=key, client=client or None, **asdict(add_up_spending([spending[key, client]])))
            for key, client in sorted(spending)
        ]
        if self._by == "session":
            titles = {session.blank.session_id: session.title for session in self._stored.requests.sessions}
            for row in rows:
                minute, work = latest[row.key]
                row.title, row.agent, row.project = titles[row.key], work.agent, work.project
                row.person = work.person
                row.date = local_time(minute, self._query.period.zone).date()
        if self._by != "day":
            rows.sort(key=lambda row: (-Decimal(row.cost_usd), -row.requests))
        return rows


def _no_price(requests: int, models: list[str]) -> str:
    left_out = f"The cost leaves out {counted(requests, 'request')}, since"
    if models == [UNKNOWN]:
        return f"{left_out} their agent recorded no model."
    tables = (
        f"[prices.{msgspec.json.encode(model).decode()}]\ninput = 0.00\noutput = 0.00"
        for model in [name for name in models if name != UNKNOWN][:3]
    )
    return (
        f"{left_out} no price is known for "
        f"{', '.join(map(repr, models))}. A newer list may have it: run `uv tool upgrade minutebook`, "
        "or in a clone `uv sync --upgrade-package genai-prices`, or with pip `pip install -U genai-prices`. "
        "Or add this to the `config.toml` that `minutebook doctor` names, and put the prices in USD per "
        "million tokens in place of the zeros:\n" + "\n".join(tables)
    )


def _lower_bound(requests: int, conditions: set[str]) -> str:
    causes = ["their agent recorded only part of their tokens"] if PARTIAL in conditions else []
    if others := sorted(conditions - {PARTIAL}):
        causes.append(f"the list has no price for {', '.join(others)}")
    return f"The cost of {counted(requests, 'request')} is a lower bound, since {', or '.join(causes)}."
