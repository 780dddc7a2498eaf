"""Keep syncing as the agents write."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from pathlib import Path

import watchfiles

from minutebook.errors import MinutebookError
from minutebook.sync import outcome
from minutebook.sync.outcome import SyncResult
from minutebook.sync.syncer import Syncer

log = logging.getLogger(__name__)

_TICK_MS = 1000
# File events can be lost, on a network drive or in a burst, so everything is looked at now and then.
_RESCAN_SECONDS = 600
_POLL_SECONDS = 5
_MAX_REMEMBERED = 10_000


async def watch(
    syncer: Syncer,
    on_sync: Callable[[SyncResult], None],
    on_failure: Callable[[Exception], None] | None = None,
) -> None:
    """Sync everything, and then each change, until cancelled. A sync that fails is tried again."""
    retry_at = None
    warned: set[str] = set()

    def warn_once(message: str, error: Exception | None = None) -> None:
        # A bad file comes up again on every pass.
        if message not in warned:
            warned.add(message)
            log.warning("%s", message, exc_info=error)

    async with aclosing(_changes(syncer)) as changes:
        async for changed in changes:
            if retry_at and time.monotonic() < retry_at:
                continue
            try:
                result = await syncer.run(changed)
            except Exception as error:
                unexpected = None if isinstance(error, MinutebookError) else error
                warn_once(f"Sync failed, and will be tried again. {error}", unexpected)
                if on_failure:
                    on_failure(error)
                retry_at = time.monotonic() + _POLL_SECONDS
                continue
            if retry_at or len(warned) > _MAX_REMEMBERED:
                warned.clear()
            retry_at = None
            for problem in outcome.problems(result):
                warn_once(problem)
            on_sync(result)


async def _changes(syncer: Syncer) -> AsyncGenerator[set[str] | None, None]:
    """Yield changed paths at least once a second, or None where anything may have changed."""
    can_watch = True
    unheard = _Unheard(syncer)
    yield None
    while True:
        folders = _existing_folders(syncer)
        if not folders:
            await asyncio.sleep(_TICK_MS / 1000)
            yield unheard.due()
        elif not can_watch:
            await asyncio.sleep(_POLL_SECONDS)
            yield None
        else:
            try:
                async with aclosing(_watch_folders(syncer, folders, unheard)) as changes:
                    async for changed in changes:
                        yield changed
            except (OSError, RuntimeError) as error:
                if _existing_folders(syncer) == folders:
                    log.warning(
                        "Can't watch for changes (%s); looking every %d s instead.", error, _POLL_SECONDS
                    )
                    can_watch = False


async def _watch_folders(
    syncer: Syncer, folders: dict[Path, int], unheard: "_Unheard"
) -> AsyncGenerator[set[str] | None, None]:
    """As `_changes`, until one of the agents' folders comes or goes."""
    # macOS reports a change by its real path, and checkpoints go by the path that was searched.
    searched_as = {Path(os.path.realpath(folder)): folder for folder in reversed(folders)}
    events = watchfiles.awatch(
        *searched_as,
        watch_filter=None,
        debounce=400,
        step=100,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    # The first pass is a full one, to catch what was written before the watch began.
    rescan_at = 0.0
    async with aclosing(events):
        async for batch in events:
            if time.monotonic() >= rescan_at:
                rescan_at = time.monotonic() + _RESCAN_SECONDS
                yield None
            else:
                yield {_as_searched(Path(path), searched_as) for _, path in batch} | unheard.due()
            if _existing_folders(syncer) != folders:
                return


def _as_searched(path: Path, searched_as: Mapping[Path, Path]) -> str:
    for real, folder in searched_as.items():
        if path.is_relative_to(real):
            return str(folder / path.relative_to(real))
    return str(path)


class _Unheard:
    """The files that may have changed with no event: those that have grown, and those in no watched folder.

    For those, a look now and then is cheaper than a watch through a replacement.
    """

    def __init__(self, syncer: Syncer) -> None:
        self._syncer = syncer
        self._ticks = 0

    def due(self) -> set[str]:
        self._ticks += 1
        single_files = {
            str(searched.path)
            for searched in self._syncer.search_paths
            if not searched.is_folder and self._ticks % searched.agent.look_seconds == 0
        }
        return set(filter(os.path.exists, single_files)) | self._syncer.recent_files.grown()


def _existing_folders(syncer: Syncer) -> dict[Path, int]:
    """The folders to watch, with their inodes, since a watch doesn't survive a replacement."""
    wanted = [searched.path for searched in syncer.search_paths if searched.is_folder]
    wanted += [folder for source in syncer.status_sources.values() for folder in source.folders()]
    found = {}
    for folder in wanted:
        with suppress(OSError):  # the sync reports it
            if folder.is_dir():
                found[folder] = folder.stat().st_ino
    return found
