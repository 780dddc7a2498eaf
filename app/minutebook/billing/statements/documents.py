"""A statement as its client gets it: days, descriptions, billed time, rates and amounts, and nothing else."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from minutebook.billing import money
from minutebook.billing.exports.spreadsheets import as_csv
from minutebook.common.text import plain
from minutebook.models import Statement


def _hours(minutes: int) -> str:
    return f"{minutes // 60}:{minutes % 60:02}"


def html(statement: Statement) -> str:
    import jinja2  # slow to import

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "hours": _hours,
        "plain": plain,
        "money": lambda amount: money.for_people(amount, statement.currency) if amount else "",
        "day": lambda day: f"{day.day} {day:%B %Y}",
    }
    rows = [row for row in statement.rows if row.billed_minutes]
    people = sorted({row.person for row in rows})
    return environment.get_template("statement.html").render(
        statement=statement,
        rows=rows,
        people=[] if people == ["me"] else people,
        issued=datetime.fromisoformat(statement.closed_at).astimezone(ZoneInfo(statement.timezone)).date(),
        amount=next(iter(statement.totals.amounts.values()), None),
    )


def spreadsheet(statement: Statement) -> str:
    def figure(text: str | None) -> str | None:
        return money.for_people(text, statement.currency, thousands="") if text else None

    heading = ["statement", "date", "person", "description", "billed_minutes", "rate", "amount", "currency"]
    rows = [
        [
            statement.number,
            row.date,
            row.person,
            row.description,
            row.billed_minutes,
            figure(row.rate),
            figure(row.amount),
            row.currency,
        ]
        for row in statement.rows
        if row.billed_minutes
    ]
    return as_csv(heading, rows)
