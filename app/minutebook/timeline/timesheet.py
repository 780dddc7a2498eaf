"""One row per client, person and local day."""

import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cache
from os.path import expanduser
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from minutebook.errors import InvalidInput
from minutebook.settings import ClientSettings
from minutebook.timeline.shares import Claim, Share, share_out
from minutebook.timeline.spans import Span, intersect, join, length, split
from minutebook.timeline.work import Query, Work, all_spans, group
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
    @cache
    def client_of(project: str, root: str) -> _Client:
        name, terms = _find_client(project, root, clients)
        return _Client(
            name,
            replace(terms, basis=options.basis or terms.basis, round_to=options.round_to or terms.round_to),
        )

    lines, left_out = list[Line](), LeftOut()
    for own in group(work, lambda each: each.person).values():
        by_client = group(own, lambda each: client_of(each.project, each.root))
        # Shared before any filter, so that asking for one client doesn't give it the others' halves.
        claims = {
            client: _claim(filter(options.includes, its), client, query.gap)
            for client, its in by_client.items()
        }
        shares = share_out(claims) if options.overlap == "split" else {}
        for client, its in by_client.items():
            if options.client in (None, client.name):
                shown = list(filter(query.filter.admits, its))
                lines += _lines(client, list(filter(options.includes, shown)), shares.get(client), query)
                _count_left_out(shown, options, query, left_out)
    lines.sort(key=lambda line: (line.row.date, line.row.client, line.row.person))
    accounts = [
        _account([line for line in lines if line.row.client == name])
        for name in sorted({line.row.client for line in lines})
    ]
    return Bill(
        Timesheet([line.row for line in lines], _sum(lines), accounts, left_out, _notices(left_out)), lines
    )


def _find_client(
    project: str, root: str, clients: Mapping[str, ClientSettings]
) -> tuple[str, ClientSettings]:
    matching = [
        name
        for name, terms in clients.items()
        if any(
            fnmatchcase(text, normalize_folder(expanduser(glob)))
            for glob in terms.projects
            for text in (project, root)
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


def _lines(client: _Client, work: Sequence[Work], share: Share | None, query: Query) -> Iterator[Line]:
    days, terms, worked = query.period.days, client.terms, join(all_spans(work))
    projects = {
        name: split(days, all_spans(its)) for name, its in group(work, lambda each: each.project).items()
    }
    for index, (active, blocks) in enumerate(
        zip(split(days, worked), split(days, join(worked, query.gap)), strict=True)
    ):
        if not blocks:
            continue
        claimed = blocks if terms.basis == "blocks" else active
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


def _count_left_out(work: Sequence[Work], options: Options, query: Query, left_out: LeftOut) -> None:
    def minutes(options: Options) -> int:
        frames: list[Span] = [query.period.span]
        return length(intersect(frames, join(all_spans(filter(options.includes, work)))))

    if not all(map(options.includes, work)):
        left_out.unattended_minutes += minutes(replace(options, include_unattended=True)) - minutes(options)
        left_out.estimated_minutes += minutes(replace(options, include_estimated=True)) - minutes(options)


def _notices(left_out: LeftOut) -> list[str]:
    counts = {"unattended": left_out.unattended_minutes, "estimated": left_out.estimated_minutes}
    return [f"Left out {counted(count, f'{kind} minute')}." for kind, count in counts.items() if count]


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
