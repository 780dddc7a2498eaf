"""The commands that delete minutes."""

import asyncio

import click

from minutebook.cli import options, output
from minutebook.settings import Settings
from minutebook.values import counted


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count.")
@options.as_json
@options.with_settings("database", "retention_days")
def sweep(settings: Settings, dry_run: bool, as_json: bool) -> None:
    """Delete the minutes that are past retention."""
    from minutebook.store import retention
    from minutebook.store.database import open_store

    async def main() -> retention.Sweep:
        async with open_store(settings.database) as store:
            return await retention.sweep(store, settings.retention_days, options.clock()(), dry_run=dry_run)

    result = asyncio.run(main())
    if as_json:
        output.print_json(result)
    elif result.cutoff is None:
        click.echo("Nothing to delete: `retention_days` is 0, which keeps everything.")
    else:
        verb = "Would delete" if dry_run else "Deleted"
        click.echo(f"{verb} {counted(result.deleted, 'minute')} from before {result.cutoff}.")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--yes", is_flag=True, help="Don't ask first.")
@options.as_json
@options.with_settings("database")
def purge(settings: Settings, ids: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Erase sessions and their minutes for good."""
    from minutebook.store import sessions
    from minutebook.store.database import open_store

    now, wanted = options.clock()(), list(dict.fromkeys(ids))
    what = counted(len(wanted), "session")

    async def count() -> int:
        async with open_store(settings.database) as store:
            return sum(
                [(await store.read(sessions.get, each, settings, now)).active_minutes for each in wanted]
            )

    async def erase() -> int:
        async with open_store(settings.database) as store:
            return await store.write(
                lambda connection: sum(sessions.purge(connection, each, now) for each in wanted)
            )

    if not yes:
        minutes = counted(asyncio.run(count()), "minute")
        click.confirm(f"Erase {what} and {minutes}? Sync won't bring them back.", abort=True, err=True)
    deleted = asyncio.run(erase())
    if as_json:
        output.print_json({"sessions": len(wanted), "deleted": deleted})
    else:
        click.echo(f"Erased {what} and {counted(deleted, 'minute')}.")
