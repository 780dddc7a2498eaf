"""Closing a client's period, and what can happen to a statement after that."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Literal

from minutebook.backend.budgets import BudgetMethods
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.statements import answers, documents
from minutebook.billing.statements.changes import changes_of_each
from minutebook.billing.statements.drafts import (
    Draft,
    Sender,
    as_closed,
    draft_statement,
    draft_supplement,
    require_accepted,
)
from minutebook.common.cancellation import in_thread, until_cancelled
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.errors import InvalidInput
from minutebook.models import Change, Extra, Statement, StatementSummary
from minutebook.models.reports import Download
from minutebook.store.billing import statements
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Query

_Drafting = Callable[[Query, Inputs], Draft]


class StatementMethods(BudgetMethods):
    async def statements(
        self, *, session_id: str | None = None, review: bool = False
    ) -> list[StatementSummary]:
        named = check_session_id(session_id) if session_id else None
        every = await self.calculate(
            lambda connection: statements.every(connection, named),
            lambda rows: [Closed.of(row) for row in until_cancelled(reversed(rows))],
        )
        originals = [closed for closed in every if not closed.row.supplements]
        changed = await self._changes(originals) if review else {}
        summaries = await in_thread(lambda: [answers.summary(closed) for closed in every])
        for summary in summaries:
            if summary.id in changed:
                answers.note_review(summary, changed[summary.id])
        return summaries

    async def _changes(self, some: Sequence[Closed]) -> dict[int, list[Change]]:
        """By id, the changes of those that aren't void. Those of one period share a reading."""
        by_period = defaultdict(list)
        for closed in some:
            if closed.row.voided_at is None:
                by_period[closed.span, closed.frozen.timezone].append(closed)
        found: dict[int, list[Change]] = {}
        for alike in by_period.values():
            query = self.query_for(alike[0].frozen.period)
            found |= await self.with_inputs(query, partial(changes_of_each, alike, query))
        return found

    async def statement(self, statement_id: int) -> Statement:
        closed = await self._closed(statement_id)
        answer = answers.in_full(closed)
        query = self.query_for(closed.frozen.period)

        def review(inputs: Inputs) -> None:
            answer.changes = changes_of_each([closed], query, inputs)[statement_id]
            answers.note_review(answer, answer.changes)
            answer.notices = answers.expiry_notices(closed, inputs)

        if closed.row.voided_at is None:
            await self.with_inputs(query, review)
        return answer

    async def statement_file(self, statement_id: int, form: Literal["html", "csv"] = "html") -> bytes:
        return (await self.statement_download(statement_id, form)).content

    async def statement_download(self, statement_id: int, form: Literal["html", "csv"]) -> Download:
        row, text = await self.store.read(statements.document, statement_id, form)
        frozen = Closed.of(row).frozen
        return Download(
            text.encode(), file_name(["statement", row.id, row.client, frozen.first, frozen.last], form)
        )

    async def preview_statement(
        self,
        client: str,
        first: date,
        last: date,
        *,
        tz: str | None = None,
        sender: str | None = None,
        sender_address: str | None = None,
        extras: Sequence[Extra] = (),
    ) -> Statement:
        period = self._period_to_close(first, last, tz)
        drafting = await self._drafting(client, period, await self._sender(sender, sender_address), extras)
        return await self._preview(period, drafting)

    async def close_statement(
        self,
        client: str,
        first: date,
        last: date,
        *,
        tz: str | None = None,
        sender: str | None = None,
        strict: bool = False,
        accept: Sequence[str] = (),
        sender_address: str | None = None,
        extras: Sequence[Extra] = (),
    ) -> Statement:
        period = self._period_to_close(first, last, tz)
        drafting = await self._drafting(client, period, await self._sender(sender, sender_address), extras)

        def draft_if_sound(query: Query, inputs: Inputs) -> Draft:
            draft = drafting(query, inputs)
            require_accepted(draft.checks, accept)
            return draft

        return await self._close(period, draft_if_sound if strict else drafting)

    async def preview_supplement(self, statement_id: int) -> Statement:
        closed = await self._closed(statement_id)
        return await self._preview(closed.frozen.period, partial(draft_supplement, statement_id))

    async def supplement_statement(self, statement_id: int) -> Statement:
        closed = await self._closed(statement_id)
        return await self._close(closed.frozen.period, partial(draft_supplement, statement_id))

    async def void_statement(self, statement_id: int) -> Statement:
        voided = await self.store.write(statements.void, statement_id, self.clock())
        await self.back_up_after("void")
        closed = await self._closed(statement_id)
        notices = [f"Its supplement {number} is void too." for number in voided if number != statement_id]
        query = self.query_for(closed.frozen.period)
        notices += await self.with_inputs(query, partial(answers.expiry_notices, closed))
        return answers.in_full(closed, notices)

    async def _closed(self, statement_id: int) -> Closed:
        return await self.store.read(lambda connection: Closed.of(statements.get(connection, statement_id)))

    async def _drafting(
        self, client: str, period: Period, sender: Sender, extras: Sequence[Extra]
    ) -> _Drafting:
        query = self.query_for(period)
        gaps = await self.store.read(
            lambda connection: self.read_gaps(connection, with_swept_days(connection, query))
        )
        # An extra line is how a closing answers a budget that is passed.
        budgets = [] if extras else await self.budgets_around(period, client)
        return partial(draft_statement, client, sender, extras, gaps, budgets)

    async def _sender(self, name: str | None, address: str | None) -> Sender:
        """What isn't given is as in the latest statement. Another name doesn't take its address."""
        latest = await self.store.read(statements.latest)
        frozen = Closed.of(latest).frozen if latest else None
        known = Sender(frozen.sender, frozen.sender_address) if frozen else Sender("", "")
        name = known.name if name is None else " ".join(name.split())
        if address is None:
            return Sender(name, known.address if name == known.name else "")
        return Sender(name, address.strip())

    def _period_to_close(self, first: date, last: date, tz: str | None) -> Period:
        zone = self.settings.zone(tz)
        today = choose_period(self.clock(), zone).last
        period = choose_period(self.clock(), zone, first=first, last=last)
        if period.last > today:
            raise InvalidInput(f"A statement can't reach past today, {today}.", "invalid_range")
        if period.span[0] < 0:
            raise InvalidInput("A statement can't begin before 1970.", "invalid_range")
        return period

    async def _draft(self, period: Period, drafting: _Drafting) -> Draft:
        query = self.query_for(period)
        return await self.with_inputs(query, partial(drafting, query))

    async def _preview(self, period: Period, drafting: _Drafting) -> Statement:
        draft = await self._draft(period, drafting)
        _, answer = await in_thread(partial(self._as_statement, draft, 0))
        return answer

    async def _close(self, period: Period, drafting: _Drafting) -> Statement:
        """Store a statement. It is drafted without the write lock, and again if another came in between."""
        while True:
            draft = await self._draft(period, drafting)
            closed, answer = await in_thread(partial(self._as_statement, draft, draft.seen.closed + 1))
            html = await in_thread(partial(documents.html, answer, closed.frozen))
            csv = await in_thread(partial(documents.spreadsheet, answer))
            if await self.store.write(statements.add, closed.row, html, csv, draft.seen):
                await self.back_up_after("closing")
                return answer

    def _as_statement(self, draft: Draft, statement_id: int) -> tuple[Closed, Statement]:
        closed = as_closed(draft, statement_id, self.clock())
        return closed, answers.in_full(closed, draft.notices, draft.checks)
