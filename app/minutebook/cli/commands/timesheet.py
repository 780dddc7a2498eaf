"""`minutebook timesheet`."""

from collections.abc import Iterator
from typing import Any, cast, get_args

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.commands.usage import LIST_PRICE, cost, in_dollars
from minutebook.cli.options import ChosenRange
from minutebook.cli.output import TableRow
from minutebook.common.text import duration, plain
from minutebook.common.values import MAX_ROUNDING
from minutebook.models import Account, Basis, Row, Sum, Timesheet
from minutebook.models.queries import TimesheetRange

_STEPS = {
    "worked": "recorded work",
    "ignored": "ignored by a correction",
    "unattended": "scheduled or scripted",
    "estimated": "only estimated",
    "away": "far from any prompt of yours",
    "editor": "in the editor",
    "pauses": "pauses and running tools",
    "added": "added by hand",
    "replaced": "work during the added time",
    "shared": "shared with other clients",
    "rounding": "rounding",
}


@click.command()
@click.option("--client", help="Only this client. Its shares stay what they are among all.")
@click.option(
    "--basis",
    type=options.choice(*get_args(Basis)),
    metavar="BASIS",
    help="focus, attended, active or blocks, in place of each client's own basis.",
)
@click.option(
    "--round",
    "round_to",
    type=click.IntRange(1, MAX_ROUNDING),
    metavar="N",
    help="Round each row up to N minutes.",
)
@click.option(
    "--overlap",
    type=options.choice("split", "each"),
    default="split",
    show_default=True,
    help="Share a minute among clients, or give it to each.",
)
@click.option("--include-unattended", is_flag=True, help="Also bill scheduled and scripted work.")
@click.option(
    "--include-estimated", is_flag=True, help="Also bill sessions that have only a start and an end."
)
@click.option(
    "--by", type=options.choice("day", "ticket", "person"), help="What each row is; a day by default."
)
@click.option("--explain", is_flag=True, help="Show how each row comes about.")
@click.option(
    "--format",
    "form",
    type=options.choice("table", "json", "csv", "worklog", "toggl", "kimai"),
    default="table",
    metavar="FORMAT",
    help="table, json, csv, worklog (days by ticket), toggl or kimai.",
)
@click.option("--email", help="Your address in Toggl or Kimai.")
@with_backend(syncs=True)
@options.with_range
def timesheet(
    backend: Backend,
    chosen: ChosenRange,
    form: Any,
    email: str | None,
    explain: bool,
    as_json: bool,
    **terms: Any,
) -> None:
    """Sync, then show the time and the amount to bill each client for each day."""
    form = options.output_format(form, as_json)
    asked = cast(TimesheetRange, chosen.asked | terms)
    if form not in ("table", "json"):
        file = backend.timesheet_file(form, email=email, **asked)
        click.echo(file.content, nl=False)
        output.warn(*file.notices)
        return

    sheet = backend.timesheet(**asked)
    if form == "json":
        output.print_json(sheet)
    elif not sheet.rows:
        whose = f" for {terms['client']!r}" if terms["client"] else ""
        click.echo(f"Nothing to bill{whose} from {chosen.period}.")
    elif terms["by"] == "ticket":
        _print_tickets(sheet)
    elif terms["by"] == "person":
        _print_people(sheet)
    elif explain:
        click.echo("\n".join(line for row in _by_client(sheet) for line in _explanation(row)))
    else:
        _print(sheet)
    if form == "table":
        _print_budgets(sheet)
        if sheet.has_ties:
            output.footnote(
                "A minute in which you prompted for two clients is split here. Reports give it to each."
            )
    output.warn_of(sheet.checks, sheet.notices)


def _paying_first(sheet: Timesheet) -> list[Account]:
    return sorted(sheet.clients, key=lambda account: not account.paying)


def _by_client(sheet: Timesheet) -> list[Row]:
    return [row for account in _paying_first(sheet) for row in sheet.rows if row.client == account.client]


