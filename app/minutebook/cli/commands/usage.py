"""`minutebook usage`."""

from decimal import ROUND_HALF_UP, Decimal
from typing import get_args

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.options import ChosenRange
from minutebook.cli.output import TableRow
from minutebook.models import Account, UsageKey, UsageSum
from minutebook.models.queries import names_days

LIST_PRICE = "Costs are list prices in USD, which subscribers don't pay."


@click.command()
@click.option(
    "--by",
    type=click.Choice(get_args(UsageKey), case_sensitive=False),
    default="client",
    show_default=True,
    help="What each row is.",
)
@click.option("--client", help="Only this client.")
@click.option("--session", "session_id", metavar="ID", help="Only this session; of all time by default.")
@click.option(
    "--format", "form", type=click.Choice(["table", "json", "csv"], case_sensitive=False), default="table"
)
@options.as_json
@with_backend(syncs=True)
@options.with_range
@options.answers_first
def usage(
    backend: Backend,
    chosen: ChosenRange,
    by: UsageKey,
    client: str | None,
    session_id: str | None,
    form: str,
    as_json: bool,
) -> None:
    """Sync, then show the agents' tokens, and their cost at list prices."""
    if as_json and form == "csv":
        raise click.UsageError("Give either --json or --format csv, not both.")
    if form == "csv":
        file = backend.usage_file(by, session_id=session_id, client=client, **chosen.asked)
        click.echo(file.content, nl=False)
        _warn(file.notices)
        return
    report = backend.usage(by, session_id=session_id, client=client, **chosen.asked)
    when = "All time" if session_id and not names_days(chosen.asked) else str(chosen.period)
    if as_json or form == "json":
        output.print_json(report)
    elif report.rows:
        rows = [
            TableRow([row.key or "(none)", *_figures(row), row.title or "", row.client or ""])
            for row in report.rows
        ]
        rows.append(TableRow(["Total", *_figures(report.totals), "", ""], "green"))
        headings = ["Requests", "Input", "Cache read", "Cache write", "Output", "Cost", "Unpriced"]
        # A project that has no client is a row of its own.
        key = "Client or project" if by == "client" else by.capitalize()
        output.print_table([key, *headings, "Title", "For"], rows, right=range(1, 8))
        click.secho(f"{when}. {LIST_PRICE}", dim=True)
    else:
        click.echo(f"{when}: no requests.")
    _warn(report.notices)


def _warn(notices: list[str]) -> None:
    for notice in notices:
        warning, _, lines_to_paste = notice.partition("\n")
        output.warn(warning)
        if lines_to_paste:
            output.tell(lines_to_paste)


def _figures(of: UsageSum) -> list[str]:
    counts = of.requests, of.input_tokens, of.cache_read_tokens, of.cache_write_tokens, of.output_tokens
    unpriced = f"{of.unpriced_requests:,}" if of.unpriced_requests else ""
    return [*(f"{count:,}" for count in counts), cost(of), unpriced]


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
