"""Importing added time from a file, and taking an import back."""

from functools import partial

from msgspec.structs import replace

from minutebook.backend.billing import BillingContext
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.corrections.effects import effects_between
from minutebook.billing.corrections.slips import NOT_STORED_YET
from minutebook.billing.imports.entries import Entries, refusal
from minutebook.billing.imports.planning import Plan, Planner, key_of
from minutebook.billing.inputs import Inputs
from minutebook.billing.terms import Options
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import MINUTE, MINUTES_A_DAY
from minutebook.common.text import respelt
from minutebook.errors import TooLarge
from minutebook.models import Effect
from minutebook.models.imports import MAX_IMPORT_BYTES, ImportResult, NewImport, UndoneImport
from minutebook.store import people
from minutebook.store.billing import imports
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.work import Query


class ImportMethods(BillingContext):
    async def import_time(self, new: NewImport) -> ImportResult:
        member = self.caller.member
        person = await self.writer(new.person)
        person = member or respelt(person, await self.known_people())
        query = self.query(
            {"days": new.days, "first": new.first, "last": new.last, "tz": new.tz, "person": person}
        )
        entries = Entries(query.period, self.clock() // MINUTE)
        await in_thread(partial(_read, new, entries))

        blank = CorrectionRow(kind="add", person=person, created_at=self.clock(), made_by=self.caller.name)
        blank.made_as = "member" if member else "admin"
        earlier = await self.store.read(imports.added_for, person)
        # A meeting may have been moved here from other days, and a row may run past midnight.
        keys = {entry.key for entry in entries.found}
        spans = [query.period.span, *(row.span for row in earlier if key_of(row) in keys)]
        reach = min(start for start, _ in spans), max(end for _, end in spans) + MINUTES_A_DAY
        query = replace(query, period=await self.period_of((max(reach[0], 1), reach[1]), query.period.zone))
        own_projects = await self.store.read(people.projects_of, person)

        def make_plan(inputs: Inputs) -> tuple[Plan, list[Effect]]:
            projects = {*own_projects, *(row.project or "" for row in earlier)}
            # A member is told of no client but their own.
            clients = (
                {inputs.clients.billed_as(project, person) for project in projects}
                if member
                else inputs.clients.terms
            )
            plan = Planner(new, blank, earlier, inputs, {*projects, *clients}).plan(entries)
            effects = _effects(plan, inputs, query, Options(for_member=bool(member), only_sums=True))
            return plan, [effect for effect in effects if not member or effect.client in clients]

        plan, effects = await self.with_inputs(query, make_plan)
        import_id = None
        if not new.dry_run and (plan.additions or plan.withdrawn):
            import_id = await self.store.write(imports.add, blank, plan.additions, plan.withdrawn, earlier)
        return ImportResult(
            id=import_id,
            rows=plan.rows,
            added_minutes=sum(row.minutes for row in plan.rows if row.project),
            withdrawn=len({row.origin for row in plan.withdrawn}),
            left_out=dict(entries.left_out),
            effects=effects,
            notices=[*([] if member else await self.unknown_person(person)), *plan.notices],
        )

    async def undo_import(self, import_id: int) -> UndoneImport:
        counts = await self.store.write(
            imports.undo, import_id, self.caller.name, self.caller.member, self.clock()
        )
        return UndoneImport(import_id, *counts)


def _read(new: NewImport, entries: Entries) -> None:
    # The calendar's libraries are slow to import.
    from minutebook.billing.imports.calendars import read_calendar
    from minutebook.billing.imports.tables import read_table

    if len(new.text.encode()) > MAX_IMPORT_BYTES:
        raise TooLarge("A file to import has at most 32 MB.")
    if "\x00" in new.text:
        raise refusal("The file is not UTF-8 text. Save it as a calendar, or as CSV in UTF-8.")
    text = new.text.removeprefix("\ufeff")
    if text.lstrip()[:15].upper() == "BEGIN:VCALENDAR":
        read_calendar(text.lstrip(), new.email, entries)
    else:
        read_table(text, new.email, new.date_order, entries)


def _effects(plan: Plan, inputs: Inputs, query: Query, options: Options) -> list[Effect]:
    gone = {row.id for row in plan.withdrawn}
    kept = [row for row in inputs.corrections if row.id not in gone]
    after = inputs.with_corrections([*kept, *(replace(row, id=NOT_STORED_YET) for row in plan.additions)])
    return effects_between(work_out(inputs, query, options).lines, work_out(after, query, options).lines)
