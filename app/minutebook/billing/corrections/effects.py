"""What making or undoing a correction does to the amounts."""

import dataclasses
from collections.abc import Collection, Sequence
from datetime import date
from fractions import Fraction

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill, work_out
from minutebook.billing.calculation.timesheet import added_in_vain
from minutebook.billing.corrections.authority import require_unbound
from minutebook.billing.corrections.slips import NOT_STORED_YET, slips
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Line, add_up, by_client
from minutebook.billing.terms import Options
from minutebook.common.values import MAX_INTEGER
from minutebook.models import CorrectionPreview, Effect
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.work import Query


def compare(
    row: CorrectionRow, query: Query, own_projects: Collection[str], inputs: Inputs
) -> CorrectionPreview:
    """Compare the bill with and without a correction. One with an id is undone, and one without is made.

    A query for one person is a member's, who is told of no client but those of their `own_projects`.
    """
    member = query.filter.person
    # Time may be added ahead, and its effect is what it will have.
    inputs = dataclasses.replace(inputs, now=MAX_INTEGER)
    options = Options(for_member=member is not None, only_sums=True)
    others = [correction for correction in inputs.corrections if correction.id != row.id]
    changed_inputs = inputs.with_corrections(others if row.id else [*others, replace(row, id=NOT_STORED_YET)])
    if member and row.id:
        require_unbound(row, inputs, changed_inputs)
    before = work_out(inputs, query, options)
    after = work_out(changed_inputs, query, options)
    effects = effects_between(before.lines, after.lines)
    supplements = [
        replace(effect, statement=number)
        for number in sorted({*before.late_lines, *after.late_lines})
        for effect in effects_between(before.late_lines[number], after.late_lines[number])
    ]

    known = {*inputs.clients.terms, *(statement.row.client for statement in inputs.closed)}
    if member:
        projects = {*own_projects, *(part.project for part in inputs.work)}
        known = {inputs.clients.billed_as(project, member) for project in projects}
        known |= {line.row.client for line in before.lines}
        for effect in (*effects, *supplements):
            if effect.client not in known:
                effect.client = row.to or row.project or ""
    notices = [] if row.id else slips(row, inputs, changed_inputs, before, known)
    if (in_vain := after.added_in_vain - before.added_in_vain) > 0:
        notices.append(added_in_vain(in_vain))
    for statement in _touched(row, query, options, inputs, changed_inputs):
        whose = f" for {statement.row.client!r}" if statement.row.client in known else ""
        if whose or row.kind != "note":
            notices.append(
                f"Statement {statement.row.id}{whose} is closed, and stays as it is. "
                "It lists what would now differ as its changes."
            )
    return CorrectionPreview(effects, notices, supplements)


def _touched(
    row: CorrectionRow, query: Query, options: Options, before: Inputs, after: Inputs
) -> list[Closed]:
    """The statements that would come out differently."""
    # Each is a client and a day.
    touched = {(row.client, row.date)} if row.client and row.date else set()
    if before.closed:
        every_id = {statement.original_id for statement in before.closed}
        old, new = (_shares(work_out(version, query, options, every_id)) for version in (before, after))
        touched.update((client, day) for client, day, _, _ in old ^ new)
    return [
        statement
        for statement in before.closed
        if not statement.row.supplements
        and any((statement.row.client, day) in touched for day in statement.frozen.period.dates)
    ]


def _shares(bill: Bill) -> set[tuple[str, date, str, Fraction]]:
    return {(line.row.client, line.row.date, line.row.person, line.exact) for line in bill.lines}


def effects_between(before: Sequence[Line], after: Sequence[Line]) -> list[Effect]:
    found = []
    old_by_client, new_by_client = by_client(before), by_client(after)
    for client in sorted({*old_by_client, *new_by_client}):
        old_lines, new_lines = old_by_client[client], new_by_client[client]
        old, new = add_up(old_lines), add_up(new_lines)
        if (old.billed_minutes, old.amounts) != (new.billed_minutes, new.amounts):
            dates = [line.row.date for line in (*old_lines, *new_lines)]
            found.append(Effect(client, old, new, min(dates), max(dates)))
    return found
