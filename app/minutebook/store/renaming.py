"""Give all that is kept by person to another name, which may be new or another person's."""

from collections.abc import Callable
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, delete, exists, insert, select, update

from minutebook.store import people
from minutebook.store.db import tables
from minutebook.store.db.changes import catalog_changed
from minutebook.store.db.sql import add_bits, find_or_add
from minutebook.store.former_names import Rename, every_rename
from minutebook.store.ledger import editor_time
from minutebook.store.ledger.folders import Visit, add_homes, add_visits
from minutebook.store.sweep import totals
from minutebook.timeline.projects import Folder, login_of, person_of

_Json = dict[str, Any]


def rename_person(connection: Connection, old: str, new: str, now: int) -> None:
    is_a_merge = new in people.overview(connection).names
    _carry_out(connection, Rename(len(every_rename(connection)) + 1, old, new, now if is_a_merge else None))


def catch_up(connection: Connection, newer: list[Rename]) -> None:
    """Make the renames that a newer copy of the store has."""
    for rename in newer[len(every_rename(connection)) :]:
        _carry_out(connection, rename)


def _carry_out(connection: Connection, rename: Rename) -> None:
    _, old, new, merged_at = rename
    for column in tables.corrections.c["person", "made_by", "undone_by"]:
        connection.execute(update(tables.corrections).where(column == old).values({column: new}))

    _rename_sessions(connection, old, new)
    _rename_groups(connection, old, new)
    _rename_folders(connection, old, new)
    _rename_editor_time(connection, old, new)
    _rename_machines(connection, old, new)
    totals.rename_person(connection, old, new)
    _rename_tokens(connection, old, new, revoked_at=merged_at)
    _rename_in_bills(connection, old, new)
    connection.execute(insert(tables.renames), rename._asdict())


def _rename_sessions(connection: Connection, old: str, new: str) -> None:
    sessions = tables.sessions
    is_theirs = sessions.c.person == old
    catalog_changed(
        connection, connection.scalars(select(sessions.c.workspace_id).where(is_theirs).distinct())
    )
    connection.execute(update(sessions).where(is_theirs).values(person=new))


def _rename_groups(connection: Connection, old: str, new: str) -> None:
    """Two groups of one name become one."""
    groups, sessions = tables.groups, tables.sessions
    for group in connection.execute(select(groups).where(groups.c.person == old)).all():
        is_alike = (groups.c.workspace_id == group.workspace_id) & (groups.c.folded_name == group.folded_name)
        if twin := connection.scalar(select(groups.c.id).where(is_alike, groups.c.person == new)):
            connection.execute(update(sessions).where(sessions.c.group_id == group.id).values(group_id=twin))
            connection.execute(delete(groups).where(groups.c.id == group.id))
        catalog_changed(connection, [group.workspace_id])
    connection.execute(update(groups).where(groups.c.person == old).values(person=new))


def _rename_folders(connection: Connection, old: str, new: str) -> None:
    folders, visits, homes = tables.folders, tables.visits, tables.homes

    def renamed(login: str) -> str:
        return login_of(new, login.partition("\n")[2])

    for row in connection.execute(select(folders)).all():
        if person_of(row.login) == old:
            folder = Folder(renamed(row.login), row.path, row.project, row.is_repository)
            find_or_add(connection, folders, [folder])
            taken = connection.execute(delete(visits).where(visits.c.folder_id == row.id).returning(visits))
            moved = [
                Visit(each.session_id, folder, each.first_minute, each.last_minute, each.began)
                for each in taken
            ]
            add_visits(connection, moved)
            connection.execute(delete(folders).where(folders.c.id == row.id))

    for row in connection.execute(select(homes)).all():
        if person_of(row.login) == old:
            add_homes(connection, renamed(row.login), [row.path])
            connection.execute(delete(homes).where(homes.c.digest == row.digest))


def _rename_editor_time(connection: Connection, old: str, new: str) -> None:
    places, minutes = tables.editor_places, tables.editor_minutes
    for place_id, place in editor_time.places_of(connection, old).items():
        ids, _ = find_or_add(connection, places, [place._replace(person=new)])
        (new_id,) = ids.values()
        taken = connection.execute(delete(minutes).where(minutes.c.place_id == place_id).returning(minutes))
        add_bits(connection, minutes, [(each.minute, new_id, each.saves, each.labelled) for each in taken])
        connection.execute(delete(places).where(places.c.id == place_id))


def _rename_machines(connection: Connection, old: str, new: str) -> None:
    """Where both names have a record of a machine, a file or a limit, the new one's stays."""
    for table, key in (
        (tables.machines, ["machine"]),
        (tables.checkpoints, ["machine", "digest"]),
        (tables.limits, ["agent", "window_minutes"]),
    ):
        twin = table.alias()
        has_a_twin = exists().where(twin.c.person == new, *(twin.c[name] == table.c[name] for name in key))
        connection.execute(delete(table).where(table.c.person == old, has_a_twin))
        connection.execute(update(table).where(table.c.person == old).values(person=new))


def _rename_tokens(connection: Connection, old: str, new: str, revoked_at: int | None) -> None:
    """In a merge they are revoked, since they would read the other's time."""
    tokens = tables.tokens
    is_theirs = tokens.c.person == old
    connection.execute(
        update(tokens).where(is_theirs, tokens.c.revoked_at.is_(None)).values(revoked_at=revoked_at)
    )
    connection.execute(update(tokens).where(is_theirs).values(person=new))


def _rename_in_bills(connection: Connection, old: str, new: str) -> None:
    """Clients' rates, and statements' records. The clients' copies stay as they are."""

    def rename_rates(terms: _Json) -> None:
        # In a merge, the new name's rates stay.
        has_own = any(rate.get("person") == new for rate in terms["rates"])
        kept = [rate for rate in terms["rates"] if not (has_own and rate.get("person") == old)]
        terms["rates"] = [rate | {"person": new} if rate.get("person") == old else rate for rate in kept]

    def rename_rows(record: _Json) -> None:
        rename_rates(record["terms"])
        for line in record["lines"]:
            if line["row"]["person"] == old:
                line["row"]["person"] = new
                rename_rates(line["terms"])

    _rewrite(connection, tables.clients, "terms", rename_rates)
    _rewrite(connection, tables.statements, "record", rename_rows)
    connection.execute(update(tables.unaffected).where(tables.unaffected.c.person == old).values(person=new))


def _rewrite(connection: Connection, table: Table, name: str, change: Callable[[Any], None]) -> None:
    """Change the JSON in one column of every row."""
    (key,) = table.primary_key
    for row_key, text in connection.execute(select(key, table.c[name])).all():
        value = msgspec.json.decode(text)
        change(value)
        if (changed := msgspec.json.encode(value).decode()) != text:
            connection.execute(update(table).where(key == row_key).values({name: changed}))
