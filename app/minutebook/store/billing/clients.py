"""The clients that were set up in the store. Their terms are JSON, which billing reads."""

from sqlalchemy import Connection, delete, select, update

from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import clients, unaffected


def every(connection: Connection) -> dict[str, str]:
    return {row.name: row.terms for row in connection.execute(select(clients))}


def put(connection: Connection, name: str, terms: str) -> None:
    upsert(connection, clients, [{"name": name, "terms": terms}])


def rename(connection: Connection, old: str, new: str, terms: str) -> None:
    connection.execute(update(clients).where(clients.c.name == old).values(name=new, terms=terms))
    connection.execute(update(unaffected).where(unaffected.c.client == old).values(client=new))


def remove(connection: Connection, name: str) -> str | None:
    """Remove a client, and give the terms that it had."""
    removed = delete(clients).where(clients.c.name == name).returning(clients.c.terms)
    terms: str | None = connection.scalar(removed)
    return terms
