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
    """Those who have any time, or any token."""
    return with_work(connection) | set(connection.scalars(select(tokens.c.person)))


def with_work(connection: Connection) -> set[str]:
    return {*distinct(connection, sessions.c.person), *_with_own_time(connection)}


def _with_own_time(connection: Connection) -> set[str]:
    added = select(corrections.c.person).where(_IS_ADDED)
    return set(connection.scalars(union(added, select(editor_places.c.person))))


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
    """`names` are all who have work, or a live member's or admin's token. No other token makes a person."""

    names: list[str]
    # Those with editor time or added time.
    with_own_time: set[str]

    @property
    def is_team(self) -> bool:
        return len(self.names) > 1


def overview(connection: Connection) -> People:
    with_own_time = _with_own_time(connection)
    signs_in = tokens.c.role.in_(("member", "admin")) & tokens.c.revoked_at.is_(None)
    with_tokens = connection.scalars(select(tokens.c.person).where(signs_in))
    return People(
        sorted({*distinct(connection, sessions.c.person), *with_own_time, *with_tokens}), with_own_time
    )


def projects_of(connection: Connection, person: str) -> set[str]:
    """The projects and roots in which a person has had a session or editor time."""
    found = set(connection.scalars(select(sessions.c.project).where(sessions.c.person == person).distinct()))
    projects = whole_map(connection)
    in_editors = editor_time.names(connection).roots()
    for project, roots in (*projects.roots.items(), *in_editors.items()):
        if paths := {root.path for root in roots if person_of(root.login) == person}:
            found |= {project, *paths}
    return found
