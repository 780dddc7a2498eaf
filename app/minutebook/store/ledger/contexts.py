"""Contexts: what the minutes that share a project, a branch and a source have in common."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from minutebook.store.db.sql import KEYS, by_keys, find_or_add
from minutebook.store.db.tables import Witness, contexts


class Context(NamedTuple):
    project: str
    root: str
    branch: str
    source: str
    witness: Witness
    unattended: bool = False


def context_ids(connection: Connection, wanted: Iterable[Context]) -> dict[Context, int]:
    """Find these contexts, and store those that are new."""
    return find_or_add(connection, contexts, wanted)[0]


_BY_ID = select(contexts.c.id, *(contexts.c[name] for name in Context._fields)).where(contexts.c.id.in_(KEYS))


def load_contexts(connection: Connection, ids: Iterable[int]) -> dict[int, Context]:
    return {context_id: Context(*fields) for context_id, *fields in by_keys(connection, _BY_ID, ids)}
