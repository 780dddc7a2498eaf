"""Making, importing and undoing corrections, each with what it does to the amounts."""

from functools import partial
from typing import Any, cast

from msgspec.structs import replace

from minutebook.backend.billing import period_of, with_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.clients import ANYONE
from minutebook.billing.corrections import concerning, draft, require_own
from minutebook.billing.effects import NOT_STORED_YET, compare, effects_between
from minutebook.billing.imports.planning import Plan, Planner, key_of
from minutebook.billing.imports.reading import Task, read_file
from minutebook.billing.inputs import Inputs
from minutebook.billing.terms import Options
from minutebook.calls.billing import CorrectionFilter, CorrectionId, ImportId
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, format_instant, format_minute, format_optional
from minutebook.common.text import respelt
from minutebook.models import Correction, CorrectionList, CorrectionPreview, Effect, NewCorrection
from minutebook.models.billing import ImportResult, NewImport, UndoneImport
from minutebook.models.queries import Range, names_days
from minutebook.store import former_names, people
from minutebook.store.billing import corrections as stored
from minutebook.store.catalog import listing
from minutebook.store.ledger.rows import SessionRow
from minutebook.store.sweep import totals
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.period import Period, choose_period
from minutebook.timeline.work import Query


async def corrections(backend: LocalBackend, asked: CorrectionFilter) -> CorrectionList:
    whose = backend.caller.narrowing(asked.get("person"))
    period = backend.query(cast(Range, asked)).period if names_days(asked) else None

    def read(connection: Any) -> list[Correction]:
        rows = stored.load(connection)
        named = listing.by_id(connection, {row.session_id for row in rows if row.session_id})
        if member := backend.caller.member:
            everyone = backend.read_clients(connection)
            rows = concerning(member, rows, named, people.projects_of(connection, member), everyone)
        elif whose:
            rows = [row for row in rows if row.person == whose]
        if period:
            rows = [row for row in rows if _is_within(period, row, named.get(row.session_id or ""))]
        return [_answer(row, named.get(row.session_id or "")) for row in rows]

    return CorrectionList(await backend.store.read(read))


async def preview_correction(backend: LocalBackend, correction: NewCorrection) -> CorrectionPreview:
    row = await _draft_correction(backend, correction)
    await backend.store.read(stored.check, row)
    understood = _answer(row)
    return replace(
        await _effects(backend, row), person=row.person, start=understood.start, end=understood.end
    )


async def correct(backend: LocalBackend, correction: NewCorrection) -> Correction:
    row = await _draft_correction(backend, correction)
    preview = await _effects(backend, row)
    return await _with_effects(backend, await backend.store.write(stored.add, row), preview)


async def undo_correction(backend: LocalBackend, asked: CorrectionId) -> Correction:
    row = await backend.store.read(stored.get, asked.correction_id)
    if member := backend.caller.member:
        if all(seen.id != row.id for seen in await backend.corrections()):
            raise stored.not_found(row.id)
        require_own(row, member)
    preview = CorrectionPreview([], []) if row.undone_at else await _effects(backend, row)
    if not row.undone_at and await backend.store.read(totals.have_applied, row):
        preview.notices.append("Days that were swept while it held keep it in their totals.")
    undone = await backend.store.write(stored.undo, row.id, backend.caller.name, backend.clock())
    return await _with_effects(backend, undone, preview)


async def _draft_correction(backend: LocalBackend, new: NewCorrection) -> CorrectionRow:
    person = (
        backend.caller.writing_as(new.person) if new.kind == "add" else backend.caller.narrowing(new.person)
    )
    if person and not backend.caller.member:
        person = respelt(person, await backend.store.read(backend.known_people))
    await backend.require_own_session(new.session_id)
    row = draft(replace(new, person=person), backend.settings, backend.clock())
    row = replace(row, made_by=backend.caller.name, made_as="member" if backend.caller.member else "admin")
    names = await backend.store.read(_known_names, backend)
    row.project, row.to, row.client = (
        name and respelt(name, names) for name in (row.project, row.to, row.client)
    )
    if row.kind == "add":
        row.person = await backend.store.read(former_names.present_name, row.person or "")
    if row.binds_members and row.kind in ("add", "move"):
        row.client = await _client_of_destination(backend, row)
    return row


def _known_names(connection: Any, backend: LocalBackend) -> set[str]:
    """The projects and the clients that the caller may know of."""
    everyone = backend.read_clients(connection)
    if member := backend.caller.member:
        own = people.projects_of(connection, member)
        return {*own, *(everyone.billed_as(project, member) for project in own)}
    return {*everyone.known_projects(), *everyone.terms}


async def _client_of_destination(backend: LocalBackend, row: CorrectionRow) -> str | None:
    session = await _session_of(backend, row)
    person = session.person if session else row.person

    def read(connection: Any) -> str | None:
        everyone = backend.read_clients(connection)
        project = row.to or row.project or ""
        people = {person} if person else everyone.people_of(project) or {ANYONE}
        found = {everyone.client_of(project, each) for each in people}
        return found.pop() if len(found) == 1 else None

    return await backend.store.read(read)


