"""Put a backup in a store's place, without undoing what was decided since."""

import asyncio
import logging
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct
from sqlalchemy import Connection, text

from minutebook.common.ids import ShortIds
from minutebook.errors import Conflict, InvalidInput, MinutebookError, NotFound, Unavailable
from minutebook.store.backups import carrying, writing
from minutebook.store.backups.carrying import Carried, Decisions
from minutebook.store.db import files, permissions, write_lock
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.database import Store, connected, open_source, open_store
from minutebook.store.db.location import Location

log = logging.getLogger(__name__)

# How long a command that has the store open may take to end.
_WAIT_SECONDS = 2
_OTHER_CONNECTIONS = text("""
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'minutebook' AND pid <> pg_backend_pid()
""")
# The faults of a store that has nothing left to carry over.
_LOST = ("not_found", "store_missing", "store_corrupt")


class Restored(Struct):
    backup: str
    sessions: int
    minutes: int
    carried_over: Carried
    # Where the store that it has replaced is now, if there was one.
    set_aside: str | None


def newest_backup(database: str) -> Path:
    """The newest one that isn't damaged."""
    folder = BackupFolder(Location.parse(database))
    for backup in folder.restorable():
        if files.is_sound(backup.path):
            return backup.path
        log.warning("The backup %s is damaged. What only it had is lost, statements included.", backup.path)
    raise NotFound(f"There is no backup to restore in {folder.path}. Name a file.")


async def restore(database: str, backup: Path, shortening: ShortIds, now: int) -> Restored:
    location = Location.parse(database)
    if backup.exists() and not files.is_sound(backup):
        raise InvalidInput(f"{backup} is damaged, or is no backup of a store. Name another file.")

    with ExitStack() as stack:
        await _keep_others_out(location, stack)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="minutebook-")), "restored.db")
        async with open_source(str(backup)) as source:
            await writing.write_backup(source, scratch)

        newer = await _newest_decisions(database)
        async with open_store(str(scratch)) as restored:
            carried = await restored.write(carrying.carry_decisions, newer, shortening)
            contents = await restored.read(writing.contents)
            if location.path:
                aside = _replace_file(location, location.path, scratch, now)
            else:
                aside = await _replace_rows(location, restored, now)
    return Restored(str(backup), contents.sessions, contents.minutes, carried, str(aside) if aside else None)


async def _keep_others_out(location: Location, stack: ExitStack) -> None:
    in_use = Conflict(
        f"A server or a command has the store {location} open. Stop it, and restore again.", "store_in_use"
    )
    if location.path:
        try:
            with location.explained():
                location.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(write_lock.keeping_others_out(location.path, _WAIT_SECONDS))
        except Unavailable as error:
            raise (in_use if error.code == "store_busy" else error) from None
        return

    def count_others(connection: Connection) -> int:
        return connection.scalar(_OTHER_CONNECTIONS) or 0

    deadline = time.monotonic() + _WAIT_SECONDS
    async with connected(location, _WAIT_SECONDS) as store:
        while await store.read(count_others):
            if time.monotonic() > deadline:
                raise in_use
            await asyncio.sleep(0.05)


async def _newest_decisions(database: str) -> list[Decisions]:
    """Those of the store and of its newest backup that can be read. The store may be a new, empty one."""
    found = [own] if (own := await _decisions_in(database)) else []
    for backup in BackupFolder(Location.parse(database)).backups():
        if decisions := await _decisions_in(str(backup.path)):
            return [*found, decisions]
    return found


async def _decisions_in(database: str) -> Decisions | None:
    try:
        async with open_source(database) as copy:
            return await copy.read(carrying.read_decisions)
    except MinutebookError as error:
        if error.code not in _LOST:
            raise
        return None


def _replace_file(location: Location, store: Path, restored: Path, now: int) -> Path | None:
    """The new file is whole before the old one moves. A kill in between leaves the store missing."""
    real = store.resolve()
    folder = BackupFolder(location)
    aside = None
    with folder.locked(), files.new_backup(location, real) as partial:
        files.vacuum_into(restored, partial)
        permissions.copy_owner(real if real.exists() else folder.path, partial)
        if real.exists() and real.stat().st_size:
            aside = folder.next_path("set-aside", now)
            files.move(real, aside)
        files.delete(real)
    return aside


async def _replace_rows(location: Location, restored: Store, now: int) -> Path | None:
    async with open_store(location.url) as store:
        aside = None
        if not await store.read(writing.is_empty):
            aside = await asyncio.to_thread(writing.add_backup, location, "set-aside", now)
        await writing.copy(restored, store, replaces=True)
    return aside
