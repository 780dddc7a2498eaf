"""The people that a store knows."""

from sqlalchemy import Connection, select, union

from minutebook.store.db.tables import sessions, tokens
from minutebook.store.ledger.folders import load_map
from minutebook.timeline.projects import person_of


def everyone(connection: Connection) -> set[str]:
    """Those who have a session or a token."""
    return set(connection.scalars(union(select(sessions.c.person), select(tokens.c.person))))


def projects_of(connection: Connection, person: str) -> set[str]:
    """The projects and roots in which a person has had a session."""
    found = set(connection.scalars(select(sessions.c.project).where(sessions.c.person == person).distinct()))
    for project, roots in load_map(connection).roots.items():
        if paths := {root.path for root in roots if person_of(root.login) == person}:
            found |= {project, *paths}
    return found
