"""Making and undoing corrections, each with what it does to the amounts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import partial

from msgspec.structs import replace

from minutebook.billing.bill import Bill, work_out
from minutebook.billing.books import Books
from minutebook.billing.descriptions import has_a_path
from minutebook.billing.drafting import draft
from minutebook.billing.records import add_up
from minutebook.billing.terms import Options
from minutebook.billing.timesheets import Timesheets
from minutebook.common.clock import MINUTE, format_instant, format_minute, format_optional
from minutebook.common.text import closest, duration
from minutebook.models import Correction, CorrectionPreview, Effect, NewCorrection
from minutebook.store.billing import corrections
from minutebook.store.billing.inputs import StoredBooks
from minutebook.store.ledger import sessions
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Filter, Query, all_minutes

# The id of a correction that is tried out, which makes it the latest.
_NOT_STORED_YET = 2**31 - 1


@dataclass(frozen=True)
class Corrector:
    timesheets: Timesheets

    async def every(self, only: str | None = None) -> list[Correction]:
        """In each of these, `only` names a member, who reaches their own corrections and sees no money."""
        rows = await self.timesheets.reports.store.read(corrections.every)
        return [_answer(row) for row in rows if only in (None, row.person)]

    async def preview(self, new: NewCorrection, only: str | None = None) -> CorrectionPreview:
        reports = self.timesheets.reports
        row = draft(new, reports.settings, reports.clock())
        await reports.store.read(corrections.check, row)
        return await self._effects(row, only)

    async def make(self, new: NewCorrection, only: str | None = None) -> Correction:
        reports = self.timesheets.reports
        row = draft(new, reports.settings, reports.clock())
        preview = await self._effects(row, only)
        stored = await reports.store.write(corrections.add, row)
        return replace(_answer(stored), effects=preview.effects, notices=preview.notices)

    async def undo(self, correction_id: int, only: str | None = None) -> Correction:
        reports = self.timesheets.reports
        row = await reports.store.read(corrections.get, correction_id, only)
        preview = CorrectionPreview([], []) if row.undone_at else await self._effects(row, only)
        undone = await reports.store.write(corrections.undo, correction_id, reports.clock())
        return replace(_answer(undone), effects=preview.effects, notices=preview.notices)

    async def _effects(self, row: CorrectionRow, only: str | None) -> CorrectionPreview:
        """Of making a new one, or of undoing a stored one."""
        query = replace(self.timesheets.query_for(await self._period(row)), filter=Filter(person=only))
        options = Options(for_member=only is not None)
        return await self.timesheets.compute(query, partial(_compare, row, query, options))

    async def _period(self, row: CorrectionRow) -> Period:
        reports = self.timesheets.reports
        zone = reports.settings.zone()
        if row.date:
            return choose_period(reports.clock(), zone, first=row.date, last=row.date)
        start, end = row.span
        if row.session_id:
            session = (await reports.store.read(sessions.get, row.session_id)).row
            last_sign = max(session.updated_at, session.last_heartbeat_at, session.ended_at or 0)
            start = max(start, session.created_at // MINUTE)
            end = min(end, last_sign // MINUTE + 1)
        # Pauses and attention reach this far, perhaps into another day.
        margin = max(reports.settings.gap_minutes, reports.settings.attention_minutes)
        return await self.timesheets.period_of((max(start - margin, 0), end + margin), zone)


def _compare(
    row: CorrectionRow, query: Query, options: Options, books: Books, stored: StoredBooks
) -> CorrectionPreview:
    others = [each for each in stored.found.corrections if each.id != row.id]
    changed = others if row.id else [*others, replace(row, id=_NOT_STORED_YET)]
    other_books = books.with_other(stored.found.evidence, changed)
    before = work_out(books, query, options)
    effects = _effects(before, work_out(other_books, query, options))

    # Each is a client and a day.
    touched = {(row.client, row.date)} if row.client and row.date else set()
    if books.closed:
        every_id = {each.original_id for each in books.closed}
        old, new = (_shares(work_out(each, query, options, every_id)) for each in (books, other_books))
        touched.update((client, day) for client, day, _, _ in old ^ new)
    notices = [
        f"Statement {each.row.id} for {each.row.client!r} is closed, and stays as it is. "
        "It lists what would now differ as its changes."
        for each in books.closed
        if not each.row.supplements
        and any((each.row.client, day) in touched for day in each.frozen.period.dates)
    ]
    if not row.id:
        notices[:0] = [
            *_slips(row, books, options),
            *_note_slips(row, before),
            *_clashes(row, books, other_books),
        ]
    return CorrectionPreview(effects, notices)


def _shares(bill: Bill) -> set[tuple[str, date, str, Fraction]]:
    return {(line.row.client, line.row.date, line.row.person, line.exact) for line in bill.lines}


def _note_slips(row: CorrectionRow, bill: Bill) -> Iterator[str]:
    if row.kind != "note":
        return
    if has_a_path(row.note or ""):
        yield "The note has a path, which the client will read."
    if not any(line.row.client == row.client for line in bill.lines):
        yield f"{row.client!r} has no time on {row.date} yet."


def _clashes(row: CorrectionRow, before: Books, after: Books) -> Iterator[str]:
    """Where a new correction and an earlier one get in each other's way."""
    if row.kind == "add":
        for each in after.work:
            if each.added_by == _NOT_STORED_YET and each.project != row.project:
                yield f"{row.project!r} has been moved to {each.project!r}, so this time goes there too."
    elif row.kind == "move":
        arrived = filter(replace(row, project=row.to).matches, after.work)
        if any(each.moved and each.ignored and each.minutes.within(row.span) for each in arrived):
            yield "Some of this time is ignored, and stays so. To bill it, undo that correction."
        if freed := _ignored_minutes(before) - _ignored_minutes(after):
            yield (
                f"{duration(len(freed))} that was ignored under its old project is billed again. "
                f"To leave it out, ignore it under {row.to!r}."
            )


