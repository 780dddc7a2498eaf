"""The commands that copy a store, and restore one."""

import asyncio
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.cli.stopping import until_stopped
from minutebook.common.text import counted, plain
from minutebook.config.settings import Settings

if TYPE_CHECKING:
    from minutebook.store.backups.restoring import Restored
    from minutebook.store.db.copying import Contents


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.as_json
@options.with_settings("database")
def backup(settings: Settings, file: Path, as_json: bool) -> None:
    """Write the store to a new SQLite file, even while the server runs."""
    from minutebook.store.backups.writing import write_backup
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
        async with open_source(settings.database) as source, open_store(target, is_a_target=True) as empty:
            contents = await copy(source, empty)
        _show("Copied", contents, Location.parse(settings.database), empty.location, as_json)

    _run(main())


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Don't ask first.")
@options.as_json
@options.with_settings("database")
def restore(settings: Settings, file: Path | None, yes: bool, as_json: bool) -> None:
    """Put the newest backup, or FILE, in the store's place.

    The present store is set aside. Its purges, tokens and statements are carried over.
    """
    from minutebook.agents import SHORT_IDS
    from minutebook.ledger.backups import Backups
    from minutebook.store.backups import restoring
    from minutebook.store.db.database import open_store
    from minutebook.store.db.location import Location

    options.warn_of_own_store(settings)
    clock = options.clock()
    chosen = file.expanduser().absolute() if file else restoring.newest_backup(settings.database)
    if not yes:
        question = f"Replace the store {Location.parse(settings.database)} with {chosen}?"
        click.confirm(plain(question), abort=True, err=True)

    async def main() -> None:
        restored = await restoring.restore(settings.database, chosen, SHORT_IDS, clock())
        async with open_store(settings.database) as store:
            await Backups(store, settings, clock).after("restore")
        if as_json:
            output.print_json(restored)
        else:
            click.echo("\n".join(map(plain, _what_was_restored(restored))))

    _run(main())


def _what_was_restored(restored: "Restored") -> Iterator[str]:
    held = f"{counted(restored.sessions, 'session')} and {counted(restored.minutes, 'minute')}"
    yield f"Restored {held} from {restored.backup}"
    carried = restored.carried_over
    counts = {"purge": carried.purges, "token": carried.tokens, "statement": carried.statements}
    counts["correction"] = carried.corrections
    if news := [counted(count, noun) for noun, count in counts.items() if count]:
        yield f"Carried over what has changed since: {', '.join(news)}."
    if restored.set_aside:
        yield f"The store as it was is now {restored.set_aside}"
    yield "Clients, other corrections and posted time are as they were in that backup."
    yield "The next sync reads again what the transcripts still have of the time since."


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
