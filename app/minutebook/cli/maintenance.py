"""The commands that delete minutes."""

import asyncio

import click

from minutebook.cli import options, output
from minutebook.common.text import counted
from minutebook.config.settings import Settings


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count.")
@options.as_json
@options.with_settings("database", "retention_days")
def sweep(settings: Settings, dry_run: bool, as_json: bool) -> None:
    """Delete the minutes that are past retention."""
    from minutebook.ledger import sweeping
    from minutebook.store.database import open_store

    async def main() -> sweeping.Sweep:
        async with open_store(settings.database) as store:
            return await sweeping.sweep(store, settings.retention_days, options.clock()(), dry_run=dry_run)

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
    from minutebook.ledger.ledger import Ledger
    from minutebook.store.database import open_store

    clock = options.clock()
    wanted = list(dict.fromkeys(ids))
    what = counted(len(wanted), "session")

    async def count() -> int:
        async with open_store(settings.database) as store:
            ledger = Ledger(store, settings, clock)
            sessions = [await ledger.session(each) for each in wanted]
        return sum(session.active_minutes for session in sessions)

    async def erase() -> int:
        async with open_store(settings.database) as store:
            return await Ledger(store, settings, clock).purge(*wanted)

    if not yes:
        minutes = counted(asyncio.run(count()), "minute")
        click.confirm(f"Erase {what} and {minutes}? Sync won't bring them back.", abort=True, err=True)
    deleted = asyncio.run(erase())
    if as_json:
        output.print_json({"sessions": len(wanted), "deleted": deleted})
    else:
        click.echo(f"Erased {what} and {counted(deleted, 'minute')}.")
