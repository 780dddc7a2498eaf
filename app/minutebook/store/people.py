"""The people that a store knows."""

from sqlalchemy import Connection, select, union

from minutebook.store.db.tables import editor_places, sessions, tokens
from minutebook.store.ledger import editor_time
from minutebook.store.ledger.folders import load_map
from minutebook.timeline.editor_places import EditorNames
from minutebook.timeline.projects import person_of


def everyone(connection: Connection) -> set[str]:
    """Those who have a session, a token or editor time."""
    each = (select(table.c.person) for table in (sessions, tokens, editor_places))
    return set(connection.scalars(union(*each)))


def projects_of(connection: Connection, person: str) -> set[str]:
    """The projects and roots in which a person has had a session or editor time."""
    found = set(connection.scalars(select(sessions.c.project).where(sessions.c.person == person).distinct()))
    projects = load_map(connection)
    in_editors = EditorNames(editor_time.places(connection, [person]).values(), projects).roots()
    for project, roots in (*projects.roots.items(), *in_editors.items()):
        if paths := {root.path for root in roots if person_of(root.login) == person}:
            found |= {project, *paths}
    return found
