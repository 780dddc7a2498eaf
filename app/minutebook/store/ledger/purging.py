"""Erase a session, and all that only it used."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from minutebook.common.clock import MINUTE
from minutebook.common.ids import ShortIds
from minutebook.store.db.changes import catalog_changed, remove_workspace
from minutebook.store.db.sql import KEYS, by_keys, chunks, has_row, upsert
from minutebook.store.db.tables import (
    activity,
    contexts,
    corrections,
    folders,
    groups,
    hours,
    marks,
    purges,
    sessions,
    visits,
)
from minutebook.store.ledger import checkpoints, editor_time
from minutebook.store.ledger.folders import Visit, add_visits, whole_map
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.ledger.sessions import other_ids
from minutebook.store.sweep import purging as totals_purging
from minutebook.timeline.projects import ProjectMap


@dataclass
class PurgedMinutes:
    """What sync may not bring back."""

    through: int = -1
    # Records can be dated ahead. Work that is really done before them must still count.
    later: set[int] = field(default_factory=set)

    def add(self, through: int, later_minutes: str) -> None:
        self.through = max(self.through, through)
        self.later.update(map(int, later_minutes.split()))


def purged_minutes(
    connection: Connection, agents: Mapping[str, str], shortening: ShortIds
) -> dict[str, PurgedMinutes]:
    """What was purged of each of these sessions, under its short or its full id."""
    if not connection.execute(select(purges).limit(1)).first():
        return {}
    found: defaultdict[str, PurgedMinutes] = defaultdict(PurgedMinutes)
    for row in by_keys(connection, select(purges).where(purges.c.session_id.in_(KEYS)), agents):
        found[row.session_id].add(row.through_minute, row.later_minutes)
    for session_id, agent in agents.items():
        is_other_id = other_ids(purges.c.session_id, agent, session_id, shortening)
        if is_other_id is not None:
            for row in connection.execute(select(purges).where(is_other_id)):
                found[session_id].add(row.through_minute, row.later_minutes)
    return dict(found)


def purged_since(connection: Connection, minute: int) -> dict[str, int]:
    """By id, the minute of each purge from this one on, unless its session is stored again."""
    purged_at = purges.c.through_minute + 1
    is_stored = select(sessions).where(sessions.c.id == purges.c.session_id).exists()
    found = connection.execute(select(purges.c.session_id, purged_at).where(purged_at >= minute, ~is_stored))
    return dict(found.all())


def purge(
    connection: Connection, session_ids: Iterable[str], shortening: ShortIds, now: int, by_member: bool
) -> int:
    """Erase sessions and their minutes, and count those. Only the ids stay, to hold sync off."""
    deleted = 0
    for session_id in session_ids:
        row = Rows(connection, [session_id])[session_id]
        minutes = connection.scalars(
            select(activity.c.minute_bucket).where(activity.c.session_id == row.key)
        ).all()
        purged = purged_minutes(connection, {row.id: row.agent}, shortening).get(row.id, PurgedMinutes())
        through = max(purged.through, now // MINUTE - 1)
        later = sorted(minute for minute in {*minutes, *purged.later} if minute > through)
        record = {"session_id": row.id, "through_minute": through, "later_minutes": " ".join(map(str, later))}
        upsert(connection, purges, [record])
        purge_session(connection, row, shortening, by_member)
        deleted += len(minutes)
    return deleted


def purge_session(connection: Connection, row: SessionRow, shortening: ShortIds, by_member: bool) -> None:
    """Erase a session whose purge is on record."""
    checkpoints.blank(connection, {row.id, shortening.shorten(row.agent, row.id) or row.id})
    # A group without a person is everyone's.
    whose_groups = [row.person] if by_member else [row.person, ""]
    with totals_purging.forgetting_names(connection, row):
        erase(connection, row, by_member, whose_groups)


def erase(connection: Connection, row: SessionRow, by_member: bool, whose_groups: Sequence[str] = ()) -> None:
    """Erase a session. With a workspace's last one go these people's groups, and if none is left, itself."""
    own_visits = connection.execute(select(visits).where(visits.c.session_id == row.key)).all()
    projects = whole_map(connection)
    paths = {row.cwd, *(projects.folders[visit.folder_id].path for visit in own_visits)}
    used = select(hours.c.context_id).where(hours.c.session_id == row.key)
    used_contexts = set(
        connection.scalars(used.union(select(marks.c.context_id).where(marks.c.session_id == row.key)))
    )

    _settle_corrections(connection, row, by_member)
    connection.execute(delete(sessions).where(sessions.c.key == row.key))
    _erase_folders(connection, projects, own_visits)
    _erase_contexts(connection, used_contexts, paths)
    catalog_changed(connection, [row.workspace_id])
    if not has_row(connection, sessions.c.workspace_id == row.workspace_id):
        in_workspace = groups.c.workspace_id == row.workspace_id
        connection.execute(delete(groups).where(in_workspace, groups.c.person.in_(whose_groups)))
        if not has_row(connection, in_workspace):
            remove_workspace(connection, row.workspace_id)


def _settle_corrections(connection: Connection, row: SessionRow, by_member: bool) -> None:
    """A session's corrections go with it, except that a member can't erase an admin's."""
    if by_member:
        are_admins = (corrections.c.session_id == row.key) & (corrections.c.made_as == "admin")
        person = func.coalesce(corrections.c.person, row.person)
        detached = {"session_id": None, "purged_session_id": row.id, "person": person}
        connection.execute(update(corrections).where(are_admins).values(detached))
    else:
        connection.execute(delete(corrections).where(corrections.c.purged_session_id == row.id))


def _erase_folders(connection: Connection, projects: ProjectMap, own_visits: Sequence[Any]) -> None:
    """Erase the folders that only it visited. One that names other time stays, and sessions inherit it."""
    for visit in own_visits:
        if has_row(connection, visits.c.folder_id == visit.folder_id):
            continue
        dependents = projects.dependents(visit.folder_id)
        visitors = select(visits.c.session_id).where(visits.c.folder_id.in_(KEYS))
        heirs = {session_key for (session_key,) in by_keys(connection, visitors, dependents)}
        folder = projects.folders[visit.folder_id]
        add_visits(connection, [Visit(key, folder, visit.first_minute, visit.last_minute) for key in heirs])
        if not (heirs or editor_time.is_named_by(connection, folder)):
            connection.execute(delete(folders).where(folders.c.id == visit.folder_id))


def _erase_contexts(connection: Connection, used: set[int], paths: set[str]) -> None:
    """Erase the contexts that nothing uses now.

    Its folders' count too, since a context outlives its minutes.
    """
    in_its_folders = select(contexts.c.id).where(contexts.c.root.in_(KEYS))
    unused = used | {context_id for (context_id,) in by_keys(connection, in_its_folders, paths)}
    for column in (marks.c.context_id, hours.c.context_id):
        still_used = select(column).where(column.in_(KEYS)).distinct()
        unused -= {context_id for (context_id,) in by_keys(connection, still_used, unused)}
    for keys in chunks(list(unused)):
        connection.execute(delete(contexts).where(contexts.c.id.in_(keys)))
