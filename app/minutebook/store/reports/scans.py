"""Read the hours of some time, for everyone or for some people."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Integer, Select, Table, bindparam, func, select, union

from minutebook.common.cancellation import until_cancelled
from minutebook.common.folders import workspace_id
from minutebook.common.values import MAX_INTEGER, MAX_PATH, storable
from minutebook.store.db.sql import InBulk, is_among
from minutebook.store.db.tables import (
    Driver,
    corrections,
    editor_places,
    folders,
    hours,
    marks,
    sessions,
    visits,
)
from minutebook.store.ledger.contexts import Context
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, Span
from minutebook.timeline.projects import person_of
from minutebook.timeline.work import Filter

# Hours per statement, for everyone. Decoding one answer stops every thread, so that must stay short.
_STEP = 35 * 24
_LAST_HOUR = MAX_INTEGER // 60

_Row = Sequence[int]


class Scan:
    """The rows of one table, in order of time. Each begins with its hour."""

    def __init__(self, table: Table, rows: Select[Any]) -> None:
        session, hour = table.c.session_id, table.c.hour
        between = rows.where(hour >= bindparam("start"), hour < bindparam("end"))
        own = select(sessions.c.key).where(sessions.c.person == bindparam("person"))
        self._of_everyone = InBulk(between)
        # As a sum, the hour doesn't tempt PostgreSQL into reading everyone's rows by that index.
        is_in_time = (hour + 0).between(bindparam("start"), bindparam("end", type_=Integer) - 1)
        self._of_person = InBulk(rows.where(is_among(session, own), is_in_time))
        self._of_session = InBulk(rows.where(session == bindparam("session")))
        self._next_hour = select(func.min(hour)).where(hour >= bindparam("start"))

    def between(self, connection: Connection, span: Span, people: Collection[str] | None) -> Iterable[_Row]:
        """The rows of a span. With `people`, the order of time begins anew for each."""
        start, end = whole_hours(span)
        if people is None:
            batches = self._in_steps(connection, start, end)
        else:
            batches = (self._of_person.rows(connection, start=start, end=end, person=each) for each in people)
        return chain.from_iterable(map(_in_order, batches))

    def _in_steps(self, connection: Connection, start: int, end: int) -> Iterator[Sequence[_Row]]:
        while start < end:
            step_end = min(start + _STEP, end)
            rows = self._of_everyone.rows(connection, start=start, end=step_end)
            yield rows
            start = step_end
            if not rows and start < end:
                start = connection.scalar(self._next_hour, {"start": start}) or end

    def of_session(self, connection: Connection, session_key: int) -> Iterable[_Row]:
        return _in_order(self._of_session.rows(connection, session=session_key))


def _in_order(rows: Iterable[_Row]) -> list[_Row]:
    return sorted(rows, key=itemgetter(0))


def whole_hours(span: Span) -> tuple[int, int]:
    """The first hour that these minutes touch, and the one after the last."""
    start, end = span[0] // 60, math.ceil(span[1] / 60)
    return min(max(start, 0), _LAST_HOUR), min(max(end, 0), _LAST_HOUR)


_MARKS = select(*marks.c["hour", "session_id", "context_id", "driver", "worked", "acts", "running"])

HOURS = Scan(hours, select(*hours.c["hour", "session_id", "context_id", "minutes"]))
MARKS = Scan(marks, _MARKS.where(marks.c.driver != int(Driver.UNKNOWN)))


_PERSON, _SCHEDULE, _SCRIPT = int(Driver.PERSON), int(Driver.SCHEDULE), int(Driver.SCRIPT)
# Each driver, and the one that it counts as.
_BY_RANK = ((_PERSON, _PERSON), (_SCRIPT, _SCRIPT), (_SCHEDULE, _SCHEDULE), (int(Driver.UNSAID), _PERSON))


class SortedMinutes(Struct, gc=False):
    worked: MinuteSet = NO_MINUTES
    acts: MinuteSet = NO_MINUTES
    # Worked minutes without a mark. They count as acts.
    unknown: MinuteSet = NO_MINUTES
    running: MinuteSet = NO_MINUTES


class StoredMinutes(dict[tuple[int, int], list[int]]):
    """Minutes by session and context: the first hour, and a bit for each minute from its start."""

    def __init__(self, hours: Iterable[_Row]) -> None:
        """Each session's rows must come in order of time."""
        for hour, session, context, minutes in hours:
            if known := self.get((session, context)):
                known[1] |= minutes << (hour - known[0]) * 60
            else:
                self[session, context] = [hour, minutes]

    def sets(self) -> Iterator[tuple[int, int, MinuteSet]]:
        for (session, context), (hour, bits) in self.items():
            yield session, context, MinuteSet(hour * 60, bits)


