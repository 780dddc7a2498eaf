"""Making and undoing corrections, each with what it does to the amounts."""

from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

from msgspec.structs import replace

from minutebook.backend.billing import BillingContext
from minutebook.billing.client_terms import client_terms
from minutebook.billing.clients import ANYONE, Clients
from minutebook.billing.corrections import authority
from minutebook.billing.corrections.drafts import draft
from minutebook.billing.corrections.effects import compare
from minutebook.common.clock import MINUTE, format_instant, format_minute, format_optional
from minutebook.common.text import respelt
from minutebook.errors import SessionNotFound
from minutebook.models import Correction, CorrectionPreview, NewCorrection
from minutebook.store import people
from minutebook.store.billing import clients, corrections
from minutebook.store.ledger import sessions
from minutebook.store.ledger.folders import whole_map
from minutebook.store.ledger.rows import SessionRow
from minutebook.store.sweep import totals
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.spans import Span


class CorrectionMethods(BillingContext):
    async def corrections(
        self,
        *,
        person: str | None = None,
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        tz: str | None = None,
    ) -> list[Correction]:
        whose = self.caller.narrowing(person)
        has_range = days or first or last
        period = choose_period(self.clock(), self.settings.zone(tz), days, first, last) if has_range else None

        def read(connection: Any) -> list[Correction]:
            rows, named = corrections.every(connection)
            if member := self.caller.member:
                everyone = Clients(
                    client_terms(self.settings, clients.every(connection)), whole_map(connection)
                )
                rows = authority.concerning(
                    member, rows, named, people.projects_of(connection, member), everyone
                )
            elif whose:
                rows = [row for row in rows if row.person == whose]
            if period:
                rows = [row for row in rows if _is_within(period, row, named.get(row.session_id or ""))]
            return [_answer(row, named.get(row.session_id or "")) for row in rows]

        return await self.store.read(read)

    async def preview_correction(self, correction: NewCorrection) -> CorrectionPreview:
        row = await self._draft_correction(correction)
        await self.store.read(corrections.check, row)
        understood = _answer(row)
        return replace(
            await self._effects(row), person=row.person, start=understood.start, end=understood.end
        )

    async def correct(self, correction: NewCorrection) -> Correction:
        row = await self._draft_correction(correction)
        preview = await self._effects(row)
        return await self._with_effects(await self.store.write(corrections.add, row), preview)

    async def undo_correction(self, correction_id: int) -> Correction:
        row = await self.store.read(corrections.get, correction_id)
        if member := self.caller.member:
            if all(seen.id != row.id for seen in await self.corrections()):
                raise corrections.not_found(correction_id)
            authority.require_own(row, member)
        preview = CorrectionPreview([], []) if row.undone_at else await self._effects(row)
        if not row.undone_at and await self.store.read(totals.have_applied, row):
            preview.notices.append("Days that were swept while it held keep it in their totals.")
        undone = await self.store.write(corrections.undo, correction_id, self.caller.name, self.clock())
        return await self._with_effects(undone, preview)

    async def _draft_correction(self, new: NewCorrection) -> CorrectionRow:
        person = (
            self.caller.writing_as(new.person) if new.kind == "add" else self.caller.narrowing(new.person)
        )
        if person and not self.caller.member:
            person = respelt(person, await self.known_people())
        await self.require_own_session(new.session_id)
        row = draft(replace(new, person=person), self.settings, self.clock())
        row = replace(row, made_by=self.caller.name, made_as="member" if self.caller.member else "admin")
        if row.kind == "add":
            row.person = await self.present_name(row.person or "")
        if row.binds_members and row.kind in ("add", "move"):
            row.client = await self._client_of_destination(row)
        return row

    async def _client_of_destination(self, row: CorrectionRow) -> str | None:
        session = await self._session_of(row)
        person = session.person if session else row.person

        def read(connection: Any) -> str | None:
            everyone = Clients(client_terms(self.settings, clients.every(connection)), whole_map(connection))
            project = row.to or row.project or ""
            people = {person} if person else everyone.people_of(project) or {ANYONE}
            found = {everyone.client_of(project, each) for each in people}
            return found.pop() if len(found) == 1 else None

        return await self.store.read(read)

    async def _effects(self, row: CorrectionRow) -> CorrectionPreview:
        member = self.caller.member
        query = self.query_for(await self._days_touched(row))
        own_projects = await self.store.read(people.projects_of, member) if member else ()
        preview = await self.with_inputs(query, partial(compare, row, query, own_projects))
        if row.person and not (member or row.id):
            preview.notices[:0] = await self.unknown_person(row.person)
        return preview

    async def _with_effects(self, row: CorrectionRow, preview: CorrectionPreview) -> Correction:
        answer = _answer(row, await self._session_of(row))
        return replace(
            answer, effects=preview.effects, supplements=preview.supplements, notices=preview.notices
        )

    async def _session_of(self, row: CorrectionRow) -> SessionRow | None:
        with suppress(SessionNotFound):
            return (await self.store.read(sessions.get, row.session_id)).row if row.session_id else None
        return None

    async def _days_touched(self, row: CorrectionRow) -> Period:
        zone = self.settings.zone()
        if row.date:
            return choose_period(self.clock(), zone, first=row.date, last=row.date)
        start, end = _span_of(row, await self._session_of(row))
        # Pauses and attention reach this far, perhaps into another day.
        margin = max(self.settings.gap_minutes, self.settings.attention_minutes)
        return await self.period_of((max(start - margin, 0), end + margin), zone)


def _span_of(row: CorrectionRow, session: SessionRow | None) -> Span:
    """The minutes that a correction can touch. A session's go no further than its life."""
    start, end = row.span
    if session is None:
        return start, end
    last_sign = max(session.updated_at, session.last_heartbeat_at, session.ended_at or 0)
    return max(start, session.created_at // MINUTE), min(end, last_sign // MINUTE + 1)


def _is_within(period: Period, row: CorrectionRow, session: SessionRow | None) -> bool:
    if row.date:
        return period.first <= row.date <= period.last
    start, end = _span_of(row, session)
    return start < period.span[1] and end > period.span[0]


def _answer(row: CorrectionRow, session: SessionRow | None = None) -> Correction:
    return Correction(
        id=row.id,
        kind=row.kind,
        person=row.person,
        session_id=row.session_id,
        project=row.project,
        to=row.to,
        start=None if row.start is None else format_minute(row.start),
        end=None if row.end is None else format_minute(row.end),
        client=row.client if row.kind == "note" else None,
        date=row.date,
        note=row.note,
        created_at=format_instant(row.created_at),
        undone_at=format_optional(row.undone_at),
        made_by=row.made_by,
        made_as=row.made_as,
        undone_by=row.undone_by,
        import_id=row.import_id,
        session_title=session.title if session else None,
        session_project=session.project if session else None,
    )
