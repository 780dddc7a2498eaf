"""What no backup may undo: purges, revocations, renames, voids, and statements with their corrections.

They are read from a newer copy of a store, and carried over to an older one.
"""

from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, Executable, Table, func, insert, select, update

from minutebook.common.ids import ShortIds
from minutebook.errors import Conflict
from minutebook.store import former_names, renaming
from minutebook.store.db.sql import has_row, upsert
from minutebook.store.db.tables import corrections, purges, sessions, statements, tokens
from minutebook.store.ledger import editor_time, purging
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.sweep.purging import erase_purged
from minutebook.timeline.work import group

_Row = dict[str, Any]


class Purges(NamedTuple):
    rows: list[_Row]
    # The admins' corrections that have outlived a session which a member purged.
    outliving: list[_Row]
    # Some purges are of a person's project, so an older copy must have people's present names.
    renames: list[former_names.Rename]


class Decisions(NamedTuple):
    purges: Purges
    tokens: list[_Row]
    statements: list[_Row]
    # Each also has its session's id as `session`, since the key may differ from copy to copy.
    corrections: list[_Row]


class Carried(Struct):
    """How many of each an older copy lacked. A token or a statement counts if it is new, revoked or void."""

    purges: int = 0
    tokens: int = 0
    statements: int = 0
    corrections: int = 0


def read_purges(connection: Connection) -> Purges:
    outliving = select(*corrections.c["id", "purged_session_id", "purged_blocks"]).where(
        corrections.c.purged_session_id.is_not(None)
    )
    renames = former_names.every_rename(connection)
    return Purges(_rows(connection, select(purges)), _rows(connection, outliving), renames)


def read_decisions(connection: Connection) -> Decisions:
    with_sessions = select(corrections, sessions.c.id.label("session")).outerjoin_from(corrections, sessions)
    return Decisions(
        read_purges(connection),
        _rows(connection, select(tokens)),
        _rows(connection, select(statements)),
        _rows(connection, with_sessions.order_by(corrections.c.id)),
    )


def _rows(connection: Connection, statement: Executable) -> list[_Row]:
    return [row._asdict() for row in connection.execute(statement)]


def carry_decisions(connection: Connection, copies: list[Decisions], shortening: ShortIds) -> Carried:
    carried = Carried()
    for newer in copies:
        carried.purges += carry_purges(connection, newer.purges, shortening)
        carried.tokens += _carry_tokens(connection, newer.tokens)
        changed = _carry_statements(connection, newer.statements)
        carried.statements += len(changed)
        if changed:
            last_closing = max(row["closed_at"] for row in changed)
            carried.corrections += _carry_corrections(connection, newer.corrections, last_closing)
    return carried


def _carry_tokens(connection: Connection, newer: list[_Row]) -> int:
    known = {row["hash"]: row for row in _rows(connection, select(tokens))}
    lacking = [row for row in newer if row["hash"] not in known]
    revoked = [row for row in newer if _has_ended(row, known.get(row["hash"]), "revoked_at")]
    for row in lacking:
        _insert(connection, tokens, row)
    for row in revoked:
        connection.execute(
            update(tokens).where(tokens.c.hash == row["hash"]).values(revoked_at=row["revoked_at"])
        )
    return len(lacking) + len(revoked)


def _carry_statements(connection: Connection, newer: list[_Row]) -> list[_Row]:
    """Gives those that were new, or have been voided."""
    known = {row["id"]: row for row in _rows(connection, select(statements))}
    changed = []
    for row in newer:
        old = known.get(row["id"])
        if old is None:
            connection.execute(insert(statements), row)
            changed.append(row)
        elif old["html"] != row["html"]:
            raise Conflict(
                f"This is a backup of another store: its statement {row['id']} differs. "
                "Nothing was changed. `minutebook copy-to` makes a store of its own from it.",
                "another_store",
            )
        elif _has_ended(row, old, "voided_at"):
            is_it = statements.c.id == row["id"]
            connection.execute(update(statements).where(is_it).values(voided_at=row["voided_at"]))
            changed.append(row)
    return changed


def _carry_corrections(connection: Connection, newer: list[_Row], until: int) -> int:
    """Make and undo what was made and undone by then, or billed time could be billed again."""

    def identity(row: _Row) -> tuple[object, ...]:
        return tuple(
            row[name] for name in ("created_at", "kind", "start_minute", "end_minute", "date", "origin")
        )

    known = group(_rows(connection, select(corrections)), identity)
    named = Rows(connection, {row["session"] for row in newer if row["session"]})

    carried = 0
    for row in newer:
        undoing = {name: row[name] for name in ("undone_at", "undone_by", "replaced_by_import")}
        if alike := known[identity(row)]:
            old = alike.pop(0)
            if _has_ended(row, old, "undone_at") and row["undone_at"] <= until:
                connection.execute(update(corrections).where(corrections.c.id == old["id"]).values(undoing))
                carried += 1
        elif row["created_at"] <= until:
            session = named.get(row["session"]) if row["session"] else None
            if session or not row["session"]:
                columns = {column.name: row[column.name] for column in corrections.c}
                _insert(connection, corrections, columns | {"session_id": session.key if session else None})
                carried += 1
    return carried


def _has_ended(new: _Row, old: _Row | None, column: str) -> bool:
    return old is not None and old[column] is None and new[column] is not None


def _insert(connection: Connection, table: Table, row: _Row) -> None:
    """A row keeps its id, unless a store that was lost meanwhile had given that to another."""
    if has_row(connection, table.c.id == row["id"]):
        row = row | {"id": connection.execute(select(func.max(table.c.id))).scalar_one() + 1}
    connection.execute(insert(table), row)


def carry_purges(connection: Connection, newer: Purges, shortening: ShortIds) -> int:
    """Make the purges that this copy lacks, and count them."""
    renaming.catch_up(connection, newer.renames)
    known = {row["session_id"]: row for row in _rows(connection, select(purges))}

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
