"""What making or undoing a correction does to the amounts, and what its author is told of that."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from fractions import Fraction

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill, work_out
from minutebook.billing.calculation.timesheet import added_in_vain
from minutebook.billing.clients import ANYONE
from minutebook.billing.corrections import require_unbound
from minutebook.billing.descriptions import has_a_path
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Line, add_up, by_client
from minutebook.billing.terms import Options
from minutebook.common.text import did_you_mean, duration
from minutebook.common.values import MAX_INTEGER
from minutebook.models import CorrectionPreview, Effect
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet, Span, join, overlaps, union
from minutebook.timeline.work import Query, Work, all_minutes, group

# The id of a correction that is tried out, which makes it the latest.
NOT_STORED_YET = MAX_INTEGER


def overruled(row: CorrectionRow, inputs: Inputs) -> Iterator[str]:
    """Tell a member where their new correction meets an admin's."""
    if row.kind == "add" and row.made_as == "member":
        for number, parts in group(inputs.work, lambda part: part.bound_by).items():
            if number and (minutes := len(all_minutes(parts).within(row.span))):
                yield f"This replaces {duration(minutes)} that an admin has corrected (correction {number})."
    if not row.gives_way:
        return
    if row.client and row.date:
        note = inputs.descriptions.note(row.client, row.date, row.person)
        if note and note.binds_members:
            yield f"An admin has described this day, in correction {note.id}, and that note stays."
        return

    def is_meant(part: Work) -> bool:
        return row.matches(part) or row.matches(replace(part, project=part.first_project))

    for number, parts in group(filter(is_meant, inputs.work), lambda part: part.bound_by).items():
        if number and (minutes := len(all_minutes(parts).within(row.span))):
            yield f"{duration(minutes)} of this stays as an admin has decided, in correction {number}."


def correction_warnings(
    row: CorrectionRow, before: Inputs, after: Inputs, bill: Bill, clients: Collection[str]
) -> list[str]:
    """`bill` is the one without the correction, and `clients` are those that its author may know of."""
    return [
        *_mistyped(row, before, clients),
        *_note_warnings(row, bill),
        *overruled(row, before),
        *_clashes(row, before, after),
    ]


def _note_warnings(row: CorrectionRow, bill: Bill) -> Iterator[str]:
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
        return did_you_mean(name, known - {name})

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
    elif receiver and receiver not in inputs.clients.projects.roots and hint(receiver):
        yield f"{receiver!r} is a new project.{hint(receiver)}"
    if row.client and row.client not in known:
        cause = "You have no time for the client" if row.made_as == "member" else "There is no client"
        yield f"{cause} {row.client!r}.{hint(row.client)}"


class _Difference:
    """Where two inputs may give other lines. Only those days need working out again."""

    def __init__(self, before: Inputs, after: Inputs, query: Query) -> None:
        self._inputs = before, after
        self._margin = before.margin(query)
        self._minutes = _differing_minutes(before.work, after.work).widened(self._margin)
        # A statement's late time goes by its own days, which may be those of another time zone.
        self._periods = [query.period, *(statement.frozen.period for statement in before.closed)]
        self.dates = self._dates_of(self._minutes)

    def dates_of_statements(self) -> set[date]:
        """Those on which it comes near the work of a client that has closed them."""
        before, after = self._inputs
        by_client = group((*before.work, *after.work), before.clients.of_work)
        dates = set()
        for statement in before.closed:
            own = union(part.every_minute for part in by_client[statement.row.client]).widened(self._margin)
            dates |= self._dates_of(own.within(statement.span) & self._minutes)
        return dates

    def only(self, dates: set[date]) -> list[Inputs]:
        """Both inputs, with only the work that shapes these dates."""
        spans = join(
            (start - self._margin, end + self._margin)
            for period in self._periods
            for day, (start, end) in period.by_date.items()
            if day in dates
        )
        shaping = MinuteSet.of(spans)

        def kept(work: Iterable[Work]) -> list[Work]:
            near = (part for part in work if any(part.every_minute.split(spans)))
            # Editor time is one part for months on end.
            return [part.cut(lambda minutes: minutes & shaping) if part.saves else part for part in near]

        return [
            dataclasses.replace(each, work=kept(each.work), evidence=kept(each.evidence))
            for each in self._inputs
        ]

    def patched(self, before: Sequence[Line], after: Sequence[Line]) -> list[Line]:
        """All the lines from before, with those of its dates as they are after."""
        kept = [line for line in before if line.row.date not in self.dates]
        return [*kept, *(line for line in after if line.row.date in self.dates)]

    def _dates_of(self, minutes: MinuteSet) -> set[date]:
        return {day for period in self._periods for day in period.dates_of(minutes)}