async def _effects(backend: LocalBackend, row: CorrectionRow) -> CorrectionPreview:
    member = backend.caller.member
    span = _span_of(row, await _session_of(backend, row))
    query = backend.query_for(await _days_touched(backend, row, span))
    own_projects = await backend.store.read(people.projects_of, member) if member else ()
    preview = await with_inputs(backend, query, partial(compare, row, span, query, own_projects))
    if row.kind == "add" and not row.id and row.span[1] > backend.clock() // MINUTE + 1:
        preview.notices.append("This ends in the future. Reports show it now, and bills once it has passed.")
    if row.person and not (member or row.id):
        preview.notices[:0] = await backend.store.read(backend.unknown_person, row.person)
    return preview


async def _with_effects(backend: LocalBackend, row: CorrectionRow, preview: CorrectionPreview) -> Correction:
    answer = _answer(row, await _session_of(backend, row))
    return replace(answer, effects=preview.effects, supplements=preview.supplements, notices=preview.notices)


async def _session_of(backend: LocalBackend, row: CorrectionRow) -> SessionRow | None:
    if not row.session_id:
        return None
    return (await backend.store.read(listing.by_id, [row.session_id])).get(row.session_id)


async def _days_touched(backend: LocalBackend, row: CorrectionRow, span: Span) -> Period:
    zone = backend.settings.zone()
    if row.date:
        return choose_period(backend.clock(), zone, first=row.date, last=row.date)
    start, end = span
    # Pauses and attention reach this far, perhaps into another day.
    margin = max(backend.settings.gap_minutes, backend.settings.attention_minutes)
    return await period_of(backend, (max(start - margin, 0), end + margin), zone)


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


async def import_time(backend: LocalBackend, new: NewImport) -> ImportResult:
    member = backend.caller.member
    person = await backend.writer(new.person)
    person = member or respelt(person, await backend.store.read(backend.known_people))
    query = backend.query(
        {"days": new.days, "first": new.first, "last": new.last, "tz": new.tz, "person": person}
    )
    zone = query.period.zone
    content = new.content or new.text.encode(errors="replace")
    entries = await read_file(
        Task(content, query.period.span, str(zone), backend.clock() // MINUTE, new.email, new.date_order)
    )

    blank = CorrectionRow(kind="add", person=person, created_at=backend.clock(), made_by=backend.caller.name)
    blank.made_as = "member" if member else "admin"
    earlier = await backend.store.read(stored.added_for, person)
    # A meeting may have been moved here from other days, and a row may run past midnight.
    keys = {entry.key for entry in entries.found}
    spans = [query.period.span, *(row.span for row in earlier if key_of(row) in keys)]
    reach = min(start for start, _ in spans), max(end for _, end in spans) + MINUTES_A_DAY
    query = replace(query, period=await period_of(backend, (max(reach[0], 1), reach[1]), query.period.zone))
    own_projects = await backend.store.read(people.projects_of, person)

    def make_plan(inputs: Inputs) -> tuple[Plan, list[Effect]]:
        projects = {*own_projects, *(row.project or "" for row in earlier)}
        # A member is told of no client but their own.
        clients = (
            {inputs.clients.billed_as(project, person) for project in projects}
            if member
            else inputs.clients.terms
        )
        plan = Planner(new, blank, earlier, inputs, {*projects, *clients}).plan(entries, zone)
        effects = _import_effects(plan, inputs, query, Options(for_member=bool(member), only_sums=True))
        return plan, [effect for effect in effects if not member or effect.client in clients]

    plan, effects = await with_inputs(backend, query, make_plan)
    import_id = None
    if not new.dry_run and (plan.additions or plan.withdrawn):
        import_id = await backend.store.write(
            stored.add_import, blank, plan.additions, plan.withdrawn, earlier
        )
    return ImportResult(
        id=import_id,
        rows=plan.rows,
        added_minutes=sum(row.minutes for row in plan.rows if row.project),
        withdrawn=len({row.origin for row in plan.withdrawn}),
        left_out=plan.counts,
        effects=effects,
        notices=[
            *([] if member else await backend.store.read(backend.unknown_person, person)),
            *plan.notices,
        ],
        left_out_rows=plan.left_out,
        taken_back=plan.taken_back,
        needs_email=entries.needs_email,
    )


async def undo_import(backend: LocalBackend, asked: ImportId) -> UndoneImport:
    counts = await backend.store.write(
        stored.undo_import, asked.import_id, backend.caller.name, backend.caller.member, backend.clock()
    )
    return UndoneImport(asked.import_id, *counts)


def _import_effects(plan: Plan, inputs: Inputs, query: Query, options: Options) -> list[Effect]:
    gone = {row.id for row in plan.withdrawn}
    kept = [row for row in inputs.corrections if row.id not in gone]
    after = inputs.with_corrections([*kept, *(replace(row, id=NOT_STORED_YET) for row in plan.additions)])
    return effects_between(work_out(inputs, query, options).lines, work_out(after, query, options).lines)
