"""The folders that sessions worked in, from which projects are named on reading."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, func, select

from minutebook.common.clock import MINUTE
from minutebook.common.ids import digest
from minutebook.store.db.sql import (
    KEYS,
    InBulk,
    by_keys,
    dialect_insert,
    find_or_add,
    is_among_keys,
    is_sqlite,
    once_a_read,
    upsert,
)
from minutebook.store.db.tables import folders, homes, sessions, visits
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.timeline.projects import Folder, ProjectMap, Whereabouts, is_only_a_folder

_FOLDERS = select(folders.c.id, *(folders.c[name] for name in Folder._fields))
_HOMES = select(homes.c.login, homes.c.path)
_FOLDERS_OF_LOGINS = _FOLDERS.where(folders.c.login.in_(KEYS))
_HOMES_OF_LOGINS = _HOMES.where(homes.c.login.in_(KEYS))
_LOGINS = select(folders.c.login).where(folders.c.id.in_(KEYS))
_BEGINNINGS = InBulk(
    select(visits.c.session_id, visits.c.folder_id, visits.c.began).where(is_among_keys(visits.c.session_id))
)
_TIMES = select(visits.c.folder_id, visits.c.first_minute, visits.c.last_minute).where(
    visits.c.folder_id.in_(KEYS)
)
_VISITORS_WITHOUT_A_NAME = (
    select(visits.c.folder_id, sessions.c.id)
    .join_from(visits, sessions)
    .join(folders)
    .where(visits.c.folder_id.in_(KEYS), sessions.c.project == folders.c.project)
)


class Visit(NamedTuple):
    session_key: int
    folder: Folder
    first_minute: int
    last_minute: int
    began: bool = False


def add_visits(connection: Connection, given: Collection[Visit]) -> bool:
    """Store visits, and say whether any folder, or any name for one, is new."""
    ids, new = find_or_add(connection, folders, (visit.folder for visit in given))
    rows = [
        {
            "session_id": visit.session_key,
            "folder_id": ids[visit.folder],
            "began": visit.began,
            "first_minute": visit.first_minute,
            "last_minute": visit.last_minute,
        }
        for visit in given
    ]
    if rows:
        connection.execute(_widen_visit(is_sqlite(connection)), rows)
    return bool(new)


@cache
def _widen_visit(on_sqlite: bool) -> Executable:
    statement = dialect_insert(visits, on_sqlite)
    least, greatest = (func.min, func.max) if on_sqlite else (func.least, func.greatest)
    widened = {
        "began": visits.c.began | statement.excluded.began,
        "first_minute": least(visits.c.first_minute, statement.excluded.first_minute),
        "last_minute": greatest(visits.c.last_minute, statement.excluded.last_minute),
    }
    result: Executable = statement.on_conflict_do_update(
        index_elements=list(visits.primary_key), set_=widened
    )
    return result


def add_homes(connection: Connection, login: str, paths: Iterable[str]) -> None:
    rows = [{"digest": digest((login, path)), "login": login, "path": path} for path in set(paths)]
    upsert(connection, homes, rows)


@once_a_read
def whole_map(connection: Connection) -> ProjectMap:
    """The map of everyone's projects."""
    return _map_of(connection, connection.execute(_FOLDERS), connection.execute(_HOMES))


def load_map(connection: Connection, logins: Collection[str]) -> ProjectMap:
    """The map of some logins' projects."""
    return _map_of(
        connection,
        by_keys(connection, _FOLDERS_OF_LOGINS, logins),
        by_keys(connection, _HOMES_OF_LOGINS, logins),
    )


def _map_of(connection: Connection, folder_rows: Iterable[Any], home_rows: Iterable[Any]) -> ProjectMap:
    projects = ProjectMap({folder_id: Folder(*fields) for folder_id, *fields in folder_rows}, home_rows)
    for folder_id, first, last in by_keys(connection, _TIMES, projects.contested_folder_ids()):
        projects.add_time(folder_id, (first, last + 1))
    return projects


def whereabouts(
    connection: Connection, session_keys: Iterable[int], logins: set[str]
) -> tuple[ProjectMap, dict[int, Whereabouts]]:
    """Each session's folders, with a map that has them. `logins` are the sessions' own."""
    visited = _BEGINNINGS.by_keys(connection, session_keys)
    projects = load_map(connection, logins)
    if elsewhere := {folder_id for _, folder_id, _ in visited} - projects.folders.keys():
        more = {login for (login,) in by_keys(connection, _LOGINS, elsewhere)}
        projects = load_map(connection, logins | more)
    found: defaultdict[int, Whereabouts] = defaultdict(Whereabouts)
    for session_key, folder_id, began in visited:
        found[session_key].add(projects.folders[folder_id], began)
    return projects, found


def add_beginning(connection: Connection, row: SessionRow, minute: int) -> bool:
    """Store where a session that no transcript brought began, and say whether that folder is news."""
    folder = Folder(row.login, row.cwd, row.project)
    return add_visits(connection, [Visit(row.key, folder, minute, minute, began=True)])


def name_sessions(
    connection: Connection, rows: Rows, touched: Collection[SessionRow], has_news: bool
) -> None:
    """Keep each session's own `project`, which is for lists, at the name that its folder has.

    With news of a folder, that goes for every session of these logins, and else only for the touched ones.
    """
    if not (has_news or any(is_only_a_folder(row.project) for row in touched)):
        return
    projects = load_map(connection, {row.login for row in touched})
    for row in touched:
        if is_only_a_folder(row.project):
            row.project = projects.name_of(row.login, row.project, row.created_at // MINUTE)
    rows.save()
    if has_news:
        _rename_others(connection, rows, projects)


def _rename_others(connection: Connection, rows: Rows, projects: ProjectMap) -> None:
    names = {}
    for folder_id, folder in projects.folders.items():
        if is_only_a_folder(folder.project):
            # The sessions that had only a folder are most likely from before it had any name.
            name = projects.name_of(folder.login, folder.project, minute=0)
            if name != folder.project:
                names[folder_id] = name
    visitors = list(by_keys(connection, _VISITORS_WITHOUT_A_NAME, names))
    rows.load(session_id for _, session_id in visitors)
    for folder_id, session_id in visitors:
        rows[session_id].project = names[folder_id]
    rows.save()
