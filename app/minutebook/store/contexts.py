"""Contexts: what the minutes that share a project, a branch and a source have in common."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select

from minutebook.store.sql import chunks, digest
from minutebook.store.tables import Witness, contexts


class Context(NamedTuple):
    project: str
    root: str
    branch: str
    source: str
    witness: Witness
    unattended: bool = False


_FIND = select(contexts.c.digest, contexts.c.id).where(
    contexts.c.digest.in_(bindparam("digests", expanding=True))
)
_INSERT = insert(contexts).returning(contexts.c.digest, contexts.c.id)


def context_ids(connection: Connection, wanted: set[Context]) -> dict[Context, int]:
    """Find these contexts, and store those that are new."""
    by_digest = {digest(tuple(context)): context for context in sorted(wanted)}
    ids: dict[Context, int] = {}
    for digests in chunks(list(by_digest)):
        for key, context_id in connection.execute(_FIND, {"digests": digests}):
            ids[by_digest[key]] = context_id
    new = [{"digest": key, **context._asdict()} for key, context in by_digest.items() if context not in ids]
    if new:
        for key, context_id in connection.execute(_INSERT, new):
            ids[by_digest[key]] = context_id
    return ids
