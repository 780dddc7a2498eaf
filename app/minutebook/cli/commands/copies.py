"""The commands that copy a store."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.cli.stopping import until_stopped
from minutebook.common.text import counted, plain
from minutebook.config.settings import Settings

if TYPE_CHECKING:
    from minutebook.store.db.copying import Contents


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.as_json
@options.with_settings("database")
def backup(settings: Settings, file: Path, as_json: bool) -> None:
    """Write the store to a new SQLite file, even while the server runs."""
    from minutebook.store.db.backup import write_backup
    from minutebook.store.db.database import open_source
    from minutebook.store.db.location import Location

    if ":/" in file.as_posix() and not file.drive:
        raise click.BadParameter("A backup is a file. `copy-to` takes a URL.", param_hint="FILE")
    target = file.expanduser().absolute()
    options.warn_of_own_store(settings)

    async def main() -> None:
        async with open_source(settings.database) as store:
            contents = await write_backup(store, target)
        _show("Backed up", contents, Location.parse(settings.database), target, as_json)

    _run(main())


@click.command()
@click.argument("target", metavar="DATABASE")
@options.as_json
@options.with_settings("database")
def copy_to(settings: Settings, target: str, as_json: bool) -> None:
    """Copy the store into an empty one: a file, or a postgresql:// URL."""
    from minutebook.store.db.copying import copy
    from minutebook.store.db.database import open_source, open_store
    from minutebook.store.db.location import Location

    options.warn_of_own_store(settings)

    async def main() -> None:
        async with open_source(settings.database) as source, open_store(target) as empty:
            contents = await copy(source, empty)
        _show("Copied", contents, Location.parse(settings.database), empty.location, as_json)

    _run(main())


def _run(job: Coroutine[None, None, None]) -> None:
    """A copy that is cut short is cleared away."""
    if not asyncio.run(until_stopped(job)):
        raise click.Abort


def _show(verb: str, held: "Contents", source: object, target: object, as_json: bool) -> None:
    if as_json:
        output.print_json(held)
    else:
        what = f"{counted(held.sessions, 'session')} and {counted(held.minutes, 'minute')}"
        click.echo(plain(f"{verb} {what} from {source} to {target}"))
