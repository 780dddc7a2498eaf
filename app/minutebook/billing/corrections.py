"""A new correction: its checks, whose word counts, and what it does to the amounts."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from fractions import Fraction

from msgspec.structs import replace

from minutebook.billing.calculation.bill import Bill, work_out
from minutebook.billing.calculation.timesheet import added_in_vain
from minutebook.billing.clients import ANYONE, Clients
from minutebook.billing.descriptions import has_a_path
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Line, add_up, by_client
from minutebook.billing.terms import Options
from minutebook.common.clock import (
    DAY,
    LONGEST_NIGHT,
    MINUTE,
    MINUTES_A_DAY,
    format_minute,
    has_day,
    local_time,
    parse_duration,
    parse_instant,
    parse_local,
    with_halves,
)
from minutebook.common.text import did_you_mean, duration
from minutebook.common.values import MAX_INTEGER
from minutebook.config.settings import Settings, find_zone
from minutebook.errors import Forbidden, InvalidInput
from minutebook.models import CorrectionKind, CorrectionPreview, Effect, NewCorrection
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.corrections import ALL_TIME, CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet, union
from minutebook.timeline.spans import Span, join, overlaps
from minutebook.timeline.work import Query, Work, all_minutes, group

_TIMES = ("start", "end", "date")
# For each kind, the fields that it needs, and those that it may have.
_FIELDS: dict[CorrectionKind, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "add": (("project", "start", "end"), ("note", "date")),
    "move": (("to",), ("session_id", "project", *_TIMES)),
    "ignore": ((), ("session_id", "project", *_TIMES)),
    "note": (("client", "date", "note"), ()),
}
_NAMES = {"add": "Added time", "move": "A move", "ignore": "Ignoring", "note": "A day's note"}
# Time may be added this far ahead.
DAYS_AHEAD = 31
_LONGEST_ADDITION = MINUTES_A_DAY


def draft(new: NewCorrection, settings: Settings, now: int) -> CorrectionRow:
    if new.duration and new.kind == "add":
        new = _with_both_times(new, new.duration, settings, now)
    texts = {name: (getattr(new, name) or "").strip() or None for name in ("project", "to", "client", "note")}
    _check_fields(new, texts)
    row = CorrectionRow(kind=new.kind, person=new.person, session_id=new.session_id, created_at=now)
    row.project, row.to, row.client, row.note = texts.values()
    row.compose()
    if new.kind == "note":
        row.date = new.date
        return row
    if new.start and new.end:
        start, end = with_halves(new.start, new.end)
        new = replace(new, start=start, end=end)
    row.start, row.end = _span(new, settings, now)
    if row.start is not None and row.end is not None and row.end <= row.start:
        raise _invalid("`end` must be at least a minute after `start`.")
    if new.kind == "move" and row.project == row.to:
        raise _invalid("`to` is the project that this time has already.")
    if new.kind == "add":
        row.person = new.person or settings.person
        _check_addition(row, now)
    return row


def _with_both_times(new: NewCorrection, duration: str, settings: Settings, now: int) -> NewCorrection:
    """The same added time, with a start and an end in place of its duration."""
    try:
        minutes = parse_duration(duration)
    except ValueError as error:
        raise _invalid(f"`duration` {error}.") from None
    if not minutes:
        raise _invalid("`duration` must be at least a minute.")
    if new.start and new.end:
        raise _invalid("`duration` goes with `start` or with `end`, and not with both.")
    today = local_time(now // MINUTE, settings.zone(new.tz)).date()
    if new.start:
        start = _minute("start", new.start, new.date or today, new.tz)
    elif new.end:
        start = _minute("end", new.end, new.date or today, new.tz) - minutes
    elif new.date not in (None, today):
        raise _invalid("On another day than today, `duration` needs `start` or `end`.")
    else:
        start = now // MINUTE - minutes
    return replace(new, start=format_minute(start), end=format_minute(start + minutes), duration=None)


def _check_fields(new: NewCorrection, texts: dict[str, str | None]) -> None:
    needed, allowed = _FIELDS[new.kind]
    values = {name: getattr(new, name) for name in ("session_id", "duration", *_TIMES)} | texts
    given = [name for name, value in values.items() if value]
    if missing := [name for name in needed if name not in given]:
        raise _invalid(f"{_NAMES[new.kind]} needs `{missing[0]}`.")
    if extra := [name for name in given if name not in (*needed, *allowed)]:
        raise _invalid(f"{_NAMES[new.kind]} takes no `{extra[0]}`.")
    if new.kind in ("move", "ignore") and ("session_id" in given) == ("project" in given):
        raise _invalid(f"{_NAMES[new.kind]} needs either `session_id` or `project`.")


def _span(new: NewCorrection, settings: Settings, now: int) -> tuple[int | None, int | None]:
    zone = settings.zone(new.tz)
    day = new.date or local_time(now // MINUTE, zone).date()
    if new.date and not 1970 < new.date.year < 6000:
        raise _invalid("`date` has a year that is out of range.")
    if new.date and not (new.start and new.end):
        # An end that isn't given is that of the day.
        start = _minute("start", new.start or str(day), day, new.tz or str(zone))
        return start, _minute("end", new.end or str(day + timedelta(1)), day, new.tz or str(zone))
    if not new.start:
        return None, _minute("end", new.end, day, new.tz) if new.end else None
    start = _minute("start", new.start, day, new.tz)
    if not new.end:
        return start, None
    day = local_time(start, zone).date()
    end = _minute("end", new.end, day, new.tz)
    if end < start and not has_day(new.end):
        next_day = _minute("end", new.end, day + timedelta(1), new.tz)
        end = next_day if next_day - start <= LONGEST_NIGHT else end
    return start, end


def _minute(name: str, text: str, day: date, tz: str | None) -> int:
    try:
        minute = _instant(text, day, tz) // MINUTE
    except ValueError as error:
        raise _invalid(f"`{name}` {error}.") from None
    if not ALL_TIME[0] < minute < ALL_TIME[1]:
        raise _invalid(f"`{name}` has a year that is out of range.")
    return minute


def _instant(text: str, day: date, tz: str | None) -> int:
    if tz is None:
        return parse_instant(text)
    with suppress(ValueError):
        return parse_instant(text)
    return parse_local(text, day, find_zone(tz))


def _check_addition(row: CorrectionRow, now: int) -> None:
    start, end = row.span
    if end - start > _LONGEST_ADDITION:
        raise _invalid("One correction adds at most 24 hours.")
    if end * MINUTE > now + DAYS_AHEAD * DAY:
        raise _invalid(f"Time can be added at most {DAYS_AHEAD} days ahead.")


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, "invalid_correction")


def concerning(
    person: str,
    rows: Sequence[CorrectionRow],
    sessions: Mapping[str, SessionRow],
    projects: Collection[str],
    clients: Clients,
) -> list[CorrectionRow]:
    """The corrections that name a person, their sessions, their `projects`, or those projects' clients."""
    reached = set(projects)

    def covers_them(row: CorrectionRow) -> bool:
        session = sessions.get(row.session_id or "")
        if session and session.person != person:
            return False
        return row.person == person or (
            row.person is None and (session is not None or row.project in reached)
        )

    for row in rows:
        receiver = row.project if row.kind == "add" else row.to
        if receiver and covers_them(row):
            reached.add(receiver)
    their_clients = {clients.billed_as(project, person) for project in reached}
    return [row for row in rows if covers_them(row) or (row.person is None and row.client in their_clients)]


def require_own(row: CorrectionRow, member: str) -> None:
    """A member undoes their own corrections, and those of unknown author that name them."""
    if row.made_as == "admin" or (row.made_by or row.person) != member:
        raise Forbidden(f"Correction {row.id} isn't yours. Only an admin can undo it.", "admins_only")


def require_unbound(row: CorrectionRow, before: Inputs, after: Inputs) -> None:
    """Refuse a member's undo of a move that brought time to where an admin has since moved or ignored it."""
    if row.kind != "move":
        return

    def by_outcome(inputs: Inputs) -> dict[tuple[str, int | None, str, bool], list[Work]]:
        bound = (part for part in inputs.work if part.bound_by)
        return group(
            bound,
            lambda part: (part.session_id, part.bound_by, "" if part.ignored else part.project, part.ignored),
        )

    kept = by_outcome(after)
    for outcome, parts in by_outcome(before).items():
        if all_minutes(parts) - all_minutes(kept[outcome]):
            raise Forbidden(
                f"An admin's correction {parts[0].bound_by} builds on correction {row.id}. "
                "Only an admin can undo it now.",
                "admins_only",
            )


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


# The id of a correction that is tried out, which makes it the latest.
NOT_STORED_YET = MAX_INTEGER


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
