"""Read the totals of swept days for a report, as later corrections and the filter leave them."""

from collections import defaultdict

from msgspec.structs import replace
from sqlalchemy import Connection

from minutebook.common.clock import ZONES_APART
from minutebook.store.billing import corrections
from minutebook.store.ledger import editor_time
from minutebook.store.ledger.folders import whole_map
from minutebook.store.sweep import retention, totals
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.projects import Root, person_of
from minutebook.timeline.spans import Span, join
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