def _ignored_minutes(books: Books) -> MinuteSet:
    return all_minutes(each for each in books.work if each.ignored)


def _effects(before: Bill, after: Bill) -> list[Effect]:
    found = []
    for client in sorted({line.row.client for line in (*before.lines, *after.lines)}):
        old_lines = [line for line in before.lines if line.row.client == client]
        new_lines = [line for line in after.lines if line.row.client == client]
        old, new = add_up(old_lines), add_up(new_lines)
        if (old.billed_minutes, old.amounts) != (new.billed_minutes, new.amounts):
            dates = [line.row.date for line in (*old_lines, *new_lines)]
            found.append(Effect(client, old, new, min(dates), max(dates)))
    return found


def _slips(row: CorrectionRow, books: Books, options: Options) -> Sequence[str]:
    """A name with a slip in it is no error, since a correction covers the future too."""
    projects = {each.project for each in books.work}
    known = {*books.clients.terms, *projects}

    def hint(name: str) -> str:
        meant = closest(name[:100], (projects if options.for_member else known) - {name})
        return f" Did you mean {meant!r}?" if meant else ""

    found = []
    if row.kind in ("move", "ignore") and row.project and not any(map(row.matches, books.work)):
        found.append(f"{row.project!r} has no work in that time yet.{hint(row.project)}")
    receiver = row.project if row.kind == "add" else row.to
    if receiver and books.clients.terms and not books.clients.client_of(receiver):
        found.append(f"{receiver!r} has no client.{hint(receiver)}")
    if row.client and row.client not in known:
        found.append(f"There is no client {row.client!r}.{hint(row.client)}")
    return found


def _answer(row: CorrectionRow) -> Correction:
    return Correction(
        id=row.id,
        kind=row.kind,
        person=row.person,
        session_id=row.session_id,
        project=row.project,
        to=row.to,
        start=None if row.start is None else format_minute(row.start),
        end=None if row.end is None else format_minute(row.end),
        client=row.client,
        date=row.date,
        note=row.note,
        created_at=format_instant(row.created_at),
        undone_at=format_optional(row.undone_at),
    )
