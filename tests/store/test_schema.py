import asyncio
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from minutebook.errors import Unavailable
from minutebook.store import schema, tables
from minutebook.store.database import open_store
from minutebook.store.rows import SessionRow
from tests.support.ledger import before_the_first_migration
from tests.support.postgresql import on_both_databases
from tests.support.server import COMMAND


def open_and_close(path):
    async def main():
        async with open_store(str(path)):
            pass

    asyncio.run(main())


def definitions(path):
    """Each table's and index's SQL, with a table's lines in one order."""
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version'")
        return {name: sorted(line.strip(", \t") for line in (sql or "").splitlines()) for name, sql in rows}


@pytest.mark.anyio
@on_both_databases
async def test_the_migrations_equal_the_tables(store):
    differences = await store.read(
        lambda each: compare_metadata(MigrationContext.configure(each), tables.metadata)
    )
    assert differences == []


def test_the_migrations_equal_the_tables_in_what_alembic_does_not_compare(tmp_path):
    before_the_first_migration(tmp_path / "migrated.db")
    for name in ("migrated.db", "created.db"):
        open_and_close(tmp_path / name)
    assert definitions(tmp_path / "migrated.db") == definitions(tmp_path / "created.db")


def test_the_list_of_revisions_and_the_session_row_are_up_to_date():
    config = Config()
    config.set_main_option("script_location", "minutebook_migrations:.")
    found = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(found)) == schema.REVISIONS
    assert SessionRow.__struct_fields__ == tuple(tables.sessions.c.keys())


@on_both_databases
@pytest.mark.parametrize("old", [False, True])
def test_processes_that_start_together_all_open_a_new_or_old_store(database, sqlite_path, old):
    if old:
        before_the_first_migration(sqlite_path)
    command = [*COMMAND, "sweep", "--database", database]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4


def test_a_new_store_is_the_owners_alone(sqlite_path):
    open_and_close(sqlite_path)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (sqlite_path, sqlite_path.parent)] == [0o600, 0o700]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('9999')",
            "newer version",
        ),
        ("CREATE TABLE recipes (name)", "another program's database"),
    ],
)
def test_a_newer_or_foreign_store_is_refused_untouched(tmp_path, script, message):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = path.read_bytes()
    with pytest.raises(Unavailable, match=message):
        open_and_close(path)
    assert path.read_bytes() == before