class StoredMarks(dict[tuple[int, int, int], list[int]]):
    """Marks by session, context and driver: the first hour, and the `worked`, `acts` and `running` bits."""

    def __init__(self, marks: Iterable[_Row]) -> None:
        for hour, session, context, driver, worked, acts, running in marks:
            if known := self.get((session, context, driver)):
                shift = (hour - known[0]) * 60
                known[1] |= worked << shift
                known[2] |= acts << shift
                known[3] |= running << shift
            else:
                self[session, context, driver] = [hour, worked, acts, running]


def sort_by_kind(
    stored: StoredMinutes, marks: StoredMarks, contexts: Mapping[int, Context], scripts_are_attended: bool
) -> dict[tuple[int, int, int], SortedMinutes]:
    """The minutes of each kind, by session, context and driver: a person, a schedule or a script."""
    found: defaultdict[tuple[int, int, int], SortedMinutes] = defaultdict(SortedMinutes)
    # By session and driver.
    marked: dict[tuple[int, int], MinuteSet] = {}
    for (session, context, driver), (hour, worked, acts, running) in until_cancelled(marks.items()):
        if scripts_are_attended and driver == _SCRIPT:
            driver = _PERSON
        marked[session, driver] = marked.get((session, driver), NO_MINUTES) | MinuteSet(hour * 60, worked)
        if acts:
            found[session, context, driver].acts |= MinuteSet(hour * 60, acts)
        if running:
            found[session, context, driver].running |= MinuteSet(hour * 60, running)

    for session, context, rest in until_cancelled(stored.sets()):
        # A minute is attended if any of its work was.
        for driver, counts_as in _BY_RANK:
            if (session, driver) in marked and (its := rest & marked[session, driver]):
                found[session, context, counts_as].worked |= its
                if not (rest := rest - its):
                    break
        if rest and contexts[context].unattended:
            found[session, context, _SCHEDULE].worked |= rest
        elif rest:
            found[session, context, _PERSON].worked |= rest
            found[session, context, _PERSON].unknown |= rest
    return found


def people_to_read(connection: Connection, filter: Filter) -> set[str] | None:
    """The people whose work this filter can admit, and perhaps a few more, or None for everyone."""
    if filter.person is not None:
        return {storable(filter.person)}
    if filter.project is None:
        return None
    people: set[str] = set()
    seen: set[str] = set()
    projects = [storable(filter.project, MAX_PATH)]
    while projects:
        project = projects.pop()
        seen.add(project)
        people |= _who_worked_on(connection, project)
        for person, source in connection.execute(_moves_to(project)):
            if person is not None:
                people.add(person)
            elif source not in seen:
                projects.append(source)
    return people


def _who_worked_on(connection: Connection, project: str) -> set[str]:
    # A folder may be traced to any root above it, and be named by any other folder of its login.
    leads_there = _is_within(folders.c.project, project) | _is_within(folders.c.path, project)
    logins = select(folders.c.login).where(leads_there)
    their_folders = select(folders.c.id).where(folders.c.login.in_(logins))
    visitors = select(visits.c.session_id).where(is_among(visits.c.folder_id, their_folders))
    everyone = union(
        select(sessions.c.person).where(is_among(sessions.c.key, visitors)),
        select(sessions.c.person).where(sessions.c.project == project),
        select(editor_places.c.person).where(
            (editor_places.c.project == project) | _is_within(editor_places.c.root, project)
        ),
        select(corrections.c.person).where(corrections.c.kind == "add", corrections.c.project == project),
        select(sessions.c.person).where(sessions.c.workspace_id == workspace_id(project)),
    )
    return {*connection.scalars(everyone), *map(person_of, connection.scalars(logins.distinct()))}


def _is_within(column: ColumnElement[str], top: str) -> ColumnElement[bool]:
    """Whether a column is at or below a folder, in any letter case, since a drive's may differ."""
    is_below = column.istartswith(f"{top}/", autoescape=True) | column.istartswith(
        f"{top}\\", autoescape=True
    )
    return (func.lower(column) == func.lower(top)) | is_below


def _moves_to(project: str) -> Select[Any, Any]:
    """The moves to a project: each with its person, or else the project that it takes all time from."""
    person = func.coalesce(sessions.c.person, corrections.c.person)
    return (
        select(person, corrections.c.project)
        .outerjoin_from(corrections, sessions)
        .where(corrections.c.to_project == project, corrections.c.undone_at.is_(None))
    )
