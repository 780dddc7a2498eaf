"""Closing a client's period, and what can happen to a statement after that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import msgspec
from msgspec.structs import asdict

from minutebook.billing import documents
from minutebook.billing.bill import refuse_ties, work_out
from minutebook.billing.books import Books
from minutebook.billing.changes import changes, late_lines, rounding_surplus
from minutebook.billing.expiry import count_evidence, expired_minutes
from minutebook.billing.records import Closed, Frozen, add_up
from minutebook.billing.sheet import notices_on_time
from minutebook.billing.terms import Options
from minutebook.billing.timesheets import Timesheets
from minutebook.common.clock import MINUTE, format_instant, format_optional, local_time
from minutebook.common.folders import is_absolute
from minutebook.common.ids import check_session_id
from minutebook.common.text import closest, duration
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import NewStatement, Statement, StatementSummary
from minutebook.store.billing import statements
from minutebook.store.billing.inputs import StoredBooks
from minutebook.store.billing.statements import StatementCount, StatementRow
from minutebook.timeline.period import choose_period
from minutebook.timeline.work import Query


@dataclass
class _Draft:
    frozen: Frozen
    seen: StatementCount
    notices: list[str]
    supplements: int | None = None


@dataclass(frozen=True)
class Statements:
    timesheets: Timesheets

    async def every(self, session_id: str | None = None) -> list[StatementSummary]:
        named = check_session_id(session_id) if session_id else None
        rows = await self.timesheets.reports.store.read(statements.every, named)
        return [_summary(Closed.of(row)) for row in reversed(rows)]

    async def get(self, statement_id: int) -> Statement:
        closed = await self._load(statement_id)
        answer = _answer(closed)
        query = self.timesheets.query_for(closed.frozen.period)

        def review(books: Books, _: StoredBooks) -> None:
            answer.changes = changes(closed, books, query)
            answer.notices = _expiry_notices(closed, books)

        if closed.row.voided_at is None:
            await self.timesheets.compute(query, review)
        return answer

    async def document(self, statement_id: int, form: Literal["html", "csv"]) -> tuple[StatementSummary, str]:
        row, text = await self.timesheets.reports.store.read(statements.document, statement_id, form)
        return _summary(Closed.of(row)), text

    async def preview(self, new: NewStatement) -> Statement:
        query = self._query(new)
        sender = await self._sender(new)
        draft = await self.timesheets.compute(query, partial(self._draft, new.client, sender, query))
        return _answer(self._closed(draft, statement_id=0), draft.notices)

    async def close(self, new: NewStatement) -> Statement:
        query = self._query(new)
        sender = await self._sender(new)
        return await self._store(query, partial(self._draft, new.client, sender, query))

    async def preview_supplement(self, statement_id: int) -> Statement:
        closed = await self._load(statement_id)
        query = self.timesheets.query_for(closed.frozen.period)
        draft = await self.timesheets.compute(query, partial(_draft_supplement, closed, query))
        return _answer(self._closed(draft, statement_id=0), draft.notices)

    async def supplement(self, statement_id: int) -> Statement:
        closed = await self._load(statement_id)
        query = self.timesheets.query_for(closed.frozen.period)
        return await self._store(query, partial(_draft_supplement, closed, query))

    async def void(self, statement_id: int) -> Statement:
        reports = self.timesheets.reports
        voided = await reports.store.write(statements.void, statement_id, reports.clock())
        closed = await self._load(statement_id)
        notices = [f"Its supplement {each} is void too." for each in voided if each != statement_id]
        query = self.timesheets.query_for(closed.frozen.period)
        notices += await self.timesheets.compute(query, lambda books, _: _expiry_notices(closed, books))
        return _answer(closed, notices)

    async def _load(self, statement_id: int) -> Closed:
        return Closed.of(await self.timesheets.reports.store.read(statements.get, statement_id))

    async def _sender(self, new: NewStatement) -> str:
        if new.sender is not None:
            return " ".join(new.sender.split())
        latest = await self.timesheets.reports.store.read(statements.latest)
        return Closed.of(latest).frozen.sender if latest else ""

    def _query(self, new: NewStatement) -> Query:
        reports = self.timesheets.reports
        zone = reports.settings.zone(new.tz)
        today = choose_period(reports.clock(), zone).last
        period = choose_period(reports.clock(), zone, first=new.first, last=new.last)
        if period.last > today:
            raise InvalidInput(f"A statement can't reach past today, {today}.", "invalid_range")
        if period.span[0] < 0:
            raise InvalidInput("A statement can't begin before 1970.", "invalid_range")
        return self.timesheets.query_for(period)

    def _draft(self, client: str, sender: str, query: Query, books: Books, stored: StoredBooks) -> _Draft:
        period = query.period
        _refuse_overlap(client, query, books)
        bill = work_out(books, query, Options(client))
        refuse_ties(bill, books, Options(client))
        # In another time zone, a closed day next to the period can have one of its dates.
        lines = [line for line in bill.lines if not line.row.statement]
        if client not in books.clients.terms:
            _check_own_client(client, bool(lines), books)
        if not any(line.time for line in lines):
            cause = " Other clients or their statements have all of its minutes." if lines else ""
            raise InvalidInput(
                f"There is nothing to bill {client!r} from {period}.{cause}", "nothing_to_bill"
            )
        notices = list(notices_on_time(bill, books.clients))
        if period.span[1] * MINUTE > self.timesheets.reports.clock():
            notices.append("Its last day isn't over. Work that is done later today needs a supplement.")
        if period.span[0] < stored.swept_before:
            day = local_time(stored.swept_before, period.zone).date()
            notices.append(f"Minutes before {day} have expired, unless sync has brought them back.")
        frozen = Frozen(period.first, period.last, str(period.zone), lines[0].terms, lines, sender)
        count_evidence(frozen, books)
        return _Draft(frozen, stored.statement_count, notices)

    async def _store(self, query: Query, make_draft: Callable[[Books, StoredBooks], _Draft]) -> Statement:
        """It is worked out without the write lock, and again if another statement has come in between."""
        while True:
            draft = await self.timesheets.compute(query, make_draft)
            closed = self._closed(draft, statement_id=draft.seen.closed + 1)
            answer = _answer(closed, draft.notices)
            copies = documents.html(answer), documents.spreadsheet(answer)
            if await self.timesheets.reports.store.write(statements.add, closed.row, *copies, draft.seen):
                return answer

    def _closed(self, draft: _Draft, statement_id: int) -> Closed:
        frozen = draft.frozen
        for line in frozen.lines:
            line.row.statement = statement_id or None
        start, end = frozen.period.span
        row = StatementRow(
            id=statement_id,
            client=frozen.terms.client,
            start_minute=start,
            end_minute=end,
            supplements=draft.supplements,
            closed_at=self.timesheets.reports.clock(),
            voided_at=None,
            record=msgspec.json.encode(frozen).decode(),
        )
        return Closed(row, frozen)


def _expiry_notices(closed: Closed, books: Books) -> list[str]:
    expired = expired_minutes(closed, books)
    if not expired:
        return []
    return [
        f"{duration(expired)} of the time behind this statement has expired. "
        "Once it is void, a new statement can bill only what sync has brought back of that."
    ]


def _refuse_overlap(client: str, query: Query, books: Books) -> None:
    start, end = query.period.span
    for each in books.closed:
        if each.row.client == client and each.span[0] < end and each.span[1] > start:
            raise Conflict(
                f"Statement {each.row.id} has closed {each.frozen.period} for {client!r}. "
                "Bill late time with a supplement to it, or void it and close again.",
                "period_closed",
            )


def _check_own_client(client: str, has_work: bool, books: Books) -> None:
    """For a name that wasn't set up. A project may be billed as its own client."""
    if not has_work:
        meant = closest(client[:100], books.clients.terms)
        hint = f" Did you mean {meant!r}?" if meant else ""
        raise NotFound(f"There is no client {client!r}.{hint}", "client_not_found")
    if is_absolute(client):
        raise InvalidInput(
            f"A statement can't be addressed to a folder. Set a client up for {client!r} first."
        )


