"""`minutebook statement`."""

import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

import click
from msgspec.structs import asdict, replace

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.commands.timesheet import amounts, in_currencies, time_and_amounts
from minutebook.cli.options import with_days
from minutebook.cli.output import TableRow
from minutebook.common.text import counted, duration, plain
from minutebook.models import Closing, NewStatement, Statement, StatementSummary

_ID = click.argument("statement_id", metavar="ID", type=int)


@click.group()
def statement() -> None:
    """Close a client's days, so that their bill never changes, and get the copy to send."""


_with_closing_flags = options.stacked(
    click.option(
        "--extra",
        "extras",
        type=(str, options.amount),
        multiple=True,
        metavar="TEXT AMOUNT",
        help="A line besides the hours, such as a fee or a negative discount.",
    ),
    click.option("--write-down", is_flag=True, help="Take off the hours that are over the budget."),
    click.option("--pass-tokens", is_flag=True, help="Add a line for the agents' tokens, at list prices."),
    click.option("--markup", type=options.amount, metavar="PERCENT", help="On the tokens."),
    click.option(
        "--exchange-rate", type=options.amount, metavar="AMOUNT", help="Of one USD, for the tokens."
    ),
    click.option("--dry-run", is_flag=True, help="Only show what it would be."),
    click.option("--version", metavar="VERSION", help="Refuse unless it is still what that dry run showed."),
    click.option("--accept", multiple=True, metavar="CODE", help="Close in spite of this check."),
    click.option(
        "--strict/--no-strict",
        default=None,
        help="A check that isn't accepted refuses a closing. --no-strict lets every check through, "
        "and --strict fails a dry run too.",
    ),
    click.option("--yes", is_flag=True, help="Don't ask at a terminal. This accepts no check."),
)


@statement.command()
@click.option("--client", required=True)
@options.time_zone
@click.option(
    "--sender", metavar="TEXT", help="Whom it is from. The default is that of the latest statement."
)
@click.option("--sender-address", metavar="TEXT", help="Likewise. It may have several lines.")
@_with_closing_flags
@with_backend(syncs=True)
@with_days(keeps_days=False)
def close(
    backend: Backend,
    client: str,
    first: date | None,
    last: date | None,
    tz: str | None,
    sender: str | None,
    sender_address: str | None,
    **flags: Any,
) -> None:
    """Sync, then freeze a client's days as a statement."""
    if not (first and last):
        raise click.UsageError("Give either --month, or --from and --to.")
    given: dict[str, Any] = {"tz": tz, "sender": sender, "sender_address": sender_address}
    options.checked({"client": client, "from": first, "to": last, **given}, NewStatement)
    _review_and_close(
        partial(backend.preview_statement, client, first, last, **given),
        partial(backend.close_statement, client, first, last, **given),
        **flags,
    )


