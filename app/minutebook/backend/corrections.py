"""Making and undoing corrections, each with what it does to the amounts."""

from functools import partial

from msgspec.structs import replace

from minutebook.backend.billing import BillingContext
from minutebook.billing.corrections.drafts import draft
from minutebook.billing.corrections.effects import compare
from minutebook.billing.terms import Options
from minutebook.common.clock import MINUTE, format_instant, format_minute, format_optional
from minutebook.models import Correction, CorrectionPreview, NewCorrection
from minutebook.store.billing import corrections
from minutebook.store.ledger import sessions
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.period import Period, choose_period


class CorrectionMethods(BillingContext):
    async def corrections(self, *, person: str | None = None) -> list[Correction]:
        whose = self.caller.narrowing(person)
        rows = await self.store.read(corrections.every)
        return [_answer(row) for row in rows if whose in (None, row.person)]

    async def preview_correction(self, correction: NewCorrection) -> CorrectionPreview:
        row = await self._draft_correction(correction)
        await self.store.read(corrections.check, row)
        return await self._effects(row)

    async def correct(self, correction: NewCorrection) -> Correction:
        row = await self._draft_correction(correction)
        preview = await self._effects(row)
        stored = await self.store.write(corrections.add, row)
        return replace(_answer(stored), effects=preview.effects, notices=preview.notices)

    async def undo_correction(self, correction_id: int) -> Correction:
        row = await self.store.read(corrections.get, correction_id, self.caller.member)
        preview = CorrectionPreview([], []) if row.undone_at else await self._effects(row)
        undone = await self.store.write(corrections.undo, correction_id, self.clock())
        return replace(_answer(undone), effects=preview.effects, notices=preview.notices)

    async def _draft_correction(self, new: NewCorrection) -> CorrectionRow:
        person = (
            self.caller.writing_as(new.person) if new.kind == "add" else self.caller.narrowing(new.person)
        )
        await self.require_own_session(new.session_id)
        return draft(replace(new, person=person), self.settings, self.clock())

    async def _effects(self, row: CorrectionRow) -> CorrectionPreview:
        query = self.query_for(await self._days_touched(row))
        options = Options(for_member=self.caller.member is not None)
        return await self.with_inputs(query, partial(compare, row, query, options))

    async def _days_touched(self, row: CorrectionRow) -> Period:
        zone = self.settings.zone()
        if row.date:
            return choose_period(self.clock(), zone, first=row.date, last=row.date)
        start, end = row.span
        if row.session_id:
            session = (await self.store.read(sessions.get, row.session_id)).row
            last_sign = max(session.updated_at, session.last_heartbeat_at, session.ended_at or 0)
            start = max(start, session.created_at // MINUTE)
            end = min(end, last_sign // MINUTE + 1)
        # Pauses and attention reach this far, perhaps into another day.
        margin = max(self.settings.gap_minutes, self.settings.attention_minutes)
        return await self.period_of((max(start - margin, 0), end + margin), zone)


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
