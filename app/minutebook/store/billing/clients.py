"""The clients that were set up in the store. Their terms are JSON, which billing reads."""

from sqlalchemy import Connection, delete, select

from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import clients


def every(connection: Connection) -> dict[str, str]:
    return {row.name: row.terms for row in connection.execute(select(clients))}


def put(connection: Connection, name: str, terms: str) -> None:
    upsert(connection, clients, [{"name": name, "terms": terms}])


def remove(connection: Connection, name: str) -> str | None:
    """Remove a client, and give the terms that it had."""
    terms: str | None = connection.scalar(
        delete(clients).where(clients.c.name == name).returning(clients.c.terms)
    )
    return terms
