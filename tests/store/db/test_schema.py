import asyncio
import re
import sqlite3
import stat
import subprocess
from contextlib import closing
from importlib.metadata import version

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from minutebook import __version__
from minutebook.errors import Unavailable
from minutebook.store.db import formats, tables
from minutebook.store.db.database import open_store
from minutebook.store.ledger.rows import SessionRow
from tests.support.billing import refusal, work
from tests.support.ledger import before_the_first_migration
from tests.support.needs import not_on_windows
from tests.support.postgresql import execute, on_both_databases, on_postgresql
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
        # A table that a migration has rebuilt has its name in quotes.
        unquoted = {name: (sql or "").replace(f'"{name}"', name) for name, sql in rows}
        return {name: sorted(re.findall(r"[^,\s][^,\n]*[^,\s]", sql)) for name, sql in unquoted.items()}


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
    assert tuple(reversed(found)) == formats.REVISIONS
    assert SessionRow.__struct_fields__ == tuple(tables.sessions.c.keys())


@pytest.mark.slow
@on_both_databases
@pytest.mark.parametrize("old", [False, True])
def test_processes_that_start_together_all_open_a_new_or_old_store(database, sqlite_path, old):
    if old:
        before_the_first_migration(sqlite_path)
    command = [*COMMAND, "sweep", "--database", database]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4


@not_on_windows
def test_a_new_store_is_the_owners_alone(sqlite_path):
    open_and_close(sqlite_path)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (sqlite_path, sqlite_path.parent)] == [0o600, 0o700]


def at_revision(*revisions):
    return "CREATE TABLE alembic_version (version_num);" + "".join(
        f"INSERT INTO alembic_version VALUES ('{each}');" for each in revisions
    )


def assert_refused_untouched(path, script, message):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = path.read_bytes()
    with pytest.raises(Unavailable, match=message):
        open_and_close(path)
    assert path.read_bytes() == before
    assert {each.name for each in path.parent.iterdir()} <= {path.name, f"{path.name}-lock"}


def test_a_newer_store_is_refused_untouched(sqlite_path):
    open_and_close(sqlite_path)
    assert_refused_untouched(sqlite_path, "UPDATE alembic_version SET version_num = '9999'", "newer version")


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE recipes (name)",
        at_revision("0001") + "CREATE TABLE recipes (name)",
        at_revision("0001") + "CREATE TABLE sessions (token)",
        at_revision("0001"),
        at_revision("3f2a9c") + "CREATE TABLE recipes (name)",
        at_revision() + "CREATE TABLE recipes (name)",
        at_revision("0001", "other") + "CREATE TABLE recipes (name)",
        "CREATE TABLE alembic_version (other_column)",
    ],
)
def test_another_programs_database_is_refused_untouched(sqlite_path, script):
    sqlite_path.parent.mkdir()
    assert_refused_untouched(sqlite_path, script, "another program's database")


@on_postgresql
def test_another_programs_postgresql_database_is_refused(database):
    execute(database, "CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    with pytest.raises(Unavailable, match="another program's database"):
        open_and_close(database)


def test_a_sqlite_that_is_too_old_is_refused_before_any_file_is_made(sqlite_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"has SQLite 3\.34\.1, and Minutebook needs 3\.35\.0"):
        open_and_close(sqlite_path)
    assert not sqlite_path.exists()


@pytest.mark.anyio
@on_postgresql
async def test_the_tables_declare_the_partial_indexes_that_postgresql_has(store, database):
    found = execute(
        database, "SELECT indexname FROM pg_indexes WHERE schemaname = 'public' AND indexdef ~ 'WHERE'"
    )
    indexes = [index for table in tables.metadata.sorted_tables for index in table.indexes]
    declared = {index.name for index in indexes if index.dialect_options["postgresql"]["where"] is not None}
    assert declared == {row[0] for row in found} != set()


def test_the_version_rises_with_each_format():
    assert __version__ == version("minutebook")
    assert int(__version__.split(".")[1]) == int(formats.LATEST)


@on_both_databases
@pytest.mark.parametrize(("revision", "code"), [("0099", "store_too_new"), ("0005", "store_too_old")])
def test_a_running_server_stops_writing_once_the_format_has_changed(api, database, revision, code):
    work(api, "s1", "acme/api", "10:00", "10:05")
    execute(database, f"UPDATE alembic_version SET version_num = '{revision}'")
    assert refusal(api.post("/sessions/s1/activity", json={"events": [{"ts": "2026-12-25T11:00:00Z"}]})) == (
        503,
        code,
    )
    assert refusal(api.put("/clients/Acme", json={})) == (503, code)
    assert refusal(api.get("/health")) == (503, code)

    execute(database, f"UPDATE alembic_version SET version_num = '{formats.LATEST}'")
    assert api.put("/clients/Acme", json={}).is_success
    assert api.get("/sessions/s1").json()["active_minutes"] == 5


@on_both_databases
def test_a_server_that_is_left_running_through_an_upgrade_says_that_it_needs_a_restart(serve, database):
    api = serve(token="secret")
    execute(database, "UPDATE alembic_version SET version_num = '0099'")
    execute(database, "ALTER TABLE activity_hours RENAME TO hours_of_the_future")
    stranger = api.as_holder_of(None).get("/health")
    for answer in (api.get("/health"), api.get("/reports/totals"), stranger):
        assert refusal(answer) == (503, "store_too_new")
        assert "needs a restart" in answer.json()["error"]
    assert "minutebook" not in stranger.text
