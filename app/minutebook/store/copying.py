"""Copy a whole store into an empty one, on either database."""

from msgspec import Struct
from sqlalchemy import Connection, delete, func, insert, select, text

from minutebook.errors import Conflict
from minutebook.store import tables
from minutebook.store.database import Store
from minutebook.store.sql import is_sqlite

_ROWS_AT_ONCE = 10_000
# The other tables only describe these, or say when a job last ran.
_DATA = (tables.sessions, tables.groups, tables.purges)


class Contents(Struct):
    sessions: int
    minutes: int


def contents(connection: Connection) -> Contents:
    counts = (select(func.count()).select_from(table) for table in (tables.sessions, tables.activity))
    return Contents(*(connection.scalar(count) or 0 for count in counts))


async def copy(source: Store, target: Store) -> Contents:
    """Write one snapshot of the source in one transaction, so that the target gets all of it or nothing."""

    def transfer(into: Connection, origin: Connection) -> Contents:
        if any(into.execute(select(table).limit(1)).first() for table in _DATA):
            raise Conflict(
                f"The store {target.location} already has data. It was left as it is.", "not_empty"
            )
        for table in reversed(tables.metadata.sorted_tables):
            into.execute(delete(table))
        for table in tables.metadata.sorted_tables:
            with source.location.explained():
                rows = origin.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            while True:
                with source.location.explained():
                    some = rows.fetchmany(_ROWS_AT_ONCE)
                if not some:
                    break
                into.execute(insert(table), [row._asdict() for row in some])
        if not is_sqlite(into):
            for key in (tables.sessions.c.key, tables.contexts.c.id):
                sequence = func.pg_get_serial_sequence(key.table.name, key.name)
                into.execute(select(func.setval(sequence, func.max(key))))
            into.execute(text(f"ANALYZE {', '.join(tables.metadata.tables)}"))
        return contents(into)

    with source.location.explained():
        async with source.read_engine.connect() as origin:
            return await target.write(transfer, await origin.run_sync(lambda plain: plain))
