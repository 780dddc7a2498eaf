"""The commands that delete minutes."""

import asyncio
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.cli.reaching import ask, ask_office
from minutebook.common.text import counted
from minutebook.config.settings import Settings
from minutebook.errors import if_admin
from minutebook.models import Session, StatementSummary

if TYPE_CHECKING:
    from minutebook.billing.office import Office
    from minutebook.reports.reports import Reports


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count.")
@options.as_json
@options.with_settings("database", "retention_days")
def sweep(settings: Settings, dry_run: bool, as_json: bool) -> None:
    """Delete the minutes that are past retention."""
    from minutebook.ledger import sweeping
    from minutebook.store.db.database import open_store

    options.note_own_store(settings)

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
@options.with_store_or_server
def purge(settings: Settings, ids: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Erase sessions and their minutes for good."""
    from minutebook.ledger.ledger import Ledger

    wanted = list(dict.fromkeys(ids))
    what = counted(len(wanted), "session")

    def ledger_of(reports: "Reports") -> Ledger:
        return Ledger(reports.store, settings, reports.clock)

    async def look_up(reports: "Reports") -> list[Session]:
        return [await ledger_of(reports).session(each) for each in wanted]

    async def naming_them(office: "Office") -> list[list[StatementSummary]]:
        return [await office.statements.every(each) for each in wanted]

    sessions = ask(settings, look_up, lambda client: [client.session(each) for each in wanted])
    statements = None
    with if_admin():
        statements = ask_office(
            settings, naming_them, lambda client: [client.statements(session_id=each) for each in wanted]
        )
    if statements is None:
        output.warn("Any statement that has billed this work keeps its titles, branches and projects.")
    for number in sorted({each.number for own in statements or () for each in own}):
        output.warn(
            f"Statement {number} keeps its text, with the titles, branches and projects of this work."
        )
    if not yes:
        minutes = counted(sum(session.active_minutes for session in sessions), "minute")
        click.confirm(f"Erase {what} and {minutes}? Sync won't bring them back.", abort=True, err=True)
    deleted = ask(
        settings,
        lambda reports: ledger_of(reports).purge(*wanted),
        lambda client: sum(map(client.purge, wanted)),
    )
    if as_json:
        output.print_json({"sessions": len(wanted), "deleted": deleted})
    else:
        click.echo(f"Erased {what} and {counted(deleted, 'minute')}.")
