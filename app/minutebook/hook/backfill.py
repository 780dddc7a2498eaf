"""The sync that a hook leaves behind. However many hooks fire, one runs and at most one more waits."""

from filelock import FileLock, Timeout

from minutebook.config import paths
from minutebook.hook import trail_files


def main() -> None:
    folder = paths.state_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    next_in_line = FileLock(folder / "sync-next.lock")
    try:
        next_in_line.acquire(blocking=False)
    except Timeout:
        return  # the one that waits will see what we would have
    with FileLock(folder / "sync.lock"):
        next_in_line.release()
        try:
            _sync()
        except Exception as error:
            trail_files.record_failure("sync", str(error) or type(error).__name__)


def _sync() -> None:
    import asyncio

    from minutebook.client import AsyncClient
    from minutebook.collector.sink import outlet_to
    from minutebook.common.clock import system_clock
    from minutebook.config import sources
    from minutebook.config.loading import load_settings
    from minutebook.sync.outcome import SyncResult
    from minutebook.sync.syncer import Syncer

    sources.keep_machine_name()
    settings = load_settings()

    async def deliver() -> SyncResult:
        client = AsyncClient(settings.url, settings.token)
        async with client, outlet_to(client, settings, system_clock) as outlet:
            return await Syncer(*outlet).run()

    result = asyncio.run(deliver())
    if result.errors:
        trail_files.record_failure("sync", str(result.errors[0]))


if __name__ == "__main__":
    main()
