"""Closed statements: listing, reviewing and voiding them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Literal

from minutebook.backend.closing import ClosingMethods
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.statements import answers
from minutebook.billing.statements.changes import changes_of_each
from minutebook.common.cancellation import in_thread, until_cancelled
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.models import Change, Statement, StatementSummary
from minutebook.models.reports import Download
from minutebook.store.billing import statements


class StatementMethods(ClosingMethods):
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
            # A supplement's changes are those of its statement, and are listed there.
            if not closed.row.supplements:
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
