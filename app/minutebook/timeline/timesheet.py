"""One row per client, person and local day."""

import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from os.path import expanduser
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from minutebook.errors import InvalidInput
from minutebook.settings import ClientSettings
from minutebook.timeline.shares import Claim, Share, share_out
from minutebook.timeline.spans import Span, intersect, join, length, split, subtract
from minutebook.timeline.work import Query, Work, all_spans, group, worked_spans
from minutebook.values import counted, normalize_folder

Basis = Literal["active", "blocks"]
Overlap = Literal["split", "each"]


class Options(Struct, frozen=True):
    """`basis` and `round_to` beat a client's own."""

    client: str | None = None
    basis: Basis | None = None
    round_to: int | None = None
    overlap: Overlap = "split"
    include_unattended: bool = False
    include_estimated: bool = False

    def includes(self, work: Work) -> bool:
        return (self.include_unattended or not work.unattended) and (
            self.include_estimated or not work.estimated
        )


class Row(Struct, omit_defaults=True):
    """`minutes` is the shared time on the chosen basis. The two figures before it are not shared."""

    date: datetime.date
    client: str
    person: str
    active_minutes: int
    block_minutes: int
    minutes: float
    billed_minutes: int
    amount: str | None = None
    currency: str | None = None


class Sum(Struct):
    """`amounts` is by currency, which is empty for a rate that has none."""

    active_minutes: int
    block_minutes: int
    minutes: float
    billed_minutes: int
    amounts: dict[str, str]


class Account(Struct):
    client: str
    basis: Basis
    round_to: int
    rate: str | None
    currency: str | None
    totals: Sum


class LeftOut(Struct):
    unattended_minutes: int = 0
    estimated_minutes: int = 0


class Timesheet(Struct):
    rows: list[Row]
    totals: Sum
    clients: list[Account]
    left_out: LeftOut
    notices: list[str]


class Line(NamedTuple):
    """A row, with what other tools' formats need beside it."""

    row: Row
    exact: Fraction
    terms: ClientSettings
    first_minute: int
    projects: list[str]


class Bill(NamedTuple):
    sheet: Timesheet
    lines: list[Line]


class _Client(NamedTuple):
    name: str
    terms: ClientSettings


def bill(work: Iterable[Work], query: Query, clients: Mapping[str, ClientSettings], options: Options) -> Bill:
    def client_of(project: str, its: Iterable[Work]) -> _Client:
        name, terms = _find_client(project, {each.root for each in its}, clients)
        return _Client(
            name,
            replace(terms, basis=options.basis or terms.basis, round_to=options.round_to or terms.round_to),
        )

    lines, left_out, estimated = list[Line](), LeftOut(), 0
    for own in group(work, lambda each: each.person).values():
        by_client: dict[_Client, list[Work]] = {}
        for project, its in group(own, lambda each: each.project).items():
            by_client.setdefault(client_of(project, its), []).extend(its)
        # Shared before any filter, so that asking for one client doesn't give it the others' halves.
        claims = {
            client: _claim(filter(options.includes, its), client, query.gap)
            for client, its in by_client.items()
        }
        shares = share_out(claims) if options.overlap == "split" else {}
        for client, its in by_client.items():
            if options.client in (None, client.name):
                shown = list(filter(query.filter.admits, its))
                billed = list(filter(options.includes, shown))
                # What a filter hides is work all the same, and no pause for the rest to claim.
                own_claim = _claim(billed, client, query.gap)
                claimed = subtract(own_claim.claimed, subtract(claims[client].worked, own_claim.worked))
                lines += _lines(client, billed, claimed, shares.get(client), query)
                _count_left_out(shown, claimed, options, query, left_out)
                estimated += _minutes_beyond(billed, join(worked_spans(billed)), query)
    lines.sort(key=lambda line: (line.row.date, line.row.client, line.row.person))
    accounts = [
        _account([line for line in lines if line.row.client == name])
        for name in sorted({line.row.client for line in lines})
    ]
    notices = _notices(left_out, estimated)
    if options.client is not None and not (lines or options.client in clients):
        notices.append(
            f"No client in the settings, and no project with work, is named {options.client[:100]!a}."
        )
    return Bill(Timesheet([line.row for line in lines], _sum(lines), accounts, left_out, notices), lines)