def _draft_supplement(closed: Closed, query: Query, books: Books, stored: StoredBooks) -> _Draft:
    if not any(each.row.id == closed.row.id for each in books.closed):
        raise Conflict(f"Statement {closed.row.id} is void. Close its period again.", "statement_void")
    lines = late_lines(closed, books, query)
    if not lines:
        raise Conflict(f"No time has come late for statement {closed.row.id}.", "nothing_to_bill")
    frozen = msgspec.structs.replace(closed.frozen, lines=lines)
    count_evidence(frozen, books)
    notices = []
    if surplus := rounding_surplus(closed, lines, books):
        notices.append(
            f"A supplement is rounded by itself, so this bills {duration(surplus)} more than "
            f"voiding statement {closed.original_id} and closing again would."
        )
    return _Draft(frozen, stored.statement_count, notices, supplements=closed.original_id)


def _summary(closed: Closed) -> StatementSummary:
    row, frozen = closed
    status: Literal["preview", "closed", "void"] = "closed" if row.voided_at is None else "void"
    return StatementSummary(
        id=row.id,
        number=row.id,
        status=status if row.id else "preview",
        client=row.client,
        first=frozen.first,
        last=frozen.last,
        timezone=frozen.timezone,
        supplements=row.supplements,
        closed_at=format_instant(row.closed_at),
        voided_at=format_optional(row.voided_at),
        basis=frozen.terms.basis,
        round_to=frozen.terms.round_to,
        currency=frozen.terms.currency,
        totals=add_up(frozen.lines),
        sender=frozen.sender,
    )


def _answer(closed: Closed, notices: list[str] | None = None) -> Statement:
    rows = [line.row for line in closed.frozen.lines]
    return Statement(**asdict(_summary(closed)), rows=rows, notices=notices or [])
