"""`minutebook serve`, and `minutebook service`, which runs it at login."""

import asyncio
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.common.network import loopback_address
from minutebook.common.text import plain
from minutebook.config.settings import Settings

if TYPE_CHECKING:
    from minutebook.cli.autostart import Manager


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
    from minutebook.server.mounting import Mount

    clock = options.clock()
    # Commands and hooks look for the server at `url`.
    usual_host, usual_port = loopback_address(settings.url) or ("127.0.0.1", 4180)
    address = usual_host if host is None else host, usual_port if port is None else port

    async def main() -> None:
        with closing(run.listen(settings, *address)) as listener:
            await run.serve(Mount("/", settings, clock, syncs=not (no_sync or demo), demo=demo), listener)

    with ExitStack() as stack, asyncio.Runner(loop_factory=run.loop_factory()) as runner:
        if demo:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="minutebook-demo-"))
            settings = demo_settings(settings, f"{folder}/demo.db")
        runner.run(main())


@click.group()
def service() -> None:
    """Run the server, or the collector, at login, so that no transcript is deleted unread."""


@service.command()
@click.option(
    "--collector", is_flag=True, help="Run the collector even if `url` is loopback, as with a tunnel."
)
@options.as_json
@options.with_settings()
def install(settings: Settings, collector: bool, as_json: bool) -> None:
    """Start it now and at each login. It is the collector if `url` is another host."""
    from minutebook.cli.autostart import login_job

    manager = _manager()
    job = login_job(settings, collector)
    manager.install(job)
    where = "for" if job.role == "collector" else "at"
    _tell(
        manager,
        as_json,
        f"The {job.role} {where} {settings.url} starts now, and at each login, from {manager.file}.",
    )
    if advice := manager.advice():
        output.tell(advice)


@service.command()
@options.as_json
def uninstall(as_json: bool) -> None:
    """Stop it, and remove it. The store stays."""
    manager = _manager()
    was_there = manager.uninstall()
    _tell(manager, as_json, f"Stopped, and removed {manager.file}." if was_there else "None to remove.")


@service.command()
@options.as_json
def status(as_json: bool) -> None:
    """Say whether it is installed and running. It exits 1 if not."""
    manager = _manager()
    is_running = manager.file.exists() and manager.is_running()
    if not manager.file.exists():
        message = "It isn't installed; `minutebook service install` does that."
    else:
        state = "and running" if is_running else "but not running"
        message = f"It is installed in {manager.file}, {state}. Its log: {manager.log}"
    _tell(manager, as_json, message)
    if not is_running:
        raise SystemExit(1)


def _manager() -> "Manager":
    from minutebook.cli.autostart import this_systems_manager

    return this_systems_manager()


def _tell(manager: "Manager", as_json: bool, message: str) -> None:
    if as_json:
        installed = manager.file.exists()
        output.print_json(
            {"file": str(manager.file), "installed": installed, "running": installed and manager.is_running()}
        )
    else:
        click.echo(plain(message))
