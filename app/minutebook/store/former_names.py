"""The names that people had before they were renamed."""

from sqlalchemy import Connection, bindparam, select

from minutebook.store.db.tables import renames

_NEW = select(renames.c.new).where(renames.c.old == bindparam("name"))
_OLD = select(renames.c.old).where(renames.c.new == bindparam("name"))


def new_names(connection: Connection) -> dict[str, str]:
    return {row.old: row.new for row in connection.execute(select(renames))}


def present_name(connection: Connection, name: str) -> str:
    new: str | None = connection.scalar(_NEW, {"name": name})
    return new or name


def all_of(connection: Connection, person: str) -> list[str]:
    """A person's name, and their former ones. A purge's key has the name that they had then."""
    return [person, *connection.scalars(_OLD, {"name": person})]
