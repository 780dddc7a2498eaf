"""What a purge does to the totals of swept days."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from msgspec.structs import replace
from sqlalchemy import Connection, select, union

from minutebook.common.clock import MINUTE
from minutebook.common.ids import digest
from minutebook.store import former_names, people
from minutebook.store.billing import corrections
from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import editor_places, purges, sessions
from minutebook.store.ledger.editor_time import purged_through
from minutebook.store.ledger.rows import SessionRow
from minutebook.store.reports.swept import Following
from minutebook.store.sweep import totals
from minutebook.timeline.corrections import ALL_TIME
from minutebook.timeline.tickets import is_key
from minutebook.timeline.totals import PURGED, DayTotals, ProjectTotals


@contextmanager
def forgetting_names(connection: Connection, session: SessionRow) -> Iterator[None]:
    """Erase a session in this block. The projects and tickets that only it had then lose their names."""
    person = session.person
    days = totals.load(connection, ALL_TIME, person)
    projects_before = _projects(connection, person) if days else set()
    yield
    if not days:
        return

    names = dict.fromkeys(projects_before - _projects(connection, person), PURGED)
    own_branches = f"{session.branches}\n{session.branch}"
    other_branches = _branches(connection, person)

    def without_names(day: DayTotals) -> DayTotals:
        # A session remembers only its latest branches, so on its own days, any ticket may be its own.
        is_its_day = (
            day.span[0] <= session.updated_at // MINUTE and day.span[1] > session.created_at // MINUTE
        )

        def kept(ticket: str) -> str:
            is_its_own = is_its_day or _names(own_branches, ticket)
            return "" if is_its_own and not _names(other_branches, ticket) else ticket

        def change(project: ProjectTotals) -> ProjectTotals:
            return replace(
                project,
                name=names.get(project.name, project.name),
                tickets=[replace(each, ticket=kept(each.ticket)) for each in project.tickets],
                usage=[replace(each, ticket=kept(each.ticket)) for each in project.usage],
            )

        return day.changed(change)

    for day in days:
        if (changed := without_names(day)) != day:
            totals.rewrite(connection, changed)


def _names(branches: str, ticket: str) -> bool:
    """Whether one of these branches is on the ticket. A ticket that has no key is a whole branch."""
    name = re.escape(ticket.removeprefix("#"))
    if ticket.startswith("#") and is_key(ticket):
        return re.search(rf"(^|/){name}([-_][^/\n]*)?$", branches, re.MULTILINE) is not None
    if is_key(ticket):
        return re.search(rf"(?<![a-z0-9]){name}(?![0-9])", branches, re.IGNORECASE) is not None
    return ticket in branches.splitlines()


def _projects(connection: Connection, person: str) -> set[str]:
    return people.projects_of(connection, person) | corrections.named_projects(connection)


def _branches(connection: Connection, person: str) -> str:
    """All that the person's sessions and editor time have, as one text."""
    every = union(
        select(sessions.c.branches).where(sessions.c.person == person),
        select(sessions.c.branch).where(sessions.c.person == person),
        select(editor_places.c.branch).where(editor_places.c.person == person),
    )
    return "\n".join(filter(None, connection.scalars(every)))


def purge_project(connection: Connection, person: str, project: str) -> int:
    """Erase a person's totals of a project or a root, for good, and count the days that had some."""
    days = totals.load(connection, ALL_TIME, person)
    following = Following(connection, ALL_TIME)
    names = {
        each.name
        for day in days
        for each in day.projects
        if project in (each.name, *following.place(day, each.name))
    }
    # A copy from before a rename has this work under its earlier name.
    for move in reversed(corrections.of_time(connection, ALL_TIME)):
        if move.to in names and move.project and move.span == ALL_TIME and move.person in (None, person):
            names.add(move.project)

    through = max((day.span[1] for day in days), default=0) - 1
    upsert(
        connection, purges, [{"session_id": _key(person, name), "through_minute": through} for name in names]
    )
    return _erase(connection, days)


def erase_purged(connection: Connection) -> None:
    """Erase the totals that the recorded purges cover. An older copy of a store may have some."""
    _erase(connection, totals.load(connection, ALL_TIME, None))


def _erase(connection: Connection, days: Collection[DayTotals]) -> int:
    changed = [new for old, new in zip(days, _purged(connection, days), strict=True) if new != old]
    for day in changed:
        totals.rewrite(connection, day)
    return len(changed)


def without_purged(connection: Connection, days: Collection[DayTotals]) -> list[DayTotals]:
    """The totals that may be stored. A restore can bring back the minutes behind purged ones."""
    return [day for day in _purged(connection, days) if day.projects]


def _purged(connection: Connection, days: Collection[DayTotals]) -> Iterable[DayTotals]:
    names_of = cache(partial(former_names.all_of, connection))
    projects = {(day.person, project.name) for day in days for project in day.projects}
    keys = {
        _key(name, project): (person, project) for person, project in projects for name in names_of(person)
    }
    through = purged_through(connection, keys)

    def rest_of(day: DayTotals) -> DayTotals:
        return day.changed(
            lambda each: each if day.span[0] > through.get((day.person, each.name), -1) else None
        )

    return map(rest_of, days) if through else days


def _key(person: str, project: str) -> str:
    # No session's id has a space.
    return f"totals {digest((person, project))}"
