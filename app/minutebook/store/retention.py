"""The sweep: it deletes old minutes, and keeps their sessions."""

import asyncio
import logging

from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, func, select, tuple_

from minutebook.clock import DAY, MINUTE, format_minute
from minutebook.store import jobs
from minutebook.store.backup import write_backup
from minutebook.store.database import Store
from minutebook.store.tables import activity

log = logging.getLogger(__name__)

BATCH = 5000
# Long enough for another process that waits on the write lock to get its turn.
_PAUSE_SECONDS = 0.01

_KEY = (activity.c.session_id, activity.c.minute_bucket)
_EXPIRED = activity.c.minute_bucket < bindparam("cutoff")
_DELETE_SOME = delete(activity).where(
    tuple_(*_KEY).in_(select(*_KEY).where(_EXPIRED).limit(bindparam("most")))
)
_COUNT = select(func.count()).select_from(activity)


class Sweep(Struct):
    """`cutoff` is the first minute kept, or None where everything is."""

    deleted: int
    cutoff: str | None
    dry_run: bool = False


def first_kept_minute(retention_days: int, now: int) -> int:
    return max(0, (now - retention_days * DAY) // MINUTE) if retention_days else 0


async def sweep(
    store: Store, retention_days: int, now: int, *, dry_run: bool = False, scheduled: bool = False
) -> Sweep:
    cutoff = first_kept_minute(retention_days, now)
    result = Sweep(0, format_minute(cutoff) if retention_days else None, dry_run)
    expired = await store.read(_count_expired, cutoff)
    if dry_run:
        result.deleted = expired
        return result
    if scheduled and expired and 2 * expired > await store.read(_count_all):
        await _back_up(store, cutoff, expired)
    while expired and (deleted := await store.write(_delete_some, cutoff)):
        result.deleted += deleted
        await asyncio.sleep(_PAUSE_SECONDS)
    await store.write(jobs.finished, "sweep", now)
    return result


async def _back_up(store: Store, cutoff: int, expired: int) -> None:
    """Nobody asked for this sweep, and a wrong clock or setting may be why it is so large."""
    if (path := store.location.path) is None:
        return
    target = path.with_name(f"{path.name}.before-sweep-{format_minute(cutoff)[:10]}.bak")
    # One that is there is from a sweep that was cut short, and holds more than the store does now.
    if not target.exists():
        await write_backup(store, target)
    log.warning(
        "Sweeping %s minutes, over half of the store. There is a backup at %s", f"{expired:,}", target
    )


def _count_expired(connection: Connection, cutoff: int) -> int:
    return connection.scalar(_COUNT.where(_EXPIRED), {"cutoff": cutoff}) or 0


def _count_all(connection: Connection) -> int:
    return connection.scalar(_COUNT) or 0


def _delete_some(connection: Connection, cutoff: int) -> int:
    return connection.execute(_DELETE_SOME, {"cutoff": cutoff, "most": BATCH}).rowcount
