"""The names that people had before they were renamed."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from minutebook.store.db.tables import renames

_IN_ORDER = select(renames).order_by(renames.c.id)


class Rename(NamedTuple):
    id: int
    old: str
    new: str
    merged_at: int | None


def every_rename(connection: Connection) -> list[Rename]:
    return [Rename(*row) for row in connection.execute(_IN_ORDER)]


def new_names(connection: Connection) -> dict[str, str]:
    """People's present names, by their former ones."""
    found: dict[str, str] = {}
    for _, old, new, _ in every_rename(connection):
        found = {former: new if name == old else name for former, name in found.items() if former != new}
        found[old] = new
    return found


def present_name(connection: Connection, name: str) -> str:
    return new_names(connection).get(name, name)


def all_of(connection: Connection, person: str) -> list[str]:
    """A person's name, and their former ones. A purge's key has the name that they had then."""
    return [person, *(old for old, new in new_names(connection).items() if new == person)]
