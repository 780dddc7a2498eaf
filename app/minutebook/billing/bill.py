"""Work out a bill: one line for each client, person and local day."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from minutebook.billing.shares import Claim, Share, share_out
from minutebook.billing.terms import Options, Terms, client_of, terms_for
from minutebook.config.settings import ClientSettings
from minutebook.timeline.blocks import block_spans
from minutebook.timeline.spans import Span, intersect, join, length, split, subtract
from minutebook.timeline.work import Query, Work, all_spans, group, worked_spans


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


def work_out(
    work: Sequence[Work], query: Query, clients: Mapping[str, ClientSettings], options: Options
) -> Bill:
    bill = Bill()
    for own in group(work, lambda each: each.person).values():
        by_client = _by_client(own, clients)
        terms = {client: terms_for(client, clients, options) for client in by_client}
        # Shared before any filter, so that asking for one client doesn't give it the others' halves.
        claims = {
            client: _claim(filter(options.includes, its), terms[client], query)
            for client, its in by_client.items()
        }
        shares = share_out(claims) if options.overlap == "split" else {}
        for client, its in by_client.items():
            if options.client in (None, client):
                _add_client(
                    bill, query.select(its), terms[client], claims[client], shares.get(client), query, options
                )
    bill.lines.sort(key=lambda line: (line.date, line.terms.client, line.person))
    return bill


def _by_client(work: Iterable[Work], clients: Mapping[str, ClientSettings]) -> dict[str, list[Work]]:
    found: dict[str, list[Work]] = {}
    for project, its in group(work, lambda each: each.project).items():
        client = client_of(project, {each.root for each in its}, clients)
        found.setdefault(client, []).extend(its)
    return found


def _claim(work: Iterable[Work], terms: Terms, query: Query) -> Claim:
    worked = join(all_spans(work))
    if terms.basis == "blocks":
        return Claim(worked, join(worked, query.gap))
    return Claim(worked, worked)


def _add_client(
    bill: Bill,
    shown: list[Work],
    terms: Terms,
    whole: Claim,
    share: Share | None,
    query: Query,
    options: Options,
) -> None:
    """`shown` is the client's work that passes the filters, and `whole` its claim without them."""
    billed = [each for each in shown if options.includes(each)]
    own = _claim(billed, terms, query)
    # What a filter hides is work all the same, and no pause for the rest to claim.
    hidden = subtract(whole.worked, own.worked)
    claimed = subtract(own.claimed, hidden)
    bill.lines += _lines(billed, terms, claimed, share, query)
    bill.included_estimated += _minutes_beyond(billed, join(worked_spans(billed)), query)
    if len(billed) < len(shown):
        with_unattended = filter(replace(options, include_unattended=True).includes, shown)
        with_estimated = filter(replace(options, include_estimated=True).includes, shown)
        bill.left_out_unattended += _minutes_beyond(with_unattended, claimed, query)
        bill.left_out_estimated += _minutes_beyond(with_estimated, claimed, query)


def _lines(
    work: Sequence[Work], terms: Terms, claimed: list[Span], share: Share | None, query: Query
) -> Iterator[Line]:
    days = query.period.days
    active_by_day = split(days, join(worked_spans(work)))
    blocks_by_day = split(days, block_spans(work, query.gap))
    claimed_by_day = split(days, claimed)
    projects = {
        name: split(days, all_spans(its)) for name, its in group(work, lambda each: each.project).items()
    }
    for index, day in enumerate(query.period.dates):
        blocks = blocks_by_day[index]
        if not blocks:
            continue
        spans = claimed_by_day[index]
        yield Line(
            date=day,
            person=work[0].person,
            terms=terms,
            active_minutes=length(active_by_day[index]),
            block_minutes=length(blocks),
            exact=share.within(spans) if share else Fraction(length(spans)),
            first_minute=(spans or blocks)[0][0],
            projects=sorted(name for name, by_day in projects.items() if by_day[index]),
        )


def _minutes_beyond(work: Iterable[Work], known: Sequence[Span], query: Query) -> int:
    """The work's minutes in the period that lie outside the known spans."""
    beyond = subtract(join(all_spans(work)), known)
    return length(intersect([query.period.span], beyond))
