"""Imports: corrections that are made together, and undone together."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, insert, select, update

from minutebook.common.values import fits_column
from minutebook.errors import Conflict, Forbidden, NotFound
from minutebook.store.billing.corrections import columns_of, load
from minutebook.store.db.sql import chunks
from minutebook.store.db.tables import corrections
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet

_c = corrections.c


def added_for(connection: Connection, person: str) -> list[CorrectionRow]:
    """All the time that was ever added for a person, undone or not."""
    return load(connection, _c.kind == "add", _c.person == person)


def add(
    connection: Connection,
    blank: CorrectionRow,
    additions: Sequence[CorrectionRow],
    withdrawn: Sequence[CorrectionRow],
    planned_on: Sequence[CorrectionRow],
) -> int:
    """Store an import, and give its id. `planned_on` is what `added_for` gave when it was planned."""
    if added_for(connection, blank.person or "") != planned_on:
        raise Conflict("Time was added or undone meanwhile. Import the file again.", "overlapping_addition")
    latest = connection.execute(select(func.max(_c.import_id), func.max(_c.replaced_by_import))).one()
    import_id = max(number or 0 for number in latest) + 1
    for ids in chunks([row.id for row in withdrawn]):
        replaced = {
            "undone_at": blank.created_at,
            "undone_by": blank.made_by,
            "replaced_by_import": import_id,
        }
        connection.execute(update(corrections).where(_c.id.in_(ids)).values(replaced))
    if additions:
        connection.execute(
            insert(corrections), [columns_of(row) | {"import_id": import_id} for row in additions]
        )
    return import_id


def undo(connection: Connection, import_id: int, who: str, member: str | None, now: int) -> tuple[int, int]:
    """Undo what an import added, restore what it replaced, and count both. A repeat changes nothing."""
    is_added, is_replaced = _c.import_id == import_id, _c.replaced_by_import == import_id
    rows = load(connection, is_added | is_replaced) if fits_column(import_id) else []
    if not rows or member not in (None, rows[0].person):
        raise NotFound(f"There is no import {import_id}.", "import_not_found")
    if member and any(row.made_as == "admin" for row in rows):
        raise Forbidden(f"Import {import_id} isn't yours. Only an admin can undo it.", "admins_only")
    undone = update(corrections).where(is_added, _c.undone_at.is_(None)).values(undone_at=now, undone_by=who)
    undone_count = connection.execute(undone).rowcount
    # Without its origin, a meeting can be imported again.
    connection.execute(update(corrections).where(is_added).values(origin=None))

    live = [row for row in added_for(connection, rows[0].person or "") if row.undone_at is None]
    taken = MinuteSet.of(row.span for row in live)
    restored = [
        row.id
        for row in rows
        if row.replaced_by_import == import_id and row.origin and not taken.within(row.span)
    ]
    for ids in chunks(restored):
        again = {"undone_at": None, "undone_by": None, "replaced_by_import": None}
        connection.execute(update(corrections).where(_c.id.in_(ids)).values(again))
    return undone_count, len(restored)