def _print(sheet: Timesheet) -> None:
    has_people = output.names_people(row.person for row in sheet.rows)
    lines = []
    for account in _paying_first(sheet):
        lines.append(
            TableRow(
                account.client if account.is_set_up or account.paying else f"{account.client} (no client)"
            )
        )
        rows = [row for row in sheet.rows if row.client == account.client]
        for row in rows:
            closed = f"statement {row.statement}" if row.statement else ""
            whose = [f"  {row.date:%a %Y-%m-%d}", row.person if has_people else ""]
            lines.append(TableRow(*whose, *_figures(row), closed, row.description or ""))
        if len(rows) > 1 and len(sheet.clients) > 1:
            lines.append(TableRow("  Subtotal", "", *_figures(account.totals), "", "", color="cyan"))
    paying = sheet.paying_totals
    if paying and paying.billed_minutes and paying != sheet.totals:
        lines.append(TableRow("Paying clients", "", *_figures(paying), "", "", color="green"))
    lines.append(TableRow("Total", "", *_figures(sheet.totals), "", "", color="green"))
    output.print_table(["Date", "Person", "Billed", "Amount", "Closed", "Description"], lines, right={2, 3})

    if costs := [
        f"{plain(account.client)} {cost(account)}" for account in _paying_first(sheet) if account.cost_usd
    ]:
        output.footnote(f"The agents cost: {', '.join(costs)}. {LIST_PRICE}")


def _print_tickets(sheet: Timesheet) -> None:
    lines = []
    for account in _paying_first(sheet):
        for time in account.tickets:
            amount = in_currencies({account.currency or "": time.amount or ""})
            spent = in_dollars(time.cost_usd, time.cost_is_short) if time.cost_usd else ""
            lines.append(
                TableRow(
                    account.client, time.ticket or "(none)", duration(time.billed_minutes), amount, spent
                )
            )
    lines.append(TableRow("Total", "", *_figures(sheet.totals), "", color="green"))
    output.print_table(["Client", "Ticket", "Billed", "Amount", "Agent cost"], lines, right={2, 3, 4})
    if sheet.totals.billed_minutes != sheet.totals.minutes:
        output.footnote("Each day's rounding is spread over its tickets. `usage` has the time without it.")


def _print_people(sheet: Timesheet) -> None:
    lines = [
        TableRow(account.client, time.person, *_figures(time.totals))
        for account in _paying_first(sheet)
        for time in account.people
    ]
    lines.append(TableRow("Total", "", *_figures(sheet.totals), color="green"))
    output.print_table(["Client", "Person", "Billed", "Amount"], lines, right={2, 3})


def _print_budgets(sheet: Timesheet) -> None:
    for budget in filter(None, (account.budget for account in sheet.clients)):
        used = f"{duration(budget.billed_minutes)} of {budget.hours:g} hours in {budget.month}"
        percent = budget.billed_minutes * 100 // (budget.hours * 60)
        click.echo(plain(f"The budget of {budget.client}: {used}, {percent:.0f}%."))


def _figures(of: Row | Sum) -> list[str]:
    return [duration(of.billed_minutes), amounts(of)]


def amounts(of: Row | Sum) -> str:
    return in_currencies(of.amounts if isinstance(of, Sum) else {of.currency or "": of.amount or ""})


def in_currencies(by_currency: dict[str, str]) -> str:
    from minutebook.billing.money import for_people

    figures = [
        f"{for_people(amount, currency, '')} {currency}" for currency, amount in by_currency.items() if amount
    ]
    return " + ".join(map(str.strip, figures))


def time_and_amounts(of: Row | Sum) -> str:
    return ", ".join(filter(None, [duration(of.billed_minutes), amounts(of)]))


def _explanation(row: Row) -> Iterator[str]:
    who = "" if row.person == "me" else f", {row.person}"
    yield click.style(plain(f"{row.client}, {row.date:%a %Y-%m-%d}{who}: {time_and_amounts(row)}"), bold=True)
    yield f"  {plain(row.description or '')}"
    if row.explanation is None:
        return
    for step in row.explanation.steps:
        label = _STEPS[step.kind]
        if step.kind == "shared":
            others = ", ".join(
                f"{duration(shared.minutes)} with {shared.client}" for shared in row.shared_with or ()
            )
            label = f"{label} ({others})"
        sign = "-" if step.minutes < 0 else "+"
        yield f"  {sign} {duration(round(abs(step.minutes), 2)):>9}  {plain(label)}"
    yield f"  = {duration(row.billed_minutes):>9}  billed"
    for moved in row.explanation.moved_away:
        yield plain(f"    {duration(moved.minutes):>9}  was moved away, to {moved.project}")
    for session in row.explanation.sessions:
        project = f"{session.project} (moved here)" if session.moved else session.project
        text = plain(
            f"    {duration(session.minutes):>9}  {project}  {session.session_id}  {session.title or ''}"
        )
        yield click.style(text.rstrip(), dim=True)
    yield ""
