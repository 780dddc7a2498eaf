"""The user's corrections. One is never deleted, except with its session."""

from collections.abc import Sequence
from datetime import date

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from minutebook.common.values import clamped, fits_column
from minutebook.errors import Conflict, Forbidden, NotFound
from minutebook.store.db.sql import chunks
from minutebook.store.db.tables import corrections, sessions
from minutebook.store.ledger.rows import Rows
from minutebook.timeline.corrections import ALL_TIME, Blocks, CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet, Span

_c = corrections.c
_ALL = (
    select(
        *_c["id", "kind", "person", "project", "client", "date", "note", "created_at", "undone_at"],
        *_c["made_by", "made_as", "undone_by", "import_id", "origin", "replaced_by_import"],
        *_c["purged_blocks", "import_source"],
        func.coalesce(sessions.c.id, _c.purged_session_id).label("session_id"),
        _c.to_project.label("to"),
        _c.start_minute.label("start"),
        _c.end_minute.label("end"),
    )
    .outerjoin_from(corrections, sessions)
    .order_by(_c.id)
)


def load(connection: Connection, *conditions: ColumnElement[bool]) -> list[CorrectionRow]:
    found = connection.execute(_ALL.where(*conditions))
    names = list(found.keys())
    rows = [CorrectionRow(**dict(zip(names, values, strict=True))) for values in found.all()]
    for row in rows:
        row.compose()
    return rows


def _in_force_during(span: Span) -> ColumnElement[bool]:
    start, end = map(clamped, span)
    begins_before = func.coalesce(_c.start_minute, ALL_TIME[0]) < end
    ends_after = func.coalesce(_c.end_minute, ALL_TIME[1]) > start
    return _c.undone_at.is_(None) & begins_before & ends_after


def of_time(connection: Connection, span: Span) -> list[CorrectionRow]:
    """The corrections in force during a span, without the notes."""
    return load(connection, _in_force_during(span), _c.kind != "note")


def notes(connection: Connection, first: date, last: date) -> list[CorrectionRow]:
    return load(connection, _c.undone_at.is_(None), _c.kind == "note", _c.date.between(first, last))


def named_projects(connection: Connection) -> set[str]:
    """The projects that have time through a correction, whether or not any session worked on them."""
    name = func.coalesce(_c.to_project, _c.project)
    return set(
        connection.scalars(
            select(name).where(_c.undone_at.is_(None), _c.kind.in_(["add", "move"])).distinct()
        )
    )


def get(connection: Connection, correction_id: int) -> CorrectionRow:
    found = load(connection, _c.id == correction_id) if fits_column(correction_id) else []
    if not found:
        raise not_found(correction_id)
    return found[0]


def not_found(correction_id: int) -> NotFound:
    return NotFound(f"There is no correction {correction_id}.", "correction_not_found")


def check(connection: Connection, new: CorrectionRow) -> int | None:
    """Refuse what can't be stored. Returns the key of its session, if it has one."""
    is_their_addition = (_c.kind == "add") & (_c.person == new.person)
    others = load(connection, _in_force_during(new.span), is_their_addition) if new.kind == "add" else []
    if others:
        raise Conflict(
            f"This overlaps the time that correction {others[0].id} added to {others[0].project!r}. "
            "Undo that one, or change the times.",
            "overlapping_addition",
        )
    return Rows(connection, [new.session_id])[new.session_id].key if new.session_id else None


def add(connection: Connection, new: CorrectionRow) -> CorrectionRow:
    statement = insert(corrections).values(_columns_of(new, check(connection, new)))
    return replace(new, id=connection.execute(statement.returning(_c.id)).scalar_one())


def _columns_of(new: CorrectionRow, session_key: int | None = None) -> dict[str, object]:
    """A new correction as the table has it."""
    same = {name: value for name, value in asdict(new).items() if name in _c and name != "id"}
    renamed = {"to_project": new.to, "start_minute": new.start, "end_minute": new.end}
    return same | renamed | {"session_id": session_key}


def undo(connection: Connection, correction_id: int, who: str, now: int) -> CorrectionRow:
    """Mark a correction as undone. A repeat changes nothing."""
    get(connection, correction_id)
    connection.execute(
        update(corrections)
        .where(_c.id == correction_id, _c.undone_at.is_(None))
        .values(undone_at=now, undone_by=who)
    )
    return get(connection, correction_id)


def keep_blocks(connection: Connection, session_id: str, blocks: Blocks) -> None:
    """Before a member's purge. Without its blocks, an admin's correction would let go of the editor time."""
    its_key = select(sessions.c.key).where(sessions.c.id == session_id).scalar_subquery()
    are_admins = (_c.session_id == its_key) & (_c.made_as == "admin")
    connection.execute(
        update(corrections).where(are_admins).values(purged_blocks=msgspec.json.encode(blocks).decode())
    )


def rename_client(connection: Connection, old: str, new: str, with_time: bool) -> None:
    """Give a client's notes to its new name, and `with_time`, what was added or moved to the old one."""
    for column in (_c.client, _c.project, _c.to_project) if with_time else (_c.client,):
        connection.execute(update(corrections).where(column == old).values({column: new}))


def added_for(connection: Connection, person: str) -> list[CorrectionRow]:
    """All the time that was ever added for a person, undone or not."""
    return load(connection, _c.kind == "add", _c.person == person)


def add_import(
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
            insert(corrections), [_columns_of(row) | {"import_id": import_id} for row in additions]
        )
    return import_id


def undo_import(
    connection: Connection, import_id: int, who: str, member: str | None, now: int
) -> tuple[int, int]:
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
