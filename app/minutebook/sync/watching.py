"""Keep syncing as the agents write."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from pathlib import Path

import watchfiles

from minutebook.agents import claude_status
from minutebook.errors import MinutebookError
from minutebook.sync import discovery, notices
from minutebook.sync.syncer import Syncer, SyncResult

log = logging.getLogger(__name__)

_TICK_MS = 1000
# File events can be lost, on a network drive or in a burst, so everything is looked at now and then.
_RESCAN_SECONDS = 600
_POLL_SECONDS = 5
_MAX_REMEMBERED = 10_000


async def watch(syncer: Syncer, on_sync: Callable[[SyncResult], None]) -> None:
    """Sync everything, and then each change, until cancelled. A sync that fails is tried again."""
    retry_at, said = None, set[str]()

    def say(message: str, error: Exception | None = None) -> None:
        # A bad file comes up again on every pass.
        if message not in said:
            said.add(message)
            log.warning("%s", message, exc_info=error)

    async with aclosing(_changes()) as changes:
        async for changed in changes:
            if retry_at and time.monotonic() < retry_at:
                continue
            try:
                result = await syncer.run(None if retry_at else changed)
            except Exception as error:
                unexpected = None if isinstance(error, MinutebookError) else error
                say(f"Sync failed, and will be tried again. {error}", unexpected)
                retry_at = time.monotonic() + _POLL_SECONDS
                continue
            if retry_at or len(said) > _MAX_REMEMBERED:
                said.clear()
            retry_at = None
            for problem in notices.problems(result):
                say(problem)
            on_sync(result)


async def _changes() -> AsyncGenerator[set[str] | None, None]:
    """Yield changed paths at least once a second, or None where anything may have changed."""
    can_watch = True
    yield None
    while True:
        folders, rescan_at = _folders(), 0.0
        if not (folders and can_watch):
            await asyncio.sleep(_POLL_SECONDS if folders else _TICK_MS / 1000)
            yield None if folders else set()
            continue
        # Lone files are cheaper to look at than to watch through a replacement.
        lone = {str(place) for _, place in discovery.places() if place.suffix}
        events = watchfiles.awatch(
            *folders,
            watch_filter=None,
            debounce=400,
            step=100,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            async with aclosing(events):
                async for batch in events:
                    # The first pass catches what was written before the watch began.
                    if time.monotonic() >= rescan_at:
                        rescan_at = time.monotonic() + _RESCAN_SECONDS
                        yield None
                    else:
                        yield {path for _, path in batch} | lone
                    if _folders() != folders:
                        break
        except (OSError, RuntimeError) as error:
            if _folders() == folders:
                log.warning("Can't watch for changes (%s); looking every %d s instead.", error, _POLL_SECONDS)
                can_watch = False


def _folders() -> dict[Path, int]:
    """The folders that exist now, with their inodes, since a watch doesn't survive a replacement."""
    found = {}
    for place in (*(place for _, place in discovery.places()), claude_status.folder()):
        try:
            if place.is_dir():
                found[place] = place.stat().st_ino
        except OSError:
            continue  # the sync reports it
    return found
