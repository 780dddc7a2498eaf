"""What making or undoing a correction does to the amounts."""

from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill, work_out
from minutebook.billing.descriptions import has_a_path
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import add_up
from minutebook.billing.terms import Options
from minutebook.common.text import closest, duration
from minutebook.common.values import MAX_INTEGER
from minutebook.models import CorrectionPreview, Effect
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.work import Query, all_minutes

# The id of a correction that is tried out, which makes it the latest.
_NOT_STORED_YET = MAX_INTEGER


def compare(row: CorrectionRow, query: Query, options: Options, inputs: Inputs) -> CorrectionPreview:
    """Compare the bill with and without a correction. One with an id is undone, and one without is made."""
    others = [correction for correction in inputs.corrections if correction.id != row.id]
    changed = others if row.id else [*others, replace(row, id=_NOT_STORED_YET)]
    changed_inputs = inputs.with_corrections(changed)
    before = work_out(inputs, query, options)
    effects = _effects(before, work_out(changed_inputs, query, options))

    # Each is a client and a day.
    touched = {(row.client, row.date)} if row.client and row.date else set()
    if inputs.closed:
        every_id = {statement.original_id for statement in inputs.closed}
        old, new = (
            _shares(work_out(version, query, options, every_id)) for version in (inputs, changed_inputs)
        )
        touched.update((client, day) for client, day, _, _ in old ^ new)
    notices = [
        f"Statement {statement.row.id} for {statement.row.client!r} is closed, and stays as it is. "
        "It lists what would now differ as its changes."
        for statement in inputs.closed
        if not statement.row.supplements
        and any((statement.row.client, day) in touched for day in statement.frozen.period.dates)
    ]
    if not row.id:
        notices[:0] = [
            *_slips(row, inputs, options),
            *_note_slips(row, before),
            *_clashes(row, inputs, changed_inputs),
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


def _clashes(row: CorrectionRow, before: Inputs, after: Inputs) -> Iterator[str]:
    """Where a new correction and an earlier one get in each other's way."""
    if row.kind == "add":
        for part in after.work:
            if part.added_by == _NOT_STORED_YET and part.project != row.project:
                yield f"{row.project!r} has been moved to {part.project!r}, so this time goes there too."
    elif row.kind == "move":
        arrived = filter(replace(row, project=row.to).matches, after.work)
        if any(part.moved and part.ignored and part.minutes.within(row.span) for part in arrived):
            yield "Some of this time is ignored, and stays so. To bill it, undo that correction."
        if freed := _ignored_minutes(before) - _ignored_minutes(after):
            yield (
                f"{duration(len(freed))} that was ignored under its old project is billed again. "
                f"To leave it out, ignore it under {row.to!r}."
            )


def _ignored_minutes(inputs: Inputs) -> MinuteSet:
    return all_minutes(part for part in inputs.work if part.ignored)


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


def _slips(row: CorrectionRow, inputs: Inputs, options: Options) -> Sequence[str]:
    """Warn of names that look mistyped. They are no errors, since a correction covers the future too."""
    projects = {part.project for part in inputs.work}
    known = {*inputs.clients.terms, *projects}

    def hint(name: str) -> str:
        meant = closest(name[:100], (projects if options.for_member else known) - {name})
        return f" Did you mean {meant!r}?" if meant else ""

    found = []
    if row.kind in ("move", "ignore") and row.project and not any(map(row.matches, inputs.work)):
        found.append(f"{row.project!r} has no work in that time yet.{hint(row.project)}")
    receiver = row.project if row.kind == "add" else row.to
    if receiver and inputs.clients.terms and not inputs.clients.client_of(receiver):
        found.append(f"{receiver!r} has no client.{hint(receiver)}")
    if row.client and row.client not in known:
        found.append(f"There is no client {row.client!r}.{hint(row.client)}")
    return found
