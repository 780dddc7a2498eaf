"""The sweep: it deletes old minutes, and keeps their sessions."""

import asyncio
import logging

from msgspec import Struct

from minutebook.common.clock import MINUTE, format_minute, to_datetime
from minutebook.store.backups.writing import write_backup
from minutebook.store.db.database import Store
from minutebook.store.ledger import requests, retention

log = logging.getLogger(__name__)

BATCH = 5000
# Long enough for another process that waits on the write lock to get its turn.
_PAUSE_SECONDS = 0.01


class Sweep(Struct):
    """What a sweep did. `cutoff` is the first minute kept, or None where everything is."""

    deleted: int
    cutoff: str | None
    dry_run: bool = False


async def sweep(
    store: Store, retention_days: int, now: int, *, dry_run: bool = False, scheduled: bool = False
) -> Sweep:
    cutoff = retention.first_kept_minute(retention_days, now)
    result = Sweep(0, format_minute(cutoff) if retention_days else None, dry_run)
    expired = await store.read(retention.count_expired, cutoff)
    if dry_run:
        result.deleted = expired
        return result
    if scheduled and expired and 2 * expired > await store.read(retention.count_all):
        await _back_up(store, cutoff, expired)
    if expired:
        await store.write(retention.begin_sweep, cutoff, now)
    while expired and (deleted := await store.write(retention.delete_some, cutoff, BATCH)):
        result.deleted += deleted
        await asyncio.sleep(_PAUSE_SECONDS)
    for delete_some in (retention.delete_some_marks, requests.delete_some):
        while await store.write(delete_some, cutoff, BATCH):
            await asyncio.sleep(_PAUSE_SECONDS)
    await store.write(retention.finish_sweep, cutoff, now)
    return result


async def _back_up(store: Store, cutoff: int, expired: int) -> None:
    """Back up before a large sweep that nobody asked for. A wrong clock or setting may be its cause."""
    path = store.location.path
    if path is None:
        return
    target = path.with_name(f"{path.name}.before-sweep-{to_datetime(cutoff * MINUTE):%Y-%m-%d}.bak")
    # An existing backup is from a sweep that was cut short. Keep it, since it has what that sweep deleted.
    if not target.exists():
        await write_backup(store, target)
    log.warning(
        "Sweeping %s minutes, over half of the store. There is a backup at %s", f"{expired:,}", target
    )
