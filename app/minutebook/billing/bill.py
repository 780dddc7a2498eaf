"""Work out a bill: one line for each client, person and local day."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from minutebook.billing.clients import Clients
from minutebook.billing.shares import Claim, Share, share_out
from minutebook.billing.terms import Options, Terms, terms_for
from minutebook.timeline.attention import Attention
from minutebook.timeline.blocks import block_spans
from minutebook.timeline.spans import Span, intersect, join, length, split, subtract
from minutebook.timeline.work import Query, Work, all_spans, group, running_spans, worked_spans


class Line(NamedTuple):
    """`exact` is the client's share of the day, before rounding. The two figures before it are not shared."""

    date: date
    person: str
    terms: Terms
    active_minutes: int
    block_minutes: int
    exact: Fraction
    first_minute: int
    projects: list[str]

    @property
    def billed_minutes(self) -> int:
        return self.terms.billed_minutes(self.exact)

    @property
    def amount(self) -> Decimal | None:
        return self.terms.amount(self.billed_minutes)


@dataclass
class Bill:
    lines: list[Line] = field(default_factory=list)
    # The minutes that each `include` option would add.
    left_out_unattended: int = 0
    left_out_estimated: int = 0
    # The billed minutes that only a fallback span accounts for.
    included_estimated: int = 0
    # On the attended basis: the minutes that were taken as acts because their kind is unknown.
    assumed_acts: int = 0
    # On the other bases, by client: its share of the billed minutes that were far from any act.
    far_from_acts: defaultdict[str, Fraction] = field(default_factory=lambda: defaultdict(Fraction))
    # Whichever client was asked for: the minutes of work that has none, and those of each of its projects.
    unassigned_minutes: int = 0
    unassigned_projects: Counter[str] = field(default_factory=Counter)


def work_out(work: Sequence[Work], query: Query, clients: Clients, options: Options) -> Bill:
    biller = _Biller(query, clients, options, Attention(work, query.attention))
    for own in group(work, lambda each: each.person).values():
        biller.add_person(own)
    biller.bill.lines.sort(key=lambda line: (line.date, line.terms.client, line.person))
    return biller.bill


class _Biller:
    def __init__(self, query: Query, clients: Clients, options: Options, attention: Attention) -> None:
        self._query = query
        self._clients = clients
        self._options = options
        self._attention = attention
        self.bill = Bill()

    def add_person(self, work: Sequence[Work]) -> None:
        options = self._options
        # A project without a client is billed as its own.
        by_client = group(work, lambda each: self._clients.client_of(each.project) or each.project)
        terms = {client: terms_for(client, self._clients.settings, options) for client in by_client}
        # Shared before any filter, so that asking for one client doesn't give it the others' halves.
        claims = {
            client: self._claim(self._billable(its), terms[client]) for client, its in by_client.items()
        }
        shares = share_out(claims) if options.overlap == "split" else {}
        shown = [client for client in by_client if options.client in (None, client)]
        for client in shown:
            self._add_client(
                self._query.select(by_client[client]), terms[client], claims[client], shares.get(client)
            )
        if any(
            terms[client].basis == "attended" and self._query.select(by_client[client]) for client in shown
        ):
            self.bill.assumed_acts += self._minutes(join(span for each in work for span in each.unknown))
        self._count_unassigned(work)

    def _billable(self, work: Iterable[Work]) -> list[Work]:
        return [each for each in work if self._options.includes(each)]

    def _claim(self, work: Sequence[Work], terms: Terms) -> Claim:
        worked = join(all_spans(work))
        if terms.basis == "active":
            return Claim(worked, worked)
        if terms.basis == "blocks":
            return Claim(worked, join(worked, self._query.gap))
        # What an `include` option lets in is billed in full, since it is seldom near an act.
        included = all_spans(each for each in work if each.unattended or each.estimated)
        claimed = join([*self._attention.attended(work, self._query.gap), *included])
        return Claim(intersect(claimed, worked), claimed)

    def _add_client(self, shown: list[Work], terms: Terms, whole: Claim, share: Share | None) -> None:
        """`shown` is the client's work that passes the filters, and `whole` its claim without them."""
        billed = self._billable(shown)
        own = self._claim(billed, terms)
        # Minutes of the work that a filter hides would look like pauses, and must not be billed as such.
        hidden = subtract(whole.worked, own.worked)
        claimed = subtract(own.claimed, hidden)
        self.bill.lines += self._lines(billed, terms, claimed, share)
        self.bill.included_estimated += self._minutes_beyond(billed, join(worked_spans(billed)))
        if len(billed) < len(shown):
            self._count_left_out(shown, claimed)
        if billed and terms.basis != "attended":
            # What an `include` option lets in is no surprise.
            included = all_spans(each for each in billed if each.unattended or each.estimated)
            expected = join([*self._attention.near_acts(billed[0].person), *included])
            far = intersect([self._query.period.span], subtract(claimed, expected))
            self.bill.far_from_acts[terms.client] += _share_of(far, share)

    def _count_left_out(self, shown: Sequence[Work], claimed: list[Span]) -> None:
        left_out = [each for each in shown if not self._options.includes(each)]
        self.bill.left_out_unattended += self._minutes_beyond(
            (each for each in left_out if each.unattended), claimed
        )
        self.bill.left_out_estimated += self._minutes_beyond(
            (each for each in left_out if each.estimated), claimed
        )

    def _count_unassigned(self, work: Sequence[Work]) -> None:
        unassigned = [
            each
            for each in self._billable(self._query.select(work))
            if not self._clients.client_of(each.project)
        ]
        self.bill.unassigned_minutes += self._minutes(join(all_spans(unassigned)))
        for project, its in group(unassigned, lambda each: each.project).items():
            self.bill.unassigned_projects += Counter({project: self._minutes(join(all_spans(its)))})

    def _lines(
        self, work: Sequence[Work], terms: Terms, claimed: list[Span], share: Share | None
    ) -> Iterator[Line]:
        days = self._query.period.days
        active_by_day = split(days, join(worked_spans(work)))
        blocks_by_day = split(days, block_spans(work, self._query.gap))
        claimed_by_day = split(days, claimed)
        projects = {
            name: split(days, [*all_spans(its), *(running_spans(its) if terms.basis == "attended" else ())])
            for name, its in group(work, lambda each: each.project).items()
        }
        for index, day in enumerate(self._query.period.dates):
            blocks = blocks_by_day[index]
            spans = claimed_by_day[index]
            if not (blocks or spans):
                continue
            yield Line(
                date=day,
                person=work[0].person,
                terms=terms,
                active_minutes=length(active_by_day[index]),
                block_minutes=length(blocks),
                exact=_share_of(spans, share),
                first_minute=(spans or blocks)[0][0],
                projects=sorted(name for name, by_day in projects.items() if by_day[index]),
            )

    def _minutes(self, spans: Iterable[Span]) -> int:
        """Those in the period."""
        return length(intersect([self._query.period.span], spans))

    def _minutes_beyond(self, work: Iterable[Work], known: Sequence[Span]) -> int:
        return self._minutes(subtract(join(all_spans(work)), known))


def _share_of(spans: Sequence[Span], share: Share | None) -> Fraction:
    return share.within(spans) if share else Fraction(length(spans))
