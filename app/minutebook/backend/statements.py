"""Closed statements: listing, reviewing and voiding them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Literal

from minutebook.backend.billing import with_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.billing.statements import answers
from minutebook.billing.statements.changes import changes_of_each
from minutebook.calls.billing import OneStatement, StatementExport, StatementFilter, StatementId
from minutebook.common.cancellation import in_thread, until_cancelled
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.models import Change, Statement, StatementList
from minutebook.models.reports import Download
from minutebook.store.billing import statements as stored


async def statements(backend: LocalBackend, asked: StatementFilter) -> StatementList:
    named = check_session_id(asked.session_id) if asked.session_id else None
    every = await backend.calculate(
        lambda connection: stored.every(connection, named),
        lambda rows: [Closed.of(row) for row in until_cancelled(reversed(rows))],
    )
    originals = [closed for closed in every if not closed.row.supplements]
    changed = await _changes(backend, originals) if asked.review else {}
    summaries = await in_thread(lambda: [answers.summary(closed) for closed in every])
    for summary in summaries:
        if summary.id in changed:
            answers.note_review(summary, changed[summary.id])
    return StatementList(summaries)


async def _changes(backend: LocalBackend, some: Sequence[Closed]) -> dict[int, list[Change]]:
    """By id, the changes of those that aren't void. Those of one period share a reading."""
    by_period = defaultdict(list)
    for closed in some:
        if closed.row.voided_at is None:
            by_period[closed.span, closed.frozen.timezone].append(closed)
    found: dict[int, list[Change]] = {}
    for alike in by_period.values():
        query = backend.query_for(alike[0].frozen.period)
        found |= await with_inputs(backend, query, partial(changes_of_each, alike, query))
    return found


async def statement(backend: LocalBackend, asked: OneStatement) -> Statement:
    statement_id = asked.statement_id
    closed = await _closed(backend, statement_id)
    answer = answers.in_full(closed)
    query = backend.query_for(closed.frozen.period)

    def review(inputs: Inputs) -> None:
        # A supplement's changes are those of its statement, and are listed there.
        if not closed.row.supplements:
            answer.changes = changes_of_each([closed], query, inputs)[statement_id]
        answers.note_review(answer, answer.changes)
        answer.notices = answers.expiry_notices(closed, inputs)

    if closed.row.voided_at is None:
        await with_inputs(backend, query, review)
    if asked.with_copy:
        _, answer.copy = await backend.store.read(stored.document, statement_id, "html")
    return answer


async def statement_file(backend: LocalBackend, asked: StatementExport) -> Download:
    form: Literal["html", "csv"] = "csv" if asked.format == "csv" else "html"
    row, text = await backend.store.read(stored.document, asked.statement_id, form)
    frozen = Closed.of(row).frozen
    name = file_name(["statement", row.id, row.client, frozen.first, frozen.last], form)
    return Download(text.encode(), name, media_type=f"text/{form}")


async def void_statement(backend: LocalBackend, asked: StatementId) -> Statement:
    statement_id = asked.statement_id
    voided = await backend.store.write(stored.void, statement_id, backend.clock())
    await backend.own_backups().after("void")
    closed = await _closed(backend, statement_id)
    notices = [f"Its supplement {number} is void too." for number in voided if number != statement_id]
    query = backend.query_for(closed.frozen.period)
    notices += await with_inputs(backend, query, partial(answers.expiry_notices, closed))
    return answers.in_full(closed, notices)


async def _closed(backend: LocalBackend, statement_id: int) -> Closed:
    return await backend.store.read(lambda connection: Closed.of(stored.get(connection, statement_id)))
