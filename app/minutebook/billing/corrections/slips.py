"""Warnings about a new correction that looks like a slip, or that another gets in the way of."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill
from minutebook.billing.clients import ANYONE
from minutebook.billing.corrections.authority import overruled
from minutebook.billing.descriptions import has_a_path
from minutebook.billing.inputs import Inputs
from minutebook.common.text import closest, duration
from minutebook.common.values import MAX_INTEGER
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.work import all_minutes

# The id of a correction that is tried out, which makes it the latest.
NOT_STORED_YET = MAX_INTEGER


def slips(
    row: CorrectionRow, before: Inputs, after: Inputs, bill: Bill, clients: Collection[str]
) -> list[str]:
    """`bill` is the one without the correction, and `clients` are those that its author may know of."""
    return [
        *_mistyped(row, before, clients),
        *_note_slips(row, bill),
        *overruled(row, before),
        *_clashes(row, before, after),
    ]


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
            if part.added_by == NOT_STORED_YET and part.project != row.project:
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


def _mistyped(row: CorrectionRow, inputs: Inputs, clients: Collection[str]) -> Iterator[str]:
    """Warn of names that look mistyped. They are no errors, since a correction covers the future too."""
    known = {*clients, *(part.project for part in inputs.work)}

    def hint(name: str) -> str:
        meant = closest(name[:100], known - {name})
        return f" Did you mean {meant!r}?" if meant else ""

    if row.kind in ("move", "ignore") and row.project and not any(map(row.matches, inputs.work)):
        if moved := sorted({part.project for part in inputs.work if part.moved_from == row.project}):
            yield f"The work of {row.project!r} has been moved to {moved[0]!r}. Correct it under that name."
        elif not (inputs.swept and row.project in inputs.clients.projects.roots):  # its totals may follow
            yield f"{row.project!r} has no work in that time yet.{hint(row.project)}"
    receiver = row.project if row.kind == "add" else row.to
    if receiver and inputs.clients.terms:
        people = {row.person} if row.person else {part.person for part in inputs.work if row.matches(part)}
        if not all(inputs.clients.client_of(receiver, person) for person in people or {ANYONE}):
            yield f"{receiver!r} has no client.{hint(receiver)}"
    if row.client and row.client not in known:
        cause = "You have no time for the client" if row.made_as == "member" else "There is no client"
        yield f"{cause} {row.client!r}.{hint(row.client)}"
