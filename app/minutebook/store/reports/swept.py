"""What a report needs to know of swept days: their totals, and the time that it may lack."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from minutebook.common.clock import MINUTE, ZONES_APART
from minutebook.common.folders import is_absolute
from minutebook.config.settings import Settings
from minutebook.store.billing import corrections
from minutebook.store.db.sql import has_row, is_of
from minutebook.store.db.tables import day_totals, hours, sessions
from minutebook.store.ledger import editor_time, machines
from minutebook.store.ledger.folders import whole_map
from minutebook.store.ledger.rows import Rows
from minutebook.store.sweep import retention, totals
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import Span, join
from minutebook.timeline.projects import Root, person_of
from minutebook.timeline.totals import DayTotals, ProjectTotals, Swept
from minutebook.timeline.work import Filter, Query


def with_swept_days(connection: Connection, query: Query) -> Query:
    """The query with its `swept` filled in."""
    period, filter = query.period, query.filter
    start, end = period.span
    swept = retention.swept_times(connection, filter.person)
    if not any(totals.may_reach(time, start) for time in swept.values()):
        return query

    # A day that was swept in another time zone goes by its date.
    near = start - ZONES_APART, end + ZONES_APART
    stored = totals.load(connection, near, filter.person)
    spans = defaultdict(list, {person: time.context for person, time in swept.items()})
    for day in stored:
        if not day.has_other_work:
            spans[day.person].append(day.span)

    days = [day for day in stored if period.first <= day.date <= period.last]
    if days:
        following = Following(connection, near)
        days = [selected for day in days if (selected := following.selected(day, filter)).projects]
    return replace(query, swept=Swept({person: join(own) for person, own in spans.items() if own}, days))


class Following:
    """What has become of the totals' projects since they were stored."""

    def __init__(self, connection: Connection, span: Span) -> None:
        self._projects = whole_map(connection)
        self._corrections = [each for each in corrections.of_time(connection, span) if not each.session_id]
        # By person and project, and by person and path.
        self._roots: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._by_path: dict[tuple[str, str], Root] = {}
        for name, roots in (*self._projects.roots.items(), *editor_time.names(connection).roots().items()):
            for root in roots:
                self._roots[person_of(root.login), name].add(root.path)
                self._by_path[person_of(root.login), root.path] = root

    def selected(self, day: DayTotals, filter: Filter) -> DayTotals:
        places = {project.name: self.place(day, project.name) for project in day.projects}

        def change(project: ProjectTotals) -> ProjectTotals | None:
            name, root = places[project.name]
            if filter.project not in (None, name, root):
                return None
            ignores = [each for each in self._covering(day, "ignore") if each.project in (name, root)]
            is_ignored = any(each.id > day.last_correction or name != project.name for each in ignores)
            return replace(project.ignored() if is_ignored else project, name=name)

        day = day.changed(change)
        if filter.project and len(day.projects) == 1:
            day.figures = day.projects[0].figures
        if filter.person:
            for figures in (day.figures, *(project.figures for project in day.projects)):
                figures.team_peak = figures.peak
        return day

    def place(self, day: DayTotals, stored_name: str) -> tuple[str, str]:
        """A project's present name, and its root. With several roots, the name stands for them."""
        name = stored_name
        if folder := self._by_path.get((day.person, name)):
            name = self._projects.name_of(*folder, day.span[0])
        roots = self._roots[day.person, name]
        root = next(iter(roots)) if len(roots) == 1 else stored_name

        for move in self._covering(day, "move"):
            if move.id > day.last_correction and move.project in (name, root):
                name = root = move.to or name
        return name, root

    def is_one_of_several_roots(self, day: DayTotals, path: str) -> bool:
        """Whether some project of that day had this root among others, which its totals don't tell apart."""
        every = (self._roots[day.person, self.place(day, project.name)[0]] for project in day.projects)
        return any(len(roots) > 1 and path in roots for roots in every)

    def _covering(self, day: DayTotals, kind: str) -> list[CorrectionRow]:
        """The corrections of a kind that take a project's whole day."""
        start, end = day.span
        return [
            each
            for each in self._corrections
            if each.kind == kind
            and each.person in (None, day.person)
            and each.span[0] <= start
            and each.span[1] >= end
        ]


class Shortfalls(NamedTuple):
    machines: list[machines.Machine]
    # Work from before this minute may be gone without totals. It is 0 if that doesn't concern the range.
    lost_before: int = 0
    # The range's days that have totals, and those among them whose totals lack minutes that came later.
    swept_days: Collection[Span] = ()
    short_days: Collection[Span] = ()
    # Whether the filter names one of several roots of a project that has totals.
    names_a_root: bool = False


def read_shortfalls(connection: Connection, query: Query, settings: Settings, now: int) -> Shortfalls:
    span, filter = query.period.span, query.filter
    admitted = machines.load(connection, filter.person, filter.machine)
    swept = retention.swept_times(connection, filter.person).values()
    whole_from = max([Retention.of(settings, now).cutoff, *(time.deleted_before for time in swept)])
    lost_before = _lost_before(connection, query, whole_from) if span[0] < whole_from else 0
    if not any(totals.may_reach(time, span[0]) for time in swept):
        return Shortfalls(admitted, lost_before)

    days = select(*day_totals.c["start_minute", "end_minute", "is_short"]).where(
        totals.touching(span, filter.person)
    )
    found = connection.execute(days).all()
    names_a_root = False
    if found and filter.project and is_absolute(filter.project):
        following = Following(connection, span)
        stored = totals.load(connection, span, filter.person)
        names_a_root = any(following.is_one_of_several_roots(day, filter.project) for day in stored)
    return Shortfalls(
        admitted,
        lost_before,
        swept_days={(start, end) for start, end, _ in found},
        short_days={(start, end) for start, end, is_short in found if is_short},
        names_a_root=names_a_root,
    )


def _lost_before(connection: Connection, query: Query, whole_from: int) -> int:
    """`whole_from` is where retention begins. Totals, and days that aren't swept yet, may go further back."""
    start, person = query.period.span[0], query.filter.person
    first_hour = (
        select(func.min(hours.c.hour)).join_from(hours, sessions).where(is_of(sessions.c.person, person))
    )
    hour = connection.scalar(first_hour.where(hours.c.hour < whole_from // 60))
    firsts = [totals.first_minute(connection, person), None if hour is None else hour * 60]
    first_kept = min(
        (minute for minute in firsts if minute is not None and minute < whole_from), default=None
    )
    if first_kept is None:
        return whole_from

    began_earlier = (
        sessions.c.had_activity,
        sessions.c.created_at < first_kept * MINUTE,
        sessions.c.updated_at >= start * MINUTE,
        is_of(sessions.c.person, person),
    )
    return first_kept if start < first_kept and has_row(connection, *began_earlier) else 0


def is_swept(connection: Connection, session_id: str) -> bool:
    """Whether a session has lost minutes to the sweep, and hasn't got them back."""
    row = Rows(connection, [session_id]).get(session_id)
    if row is None or row.first_swept_minute is None:
        return False
    return row.first_swept_minute < retention.swept_time(connection, row.person).swept_before


def has_swept_days(connection: Connection, session_id: str) -> bool:
    row = Rows(connection, [session_id])[session_id]
    if row.first_swept_minute is None:
        return False
    life = row.first_swept_minute, row.updated_at // MINUTE + 1
    return has_row(connection, totals.touching(life, row.person))
