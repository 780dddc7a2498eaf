"""How far the purges of a project's editor time or totals reach."""

from collections.abc import Mapping
from typing import TypeVar

from sqlalchemy import Connection, select

from minutebook.store.db.sql import KEYS, by_keys
from minutebook.store.db.tables import purges

T = TypeVar("T")

_THROUGH = select(purges.c.session_id, purges.c.through_minute).where(purges.c.session_id.in_(KEYS))


def purged_through(connection: Connection, subjects: Mapping[str, T]) -> dict[T, int]:
    """The last purged minute of each subject. One has several keys if its person was renamed."""
    found = sorted(by_keys(connection, _THROUGH, subjects), key=lambda row: row.through_minute)
    return {subjects[key]: minute for key, minute in found}
