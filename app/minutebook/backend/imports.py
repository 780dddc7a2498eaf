"""Importing added time from a file, and taking an import back."""

from msgspec.structs import replace

from minutebook.backend.billing import period_of, with_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.corrections.effects import effects_between
from minutebook.billing.corrections.slips import NOT_STORED_YET
from minutebook.billing.imports.earlier import key_of
from minutebook.billing.imports.planning import Plan, Planner
from minutebook.billing.imports.reading import Task, read_file
from minutebook.billing.inputs import Inputs
from minutebook.billing.terms import Options
from minutebook.calls.billing import ImportId
from minutebook.common.clock import MINUTE, MINUTES_A_DAY
from minutebook.common.text import respelt
from minutebook.models import Effect
from minutebook.models.imports import ImportResult, NewImport, UndoneImport
from minutebook.store import people
from minutebook.store.billing import imports
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.work import Query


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
    earlier = await backend.store.read(imports.added_for, person)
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
        effects = _effects(plan, inputs, query, Options(for_member=bool(member), only_sums=True))
        return plan, [effect for effect in effects if not member or effect.client in clients]

    plan, effects = await with_inputs(backend, query, make_plan)
    import_id = None
    if not new.dry_run and (plan.additions or plan.withdrawn):
        import_id = await backend.store.write(imports.add, blank, plan.additions, plan.withdrawn, earlier)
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
        imports.undo, asked.import_id, backend.caller.name, backend.caller.member, backend.clock()
    )
    return UndoneImport(asked.import_id, *counts)


def _effects(plan: Plan, inputs: Inputs, query: Query, options: Options) -> list[Effect]:
    gone = {row.id for row in plan.withdrawn}
    kept = [row for row in inputs.corrections if row.id not in gone]
    after = inputs.with_corrections([*kept, *(replace(row, id=NOT_STORED_YET) for row in plan.additions)])
    return effects_between(work_out(inputs, query, options).lines, work_out(after, query, options).lines)
