"""The people that a store knows."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, select, union

from minutebook.store.db.sql import distinct, is_of
from minutebook.store.db.tables import corrections, editor_places, sessions, tokens
from minutebook.store.ledger import editor_time
from minutebook.store.ledger.folders import whole_map
from minutebook.timeline.projects import person_of

_IS_ADDED = (corrections.c.kind == "add") & corrections.c.undone_at.is_(None)


def everyone(connection: Connection) -> set[str]:
    """Those who have a session, a token or editor time."""
    others = union(select(tokens.c.person), select(editor_places.c.person))
    return {*distinct(connection, sessions.c.person), *connection.scalars(others)}


def has_session_or_added_time(connection: Connection, person: str) -> bool:
    has_session = exists().where(sessions.c.person == person)
    has_added_time = exists().where(_IS_ADDED, corrections.c.person == person)
    return bool(connection.scalar(select(has_session | has_added_time)))


def members_without_time(connection: Connection, since_before: int, person: str | None) -> list[str]:
    who = tokens.c.person
    has_time = (
        exists().where(sessions.c.person == who)
        | exists().where(editor_places.c.person == who)
        | exists().where(_IS_ADDED, corrections.c.person == who)
    )
    is_live = (
        (tokens.c.role == "member") & tokens.c.revoked_at.is_(None) & (tokens.c.created_at < since_before)
    )
    return sorted(set(connection.scalars(select(who).where(is_live, is_of(who, person), ~has_time))))


class People(NamedTuple):
    """`names` are all who have a token or any time, and `with_own_time` those with editor or added time."""

    names: list[str]
    with_own_time: set[str]
    # Whether people's time must be told apart: there are several, or one signs in under their own name.
    is_team: bool


def overview(connection: Connection) -> People:
    added = select(corrections.c.person).where(_IS_ADDED)
    with_own_time = set(connection.scalars(union(added, select(editor_places.c.person))))
    names = sorted(everyone(connection) | with_own_time)
    signs_in = connection.scalar(select(exists().where(tokens.c.role.in_(("member", "admin")))))
    return People(names, with_own_time, bool(signs_in) or len(names) > 1)


def projects_of(connection: Connection, person: str) -> set[str]:
    """The projects and roots in which a person has had a session or editor time."""
    found = set(connection.scalars(select(sessions.c.project).where(sessions.c.person == person).distinct()))
    projects = whole_map(connection)
    in_editors = editor_time.names(connection).roots()
    for project, roots in (*projects.roots.items(), *in_editors.items()):
        if paths := {root.path for root in roots if person_of(root.login) == person}:
            found |= {project, *paths}
    return found