def _review_and_close(
    preview: Callable[..., Statement],
    close: Callable[..., Statement],
    *,
    dry_run: bool,
    strict: bool | None,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    closing = _closing_from(strict=strict is not False, **flags)
    if not dry_run and (yes or not output.is_at_a_terminal()):
        _show(close(**asdict(closing)), as_json, closing.accept)
        return

    shown = preview(**asdict(closing))
    codes = [check.code for check in shown.checks if check.code not in closing.accept]
    if dry_run or not as_json:
        _show(shown, as_json)
    else:
        with redirect_stdout(sys.stderr):
            _show(shown, as_json=False)
    if strict and codes:
        raise click.ClickException("With --strict, these checks refuse the closing.")
    if dry_run:
        return

    question = "This bill may be wrong. Close it anyway?" if codes else "Close it?"
    click.confirm(question, default=not codes, abort=True, err=True)
    closing = replace(closing, accept=[*closing.accept, *codes], version=closing.version or shown.version)
    closed = close(**asdict(closing))
    if as_json:
        output.print_json(closed)
    else:
        click.echo(f"Closed statement {closed.id}.")
        _tell_of_the_copy(closed)


def _closing_from(
    extras: tuple[tuple[str, Decimal], ...],
    pass_tokens: bool,
    markup: Decimal | None,
    exchange_rate: Decimal | None,
    **fields: Any,
) -> Closing:
    if not pass_tokens and (markup, exchange_rate) != (None, None):
        raise click.UsageError("--markup and --exchange-rate need --pass-tokens.")
    fields["extras"] = [{"text": text, "amount": amount} for text, amount in extras]
    fields["tokens"] = {"markup": markup or 0, "exchange_rate": exchange_rate} if pass_tokens else None
    return options.checked(fields, Closing)


@statement.command("list")
@with_backend()
def list_statements(backend: Backend, as_json: bool) -> None:
    """Show every statement, newest first."""
    found = backend.statements(review=True)
    if as_json:
        output.print_json({"statements": found})
    elif found:
        lines = [
            TableRow(
                str(summary.id),
                summary.client,
                f"{summary.first} to {summary.last}",
                time_and_amounts(
                    replace(summary.totals, amounts=summary.amounts_due or summary.totals.amounts)
                ),
                _state(summary),
                _since_closing(summary),
            )
            for summary in found
        ]
        output.print_table(
            ["Number", "Client", "Period", "Billed", "State", "Since closing"], lines, right={0, 3}
        )
    else:
        click.echo("There is no statement yet.")


@statement.command()
@_ID
@click.option(
    "--format",
    "form",
    type=options.choice("table", "json", "html", "csv"),
    default="table",
    help="html and csv are the copy for the client.",
)
@with_backend()
def show(backend: Backend, statement_id: int, form: Any, as_json: bool) -> None:
    """Show a statement, and what would now come out differently."""
    form = options.output_format(form, as_json)
    if form in ("table", "json"):
        _show(backend.statement(statement_id), as_json=form == "json")
    else:
        click.echo(backend.statement_file(statement_id, form), nl=False)


@statement.command()
@_ID
@_with_closing_flags
@with_backend(syncs=True)
def supplement(backend: Backend, statement_id: int, **flags: Any) -> None:
    """Sync, then bill the time that came late for a statement, on its terms."""
    _review_and_close(
        partial(backend.preview_supplement, statement_id),
        partial(backend.supplement_statement, statement_id),
        **flags,
    )


@statement.command()
@_ID
@click.option("--yes", is_flag=True, help="Don't ask first, even if time behind it has expired.")
@with_backend()
def void(backend: Backend, statement_id: int, yes: bool, as_json: bool) -> None:
    """Void a statement and its supplements, which opens its days again."""
    if not yes and (warnings := backend.statement(statement_id).notices):
        click.confirm(f"{' '.join(warnings)} Void it?", abort=True, err=True)
    voided = backend.void_statement(statement_id)
    output.show(as_json, voided, f"Statement {voided.id} is void.")
    output.warn(*voided.notices)


def _state(found: StatementSummary) -> str:
    return f"{found.status}, a supplement to {found.supplements}" if found.supplements else found.status


def _since_closing(found: StatementSummary) -> str:
    changed = f"{counted(found.changed_days, 'day')} would differ" if found.changed_days else ""
    late = f"{duration(round(found.late_minutes, 2))} late" if found.late_minutes else ""
    return ", ".join(filter(None, [changed, late]))


def _show(found: Statement, as_json: bool, accepted: Collection[str] = ()) -> None:
    if as_json:
        output.print_json(found)
    else:
        _print(found)
    output.warn_of([check for check in found.checks if check.code not in accepted], found.notices)


def _print(found: Statement) -> None:
    name = f"Statement {found.id}" if found.id else "A statement"
    click.secho(
        plain(f"{name} for {found.client}, {found.first} to {found.last} ({_state(found)})"), bold=True
    )
    if found.sender:
        click.echo(plain(f"From {found.sender}"))
    several_people = len({row.person for row in found.rows} | {change.person for change in found.changes}) > 1

    def whose(day: date, person: str) -> list[str]:
        return [f"{day:%a %Y-%m-%d}", person if several_people else ""]

    lines = [
        TableRow(
            *whose(row.date, row.person), duration(row.billed_minutes), amounts(row), row.description or ""
        )
        for row in found.rows
        if row.billed_minutes
    ]
    for time in found.people:
        figures = [duration(time.totals.billed_minutes), amounts(time.totals)]
        lines.append(TableRow("Subtotal", time.person, *figures, "", color="cyan"))
    lines.append(
        TableRow("Total", "", duration(found.totals.billed_minutes), amounts(found.totals), "", color="green")
    )
    for extra in found.extras:
        lines.append(
            TableRow("Extra", "", "", in_currencies({found.currency or "": str(extra.amount)}), extra.text)
        )
    if found.extras:
        lines.append(TableRow("Due", "", "", in_currencies(found.amounts_due), "", color="green"))
    output.print_table(["Date", "Person", "Billed", "Amount", "Description"], lines, right={2, 3})
    if found.changes:
        click.echo("\nThese days would now come out differently:")
        lines = []
        for change in found.changes:
            late = duration(round(change.late_minutes, 2)) if change.late_minutes else ""
            figures = [time_and_amounts(change.before), time_and_amounts(change.after), late]
            lines.append(
                TableRow(
                    *whose(change.date, change.person),
                    *figures,
                    "; ".join(change.reasons),
                    change.description or "",
                )
            )
        output.print_table(
            ["Date", "Person", "Billed", "Now", "Late", "Why", "New note"], lines, right={2, 3, 4}
        )
    if any(change.late_minutes for change in found.changes):
        output.tell(f"`minutebook statement supplement {found.id}` bills the late time.")
    elif found.status == "closed":
        _tell_of_the_copy(found)


def _tell_of_the_copy(found: Statement) -> None:
    output.tell(
        f"`minutebook statement show {found.id} --format html > statement.html` writes the client's copy."
    )
