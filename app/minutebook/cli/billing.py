"""`minutebook timesheet` and `minutebook calendar`."""

import asyncio
from typing import Any

import click

from minutebook.cli import options, output
from minutebook.settings import Settings
from minutebook.timeline.history import ProjectBlock
from minutebook.timeline.timesheet import Bill, Options, Row, Sum, Timesheet
from minutebook.timeline.work import Query
from minutebook.values import duration


@click.command()
@click.option("--client", help="Only this client. Its shares stay what they are among all.")
@click.option(
    "--basis", type=click.Choice(["active", "blocks"]), help="Bill worked minutes, or whole blocks."
)
@click.option(
    "--round", "round_to", type=click.IntRange(1, 1440), metavar="N", help="Round each row up to N minutes."
)
@click.option(
    "--overlap",
    type=click.Choice(["split", "each"]),
    default="split",
    show_default=True,
    help="Share a minute among clients, or give it to each.",
)
@click.option("--include-unattended", is_flag=True, help="Also bill scheduled tasks.")
@click.option("--include-estimated", is_flag=True, help="Also bill fallback spans.")
@click.option(
    "--format", "form", type=click.Choice(["table", "json", "csv", "toggl", "kimai"]), default="table"
)
@click.option("--email", help="Your address in Toggl or Kimai.")
@options.no_sync
@options.as_json
@options.with_settings("database")
@options.with_range
def timesheet(
    settings: Settings,
    query: Query,
    form: Any,
    email: str | None,
    no_sync: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Sync, then show the time and the amount to bill each client for each day."""
    from minutebook import reports
    from minutebook.cli.syncing import synced_store
    from minutebook.exports import spreadsheets

    if as_json and form not in ("table", "json"):
        raise click.UsageError(f"Give either --json or --format {form}, not both.")

    async def load() -> Bill:
        async with synced_store(settings, options.clock(), no_sync) as store:
            return await reports.bill(store, query, settings, Options(**chosen), options.clock()())

    sheet, lines = asyncio.run(load())
    if as_json or form == "json":
        output.print_json(sheet)
    elif form != "table":
        click.echo(spreadsheets.write(lines, form, query.period.zone, email).encode(), nl=False)
    elif lines:
        _print(sheet)
    else:
        whose = f" for {chosen['client']!r}" if chosen["client"] else ""
        click.echo(f"Nothing to bill{whose} from {query.period}.")
    for notice in sheet.notices:
        output.warn(notice)
    if spreadsheets.lacks_email(lines, form, email):
        output.warn("The import needs an email address for each person. Pass --email, or fill the column in.")


def _print(sheet: Timesheet) -> None:
    several_people = len({row.person for row in sheet.rows}) > 1

    def line(client: str, when: str, person: str, of: Row | Sum, amounts: dict[str, str]) -> list[str]:
        times = map(duration, (of.active_minutes, of.block_minutes, round(of.minutes, 2), of.billed_minutes))
        money = " + ".join(f"{amount} {currency}".strip() for currency, amount in amounts.items())
        return [client, when, person if several_people else "", *times, money]

    lines, colors = [], list[str | None]()
    for account in sheet.clients:
        rows = [row for row in sheet.rows if row.client == account.client]
        lines += [
            line(
                row.client,
                f"{row.date:%a %Y-%m-%d}",
                row.person,
                row,
                {row.currency or "": row.amount} if row.amount else {},
            )
            for row in rows
        ]
        colors += [None] * len(rows)
        if len(rows) > 1 and len(sheet.clients) > 1:
            lines.append(line(account.client, "Subtotal", "", account.totals, account.totals.amounts))
            colors.append("cyan")
    lines.append(line("Total", "", "", sheet.totals, sheet.totals.amounts))
    headings = ["Client", "Date", "Person", "Active", "Blocks", "Share", "Billed", "Amount"]
    output.print_table(headings, lines, right=range(3, 8), colors=[*colors, "green"])


@click.command()
@options.no_sync
@options.as_json
@options.with_settings("database")
@options.with_range
def calendar(settings: Settings, query: Query, no_sync: bool, as_json: bool) -> None:
    """Sync, then print the blocks as iCalendar events."""
    from minutebook import reports
    from minutebook.cli.syncing import synced_store

    async def load() -> list[ProjectBlock]:
        async with synced_store(settings, options.clock(), no_sync) as store:
            return await reports.whole_blocks(store, query)

    blocks = asyncio.run(load())
    if notice := query.period.retention_notice(settings.retention_days, options.clock()()):
        output.warn(notice)
    if as_json:
        output.print_json({"events": blocks})
    else:
        from minutebook.exports.calendar import write

        click.echo(write(blocks, notice), nl=False)