def _find_client(
    project: str, roots: set[str], clients: Mapping[str, ClientSettings]
) -> tuple[str, ClientSettings]:
    matching = [
        name
        for name, terms in clients.items()
        if any(
            fnmatchcase(text, normalize_folder(expanduser(glob)))
            for glob in terms.projects
            for text in (project, *roots)
        )
    ]
    if len(matching) > 1:
        raise InvalidInput(
            f"The project {project!r} matches the clients {' and '.join(map(repr, matching))}. "
            "Change their `projects` so that only one does.",
            "ambiguous_client",
        )
    name = matching[0] if matching else project
    return name, clients.get(name, ClientSettings())


def _claim(work: Iterable[Work], client: _Client, gap: int) -> Claim:
    worked = join(all_spans(work))
    return Claim(worked, join(worked, gap) if client.terms.basis == "blocks" else worked)


def _lines(
    client: _Client, work: Sequence[Work], claim: list[Span], share: Share | None, query: Query
) -> Iterator[Line]:
    days, terms = query.period.days, client.terms
    projects = {
        name: split(days, all_spans(its)) for name, its in group(work, lambda each: each.project).items()
    }
    measures = join(worked_spans(work)), join(all_spans(work), query.gap), claim
    for index, (active, blocks, claimed) in enumerate(
        zip(*(split(days, each) for each in measures), strict=True)
    ):
        if not blocks:
            continue
        exact = share.within(claimed) if share else Fraction(length(claimed))
        billed = math.ceil(exact / terms.round_to) * terms.round_to
        row = Row(
            query.period.dates[index],
            client.name,
            work[0].person,
            length(active),
            length(blocks),
            _number(exact),
            billed,
        )
        if terms.rate is not None:
            cents = math.floor(Fraction(terms.rate) * billed * 100 / 60 + Fraction(1, 2))
            row.amount, row.currency = f"{Decimal(cents) / 100:.2f}", terms.currency
        yield Line(
            row,
            exact,
            terms,
            (claimed or blocks)[0][0],
            sorted(name for name in projects if projects[name][index]),
        )


def _minutes_beyond(work: Iterable[Work], known: Sequence[Span], query: Query) -> int:
    return length(intersect([query.period.span], subtract(join(all_spans(work)), known)))


def _count_left_out(
    work: Sequence[Work], claimed: list[Span], options: Options, query: Query, left_out: LeftOut
) -> None:
    def gained(**more: bool) -> int:
        return _minutes_beyond(filter(replace(options, **more).includes, work), claimed, query)

    if not all(map(options.includes, work)):
        left_out.unattended_minutes += gained(include_unattended=True)
        left_out.estimated_minutes += gained(include_estimated=True)


def _notices(left_out: LeftOut, estimated: int) -> list[str]:
    counts = {"unattended": left_out.unattended_minutes, "estimated": left_out.estimated_minutes}
    found = [f"Left out {counted(count, f'{kind} minute')}." for kind, count in counts.items() if count]
    return [*found, f"Includes {counted(estimated, 'estimated minute')}."] if estimated else found


def _sum(lines: Sequence[Line]) -> Sum:
    rows, amounts = [line.row for line in lines], dict[str, Decimal]()
    for row in rows:
        if row.amount is not None:
            amounts[row.currency or ""] = amounts.get(row.currency or "", 0) + Decimal(row.amount)
    return Sum(
        sum(row.active_minutes for row in rows),
        sum(row.block_minutes for row in rows),
        _number(sum((line.exact for line in lines), Fraction())),
        sum(row.billed_minutes for row in rows),
        {currency: f"{amount:.2f}" for currency, amount in sorted(amounts.items())},
    )


def _number(exact: Fraction) -> float:
    return exact.numerator if exact.denominator == 1 else float(exact)


def _account(lines: Sequence[Line]) -> Account:
    terms = lines[0].terms
    rate = None if terms.rate is None else f"{terms.rate:f}"
    return Account(lines[0].row.client, terms.basis, terms.round_to, rate, terms.currency, _sum(lines))
