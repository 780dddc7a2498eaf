"""Whose work must be read to answer for a filter. One person's time never depends on another's."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select, union

from minutebook.common.folders import workspace_id
from minutebook.common.values import MAX_PATH, storable
from minutebook.store.db.sql import is_among
from minutebook.store.db.tables import corrections, editor_places, folders, sessions, visits
from minutebook.timeline.projects import person_of
from minutebook.timeline.work import Filter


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
