"""CSV that a spreadsheet shows as it is, and a timesheet in our own columns."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from minutebook.common.text import plain
from minutebook.models import Account, Row, UsageKey, UsageRow, UsageSum

OWN_COLUMNS = [name for name in Row.__struct_fields__ if name not in ("explanation", "tickets")]
# A spreadsheet would run text that starts like a formula, also after spaces. One that splits on semicolons
# starts a cell after each of those, and may take a quote off it.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])')


def as_csv(heading: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(heading)
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def own_columns(rows: Iterable[Row]) -> str:
    return as_csv(OWN_COLUMNS, ([_cell(row, name) for name in OWN_COLUMNS] for row in rows))


def by_ticket(accounts: Iterable[Account]) -> str:
    heading = [
        "client",
        "ticket",
        "minutes",
        "billed_minutes",
        "amount",
        "currency",
        "cost_usd",
        "cost_is_short",
    ]
    rows = (
        [
            account.client,
            time.ticket,
            time.minutes,
            time.billed_minutes,
            time.amount,
            time.amount and account.currency,
            time.cost_usd,
            time.cost_is_short or None,
        ]
        for account in accounts
        for time in account.tickets
    )
    return as_csv(heading, rows)


def by_person(accounts: Iterable[Account]) -> str:
    """A person whose rows have several currencies has a line for each, and their time in the first."""
    rows = []
    for account in accounts:
        for time in account.people:
            minutes = time.totals.minutes, time.totals.billed_minutes
            for currency, amount in time.totals.amounts.items() or [("", "")]:
                rows.append([account.client, time.person, *minutes, amount, currency])
                minutes = 0, 0
    return as_csv(["client", "person", "minutes", "billed_minutes", "amount", "currency"], rows)


def usage_columns(rows: Iterable[UsageRow], by: UsageKey) -> str:
    details = {"ticket": ["client"], "session": ["title", "agent", "project", "date", "person"]}
    names = [*details.get(by, []), *UsageSum.__struct_fields__]
    return as_csv([by, *names], ([row.key, *(getattr(row, name) for name in names)] for row in rows))


def _cell(row: Row, name: str) -> object:
    if name == "projects":
        return ", ".join(row.projects or ())
    if name == "shared_with":
        return ", ".join(f"{shared.client}: {shared.minutes}" for shared in row.shared_with or ())
    return getattr(row, name)


def _inert(cell: object) -> object:
    return plain(_BEFORE_FORMULA.sub("'", cell)) if isinstance(cell, str) else cell
