"""Bring a store's schema up to date, or refuse the store."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import system_clock
from minutebook.errors import Unavailable
from minutebook.store.db import files, permissions
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.engines import engine_for_backup
from minutebook.store.db.formats import LATEST, require_known
from minutebook.store.db.location import Location
from minutebook.store.db.sql import batches, is_sqlite
from minutebook.store.db.tables import metadata
from minutebook.store.db.write_lock import execute_when_free

log = logging.getLogger(__name__)

# Every format has these.
_TELLTALE_TABLES = {"sessions", "session_activity", "contexts", "checkpoints"}
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision_of(connection: Connection, location: Location) -> str | None:
    """The store's format, or None for a database that is still empty."""
    inspector = inspect(connection)
    tables = set(inspector.get_table_names())
    if not tables:
        return None
    revisions: Sequence[str] = []
    if _VERSION.name in tables and inspector.get_columns(_VERSION.name)[0]["name"] == "version_num":
        revisions = connection.scalars(select(_VERSION)).all()
        if not revisions and len(tables) == 1:
            return None
    # Many programs use Alembic, and many call their first revision 0001.
    if len(revisions) != 1 or not tables >= _TELLTALE_TABLES:
        raise Unavailable(f"{location} is another program's database. It was left as it is.", "not_a_store")
    require_known(location, revisions[0])
    return revisions[0]


def use_wal(location: Location, timeout: float) -> None:
    path = location.path
    if path is None or permissions.frozen_at(path) is not None:
        return
    with closing(sqlite3.connect(path, timeout=timeout)) as connection:
        try:
            execute_when_free(connection, "PRAGMA journal_mode=WAL", timeout)
        except sqlite3.OperationalError as error:
            # A backup may be read-only, and it can still be read.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_READONLY:
                raise


def upgrade(connection: Connection, location: Location, backs_up: bool) -> None:
    """Bring a store to the latest format, under the write lock. Another process may have got here first."""
    if is_sqlite(connection) and not inspect(connection).get_table_names():
        _create(connection)
        return
    revision = revision_of(connection, location)
    if revision == LATEST:
        return
    if revision and backs_up:
        folder = BackupFolder(location)
        with folder.locked(), folder.adding("before-upgrade", system_clock()) as (partial, backup):
            copy_as_it_is(connection, location, partial)
        log.warning("Upgrading the store %s. There is a backup of it as it was at %s", location, backup)
    _migrate(connection, LATEST)


def copy_as_it_is(connection: Connection, location: Location, target: Path) -> None:
    """Write a store of any known format to a new SQLite file of that same format."""
    if location.path:
        files.vacuum_into(location.path, target)
        return
    target.touch(mode=0o600)
    with engine_for_backup(target).begin() as copy, connection.begin_nested() as savepoint:
        _migrate(copy, revision_of(connection, location) or "base")
        as_it_was = MetaData()
        as_it_was.reflect(copy, only=lambda name, _: name != _VERSION.name)
        for table in as_it_was.sorted_tables:
            for rows in until_cancelled(batches(connection, table)):
                copy.execute(table.insert(), rows)
        # This closes the driver's cursors, which would keep a migration from altering their tables.
        savepoint.rollback()


def _create(connection: Connection) -> None:
    """Make a new store from the tables. That equals the migrations' result, without the wait for Alembic."""
    metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection)
    connection.execute(_VERSION.insert().values(version_num=LATEST))


def _migrate(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "minutebook_migrations:.")
    command.upgrade(config, revision)
