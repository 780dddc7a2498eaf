"""`minutebook usage`."""

from decimal import ROUND_HALF_UP, Decimal
from typing import cast, get_args

import click

from minutebook.calls.reports import UsageFilter
from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.options import ChosenRange
from minutebook.cli.output import TableRow
from minutebook.common.text import duration
from minutebook.models import Account, UsageAndTime, UsageKey, UsageReport, UsageSum
from minutebook.models.queries import names_days

LIST_PRICE = "Costs are list prices in USD, which subscribers don't pay."


@click.command()
@click.option(
    "--by",
    type=options.choice(*get_args(UsageKey)),
    default="client",
    metavar="KEY",
    help=f"What each row is: {', '.join(get_args(UsageKey))}. A client by default.",
)
@click.option("--client", help="Only this client.")
@click.option("--ticket", help="Only this ticket, such as ACME-12.")
@click.option("--session", "session_id", metavar="ID", help="Only this session; of all time by default.")
@click.option("--format", "form", type=options.choice("table", "json", "csv"), default="table")
@with_backend(syncs=True)
@options.with_range
@options.answers_first
def usage(
    backend: Backend, chosen: ChosenRange, by: UsageKey, form: str, as_json: bool, **filters: str | None
) -> None:
    """Sync, then show what each client or ticket took: your time, the agents' time, and their cost."""
    form = options.output_format(form, as_json)
    if session_id := filters["session_id"]:
        filters["session_id"] = backend.full_id(session_id)
    asked = cast(UsageFilter, chosen.asked | filters)
    if form == "csv":
        file = backend.usage_file(by, **asked)
        click.echo(file.content, nl=False)
        _warn(file.notices)
        return
    report = backend.usage(by, **asked)
    when = "All time" if session_id and not names_days(chosen.asked) else str(chosen.period)
    if form == "json":
        output.print_json(report)
    elif report.rows:
        _print(report, by, backend.whose_time(chosen.asked.get("person")))
        output.footnote(f"{when}. {LIST_PRICE}")
    else:
        click.echo(f"{when}: no work.")
    _warn(report.notices)


def _warn(notices: list[str]) -> None:
    for notice in notices:
        warning, _, lines_to_paste = notice.partition("\n")
        output.warn(warning)
        if lines_to_paste:
            output.tell(lines_to_paste)


def _print(report: UsageReport, by: UsageKey, whose: str) -> None:
    """With time beside them, there is room only for the sum of the tokens."""
    has_time = report.totals.focus_minutes is not None

    def figures(of: UsageAndTime) -> list[str]:
        counts = of.input_tokens, of.cache_read_tokens, of.cache_write_tokens, of.output_tokens
        if has_time:
            return [
                duration(round(of.focus_minutes or 0)),
                duration(of.agent_minutes or 0),
                f"{sum(counts):,}",
                cost(of),
            ]
        return [*(f"{count:,}" for count in (of.requests, *counts)), cost(of)]

    rows = [
        TableRow(row.key or "(none)", *figures(row), row.client or row.title or "") for row in report.rows
    ]
    rows.append(TableRow("Total", *figures(report.totals), "", color="green"))
    # A project that has no client is a row of its own.
    key = {"client": "Client or project", "week": "Week of"}.get(by, by.capitalize())
    headings = (
        [whose, "Agents", "Tokens"]
        if has_time
        else ["Requests", "Input", "Cache read", "Cache write", "Output"]
    )
    about = "Title" if by == "session" else "For"
    output.print_table([key, *headings, "Cost", about], rows, right=range(1, len(headings) + 2))
    if round(sum(row.focus_minutes or 0 for row in report.rows) - (report.totals.focus_minutes or 0)):
        output.footnote(output.TIES)


def cost(of: UsageSum | Account) -> str:
    return in_dollars(of.cost_usd, bool(of.unpriced_requests or of.underpriced_requests))


def in_dollars(cost_usd: str | None, is_short: bool) -> str:
    """What has no price never looks free, and neither does a fraction of a cent."""
    amount = Decimal(cost_usd or 0)
    if is_short and not amount:
        return "unpriced"
    text = (
        "<$0.01" if 0 < amount < Decimal("0.005") else f"${amount.quantize(Decimal('0.01'), ROUND_HALF_UP):,}"
    )
    return f"{text}+" if is_short else text
