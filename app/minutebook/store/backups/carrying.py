"""What no backup may undo: purges, revocations, statements and voids.

They are read from a newer copy of a store, and carried over to an older one.
"""

from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, Table, insert, select, update

from minutebook.common.ids import ShortIds
from minutebook.errors import Conflict
from minutebook.store.db.sql import batches, upsert
from minutebook.store.db.tables import corrections, purges, statements, tokens
from minutebook.store.ledger import editor_time, purging
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.sweep.purging import erase_purged

_Row = dict[str, Any]


class Purges(NamedTuple):
    rows: list[_Row]
    # The admins' corrections that have outlived a session which a member purged.
    outliving: list[_Row]


class Decisions(NamedTuple):
    purges: Purges
    tokens: list[_Row]
    statements: list[_Row]


class Carried(Struct):
    """How many of each an older copy lacked. A token or a statement counts if it is new, revoked or void."""

    purges: int = 0
    tokens: int = 0
    statements: int = 0


def read_purges(connection: Connection) -> Purges:
    outliving = select(*corrections.c["id", "purged_session_id", "purged_blocks"]).where(
        corrections.c.purged_session_id.is_not(None)
    )
    return Purges(_rows(connection, purges), [row._asdict() for row in connection.execute(outliving)])


def read_decisions(connection: Connection) -> Decisions:
    return Decisions(read_purges(connection), _rows(connection, tokens), _rows(connection, statements))


def _rows(connection: Connection, table: Table) -> list[_Row]:
    return [row for batch in batches(connection, table) for row in batch]


def carry_decisions(connection: Connection, copies: list[Decisions], shortening: ShortIds) -> Carried:
    carried = Carried()
    for newer in copies:
        carried.purges += carry_purges(connection, newer.purges, shortening)
        carried.tokens += _carry(connection, tokens, newer.tokens, same="hash", ended="revoked_at")
        carried.statements += _carry(connection, statements, newer.statements, same="html", ended="voided_at")
    return carried


def _carry(connection: Connection, table: Table, newer: list[_Row], *, same: str, ended: str) -> int:
    """Add the rows that the table lacks, and end those that have ended. The column `same` never changes."""
    known = {row["id"]: row for row in _rows(connection, table)}
    carried = 0
    for row in newer:
        old = known.get(row["id"])
        if old is None:
            connection.execute(insert(table), row)
            carried += 1
        elif old[same] != row[same]:
            raise Conflict(
                f"This is a backup of another store: number {row['id']} of its {table.name} differs. "
                "Nothing was changed. `minutebook copy-to` makes a store of its own from it.",
                "another_store",
            )
        elif row[ended] is not None and old[ended] is None:
            connection.execute(update(table).where(table.c.id == row["id"]).values({ended: row[ended]}))
            carried += 1
    return carried


def carry_purges(connection: Connection, newer: Purges, shortening: ShortIds) -> int:
    """Make the purges that this copy lacks, and count them."""
    known = {row["session_id"]: row for row in _rows(connection, purges)}

    def is_news(row: _Row) -> bool:
        old = known.get(row["session_id"])
        return old is None or (row != old and row["through_minute"] >= old["through_minute"])

    lacking = list(filter(is_news, newer.rows))
    keys = {row["session_id"] for row in lacking}
    if not keys:
        return 0

    by_members = {row["purged_session_id"] for row in newer.outliving}
    for key in sorted(keys):
        if session := _session_of(connection, key, shortening):
            purging.purge_session(connection, session, shortening, by_member=key in by_members)
    for row in newer.outliving:
        is_it = (corrections.c.id == row["id"]) & corrections.c.purged_session_id.is_not(None)
        connection.execute(update(corrections).where(is_it).values(purged_blocks=row["purged_blocks"]))
    editor_time.purge_by_keys(connection, keys)
    upsert(connection, purges, lacking)
    erase_purged(connection)
    return len(lacking)


def _session_of(connection: Connection, session_id: str, shortening: ShortIds) -> SessionRow | None:
    """The session with this id, which an older copy may know only by the start of it."""
    short_ids = {agent: shortening.shorten(agent, session_id) or "" for agent in shortening.lengths}
    rows = Rows(connection, [session_id, *short_ids.values()])
    by_short_id = (
        row for agent, short in short_ids.items() if (row := rows.get(short)) and row.agent == agent
    )
    return rows.get(session_id) or next(by_short_id, None)
