"""The folders that sessions worked in, from which projects are named on reading."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, func, select

from minutebook.common.clock import MINUTE
from minutebook.common.digests import digest
from minutebook.store.rows import Rows, SessionRow
from minutebook.store.sql import KEYS, by_keys, dialect_insert, find_or_add, is_sqlite, upsert
from minutebook.store.tables import folders, homes, sessions, visits
from minutebook.timeline.projects import Folder, ProjectMap, Whereabouts, is_only_a_folder

_FOLDER_COLUMNS = [folders.c[name] for name in Folder._fields]
_BEGINNINGS = select(visits.c.session_id, visits.c.folder_id, visits.c.began).where(
    visits.c.session_id.in_(KEYS)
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
    """Says whether any folder, or any name for one, is new."""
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


def add_homes(connection: Connection, machine: str, paths: Iterable[str]) -> None:
    rows = [{"digest": digest((machine, path)), "machine": machine, "path": path} for path in set(paths)]
    upsert(connection, homes, rows)


def load_map(connection: Connection, machines: Collection[str] | None = None) -> ProjectMap:
    """Of every machine, or of some."""
    statement = select(folders.c.id, *_FOLDER_COLUMNS)
    if machines is not None:
        statement = statement.where(folders.c.machine.in_(machines))
    known = {folder_id: Folder(*fields) for folder_id, *fields in connection.execute(statement)}
    projects = ProjectMap(known, [(row.machine, row.path) for row in connection.execute(select(homes))])
    for folder_id, first, last in by_keys(connection, _TIMES, projects.contested_folder_ids()):
        projects.note_time(folder_id, (first, last + 1))
    return projects


def whereabouts(
    connection: Connection, projects: ProjectMap, session_keys: Iterable[int]
) -> dict[int, Whereabouts]:
    """By session."""
    found: defaultdict[int, Whereabouts] = defaultdict(Whereabouts)
    for session_key, folder_id, began in by_keys(connection, _BEGINNINGS, session_keys):
        found[session_key].add(projects.folders[folder_id], began)
    return found


def name_sessions(
    connection: Connection, rows: Rows, touched: Collection[SessionRow], has_news: bool
) -> None:
    """A session's own `project` is for lists. Keep it at the name that its folder has.

    With news of a folder, that goes for every session on these machines, and else only for the touched ones.
    """
    if not (has_news or any(is_only_a_folder(row.project) for row in touched)):
        return
    projects = load_map(connection, {row.machine for row in touched})
    for row in touched:
        if is_only_a_folder(row.project):
            row.project = projects.name_of(row.machine, row.project, row.created_at // MINUTE)
    rows.save()
    if has_news:
        _rename_others(connection, rows, projects)


def _rename_others(connection: Connection, rows: Rows, projects: ProjectMap) -> None:
    names = {}
    for folder_id, folder in projects.folders.items():
        if is_only_a_folder(folder.project):
            # The sessions that had only a folder are most likely from before it had any name.
            name = projects.name_of(folder.machine, folder.project, minute=0)
            if name != folder.project:
                names[folder_id] = name
    visitors = list(by_keys(connection, _VISITORS_WITHOUT_A_NAME, names))
    rows.load(session_id for _, session_id in visitors)
    for folder_id, session_id in visitors:
        rows[session_id].project = names[folder_id]
    rows.save()
