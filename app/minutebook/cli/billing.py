"""`minutebook timesheet`."""

from typing import Any, get_args

import click

from minutebook.cli import options, output
from minutebook.cli.output import TableRow
from minutebook.common.text import duration
from minutebook.config.settings import Settings
from minutebook.models import Basis, Row, Sum, Timesheet
from minutebook.timeline.work import Query


@click.command()
@click.option("--client", help="Only this client. Its shares stay what they are among all.")
@click.option(
    "--basis",
    type=click.Choice(get_args(Basis)),
    help="Bill worked minutes, whole blocks, or the time near your own acts.",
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
@click.option(
    "--include-unattended", is_flag=True, help="Also bill scheduled work, and unattended scripted runs."
)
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
    from minutebook.billing import spreadsheets
    from minutebook.billing.billing import make_timesheet
    from minutebook.billing.terms import Options
    from minutebook.cli.reporting import run_report

    if as_json and form not in ("table", "json"):
        raise click.UsageError(f"Give either --json or --format {form}, not both.")

    sheet, lines = run_report(
        settings, no_sync, lambda reports: make_timesheet(reports, query, Options(**chosen))
    )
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
    lines = []
    for account in sheet.clients:
        rows = [row for row in sheet.rows if row.client == account.client]
        for row in rows:
            amounts = {row.currency or "": row.amount} if row.amount else {}
            person = row.person if several_people else ""
            lines.append(TableRow([row.client, f"{row.date:%a %Y-%m-%d}", person, *_figures(row, amounts)]))
        if len(rows) > 1 and len(sheet.clients) > 1:
            figures = _figures(account.totals, account.totals.amounts)
            lines.append(TableRow([account.client, "Subtotal", "", *figures], "cyan"))
    lines.append(TableRow(["Total", "", "", *_figures(sheet.totals, sheet.totals.amounts)], "green"))
    headings = ["Client", "Date", "Person", "Active", "Blocks", "Share", "Billed", "Amount"]
    output.print_table(headings, lines, right=range(3, 8))


def _figures(of: Row | Sum, amounts: dict[str, str]) -> list[str]:
    times = of.active_minutes, of.block_minutes, round(of.minutes, 2), of.billed_minutes
    money = " + ".join(f"{amount} {currency}".strip() for currency, amount in amounts.items())
    return [*map(duration, times), money]