def _differing_minutes(before: Iterable[Work], after: Iterable[Work]) -> MinuteSet:
    old, new = (
        group(work, lambda part: (part.session_id, part.project, part.branch)) for work in (before, after)
    )
    differing = [key for key in old.keys() | new.keys() if old[key] != new[key]]
    return union(part.every_minute for key in differing for part in (*old[key], *new[key]))


def compare(
    row: CorrectionRow, span: Span, query: Query, own_projects: Collection[str], inputs: Inputs
) -> CorrectionPreview:
    """Compare the bill with and without a correction. One with an id is undone, and one without is made.

    `span` has the minutes that it covers.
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
    changed = _Difference(inputs, changed_inputs, query)
    unchanged, corrected = changed.only(changed.dates)
    after = work_out(corrected, query, options)
    covered = {query.period.dates[index] for index, _ in overlaps(query.period.days, [span])}
    effects = effects_between(before.lines, changed.patched(before.lines, after.lines), covered)
    supplements = [
        replace(effect, statement=number)
        for number in sorted({*before.late_lines, *after.late_lines})
        for effect in effects_between(
            before.late_lines[number],
            changed.patched(before.late_lines[number], after.late_lines[number]),
            query.period.dates,
        )
    ]

    known = {*inputs.clients.terms, *(statement.row.client for statement in inputs.closed)}
    if member:
        projects = {*own_projects, *(part.project for part in inputs.work)}
        known = {inputs.clients.billed_as(project, member) for project in projects}
        known |= {line.row.client for line in before.lines}
        for effect in (*effects, *supplements):
            if effect.client not in known:
                effect.client = row.to or row.project or ""
    notices = [] if row.id else correction_warnings(row, inputs, changed_inputs, before, known)
    in_vain = after.added_in_vain
    if in_vain and (in_vain := in_vain - work_out(unchanged, query, options).added_in_vain) > 0:
        notices.append(added_in_vain(in_vain))
    for statement in _touched(row, query, options, inputs.closed, changed):
        whose = f" for {statement.row.client!r}" if statement.row.client in known else ""
        if whose or row.kind != "note":
            notices.append(
                f"Statement {statement.row.id}{whose} is closed, and stays as it is. "
                "It lists what would now differ as its changes."
            )
    return CorrectionPreview(effects, notices, supplements)


def _touched(
    row: CorrectionRow, query: Query, options: Options, closed: Sequence[Closed], changed: _Difference
) -> list[Closed]:
    """The statements that would come out differently."""
    # Each is a client and a day.
    touched = {(row.client, row.date)} if row.client and row.date else set()
    if dates := changed.dates_of_statements():
        every_id = {statement.original_id for statement in closed}
        old, new = (_shares(work_out(each, query, options, every_id)) for each in changed.only(dates))
        touched.update((client, day) for client, day, _, _ in old ^ new if day in dates)
    return [
        statement
        for statement in closed
        if not statement.row.supplements
        and any((statement.row.client, day) in touched for day in statement.frozen.period.dates)
    ]


def _shares(bill: Bill) -> set[tuple[str, date, str, Fraction]]:
    return {(line.row.client, line.row.date, line.row.person, line.exact) for line in bill.lines}


def effects_between(
    before: Sequence[Line], after: Sequence[Line], covered: Iterable[date] = ()
) -> list[Effect]:
    """The totals of each client that changes, over the `covered` days and those that change."""

    def figures(lines: Sequence[Line]) -> set[tuple[date, str, str, int]]:
        return {(line.row.date, line.row.client, line.row.person, line.row.billed_minutes) for line in lines}

    days = {*covered, *(day for day, *_ in figures(before) ^ figures(after))}
    old_by_client = by_client(line for line in before if line.row.date in days)
    new_by_client = by_client(line for line in after if line.row.date in days)
    found = []
    for client in sorted({*old_by_client, *new_by_client}):
        old_lines, new_lines = old_by_client[client], new_by_client[client]
        old, new = add_up(old_lines), add_up(new_lines)
        if (old.billed_minutes, old.amounts) != (new.billed_minutes, new.amounts):
            dates = [line.row.date for line in (*old_lines, *new_lines)]
            is_set_up = (new_lines or old_lines)[0].terms.is_set_up
            found.append(Effect(client, old, new, min(dates), max(dates), is_set_up=is_set_up))
    return found
