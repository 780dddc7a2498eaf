"""The clients that were set up in the store. Their terms are JSON, which billing reads."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from minutebook.store.billing import corrections, statements
from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import clients
from minutebook.store.ledger.folders import whole_map
from minutebook.timeline.projects import ProjectMap


class Renaming(NamedTuple):
    """What a rename depends on."""

    clients: dict[str, str]
    projects: ProjectMap
    new_name_has_statements: bool


def every(connection: Connection) -> dict[str, str]:
    return {row.name: row.terms for row in connection.execute(select(clients))}


def put(connection: Connection, name: str, terms: str) -> None:
    upsert(connection, clients, [{"name": name, "terms": terms}])


def rename(connection: Connection, old: str, new: str, plan: Callable[[Renaming], tuple[str, bool]]) -> str:
    """Rename a client with its statements and notes, and give its terms.

    `plan` may raise. It gives the terms to store, and whether time under the old name goes along.
    """
    found = Renaming(every(connection), whole_map(connection), statements.any_in_force(connection, new))
    terms, with_time = plan(found)
    connection.execute(update(clients).where(clients.c.name == old).values(name=new, terms=terms))
    statements.rename_client(connection, old, new)
    corrections.rename_client(connection, old, new, with_time)
    return terms


def remove(connection: Connection, name: str) -> str | None:
    """Remove a client, and give the terms that it had."""
    terms: str | None = connection.scalar(
        delete(clients).where(clients.c.name == name).returning(clients.c.terms)
    )
    return terms
