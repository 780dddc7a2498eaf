"""`minutebook serve`."""

import asyncio
import signal
import sys
import tempfile
from contextlib import ExitStack, closing

import click

from minutebook.cli import options
from minutebook.common.network import loopback_address
from minutebook.config.settings import Settings


@click.command()
@click.option("--host", help="Anything but loopback needs a token. By default, that of `url`, or 127.0.0.1.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="0 picks a free one. By default, that of `url`, or 4180."
)
@options.no_sync
@click.option("--demo", is_flag=True, help="Serve generated sessions from a temporary store.")
@options.with_settings(
    "database",
    "token",
    "read_token",
    "timezone",
    "gap_minutes",
    "retention_days",
    "stale_minutes",
    "machine",
    "person",
)
def serve(settings: Settings, host: str | None, port: int | None, no_sync: bool, demo: bool) -> None:
    """Sync and watch this machine's transcripts, and serve the dashboard and the API."""
    # Until the server takes the signal over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    from minutebook.server import run
    from minutebook.server.demo import demo_settings
    from minutebook.server.service import Service
    from minutebook.store.db.database import open_store

    clock = options.clock()
    # Commands and hooks look for the server at `url`.
    usual_host, usual_port = loopback_address(settings.url) or ("127.0.0.1", 4180)
    address = usual_host if host is None else host, usual_port if port is None else port

    async def main() -> None:
        with closing(run.listen(settings, *address)) as listener:
            async with open_store(settings.database, run.LOCK_TIMEOUT) as store:
                service = Service(settings, store, clock, syncs=not (no_sync or demo), demo=demo)
                await run.serve(service, listener)

    with ExitStack() as stack, asyncio.Runner(loop_factory=run.loop_factory()) as runner:
        if demo:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="minutebook-demo-"))
            settings = demo_settings(settings, f"{folder}/demo.db")
        runner.run(main())
