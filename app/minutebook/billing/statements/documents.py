"""A statement as its client gets it: days, descriptions, tickets, time and amounts, and nothing else."""

import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

from minutebook.billing import money
from minutebook.billing.calculation.lines import merged_tickets
from minutebook.billing.exports import as_csv
from minutebook.billing.records import Frozen
from minutebook.billing.statements import wording
from minutebook.common.clock import in_zone
from minutebook.common.text import plain
from minutebook.common.values import DEFAULT_PERSON
from minutebook.models import Statement


def _hours(minutes: int) -> str:
    return f"{minutes // 60}:{minutes % 60:02}"


def html(statement: Statement, frozen: Frozen) -> str:
    import jinja2  # slow to import

    words = wording.words_for(frozen.locale)
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= _filters(frozen, words)
    rows = [row for row in statement.rows if row.billed_minutes]
    people = sorted({row.person for row in rows})
    times = merged_tickets((time for line in frozen.lines for time in line.shown_tickets), statement.currency)
    tickets = sorted((time for time in times if time.billed_minutes), key=lambda time: time.ticket is None)
    return environment.get_template("statement.html").render(
        words=words,
        statement=statement,
        frozen=frozen,
        rows=rows,
        tickets=tickets if any(time.ticket for time in tickets) else [],
        people=[] if people == [DEFAULT_PERSON] else people,
        issued=in_zone(statement.closed_at, ZoneInfo(statement.timezone)).date(),
        amount=next(iter(statement.totals.amounts.values()), None),
        due=next(iter(statement.amounts_due.values()), None),
    )


def _filters(frozen: Frozen, words: dict[str, str]) -> dict[str, Callable[..., str]]:
    from babel import dates, numbers

    locale = wording.find_locale(frozen.locale)

    def in_locale(figure: str) -> str:
        """A figure with just the decimals that it has."""
        places = "0" * len(figure.partition(".")[2])
        grouping = locale.decimal_formats[None].pattern.partition(".")[0]
        return numbers.format_decimal(Decimal(figure), f"{grouping}.{places}".rstrip("."), locale)

    def in_their_words(description: str) -> str:
        """A description that is made from titles has two phrases of ours."""
        text = re.sub(r"(?:^|(?<=; ))Development(?=$|;)", words["development"], " ".join(description.split()))
        return re.sub(r"(?<=; )and (\d+) more$", lambda found: words["more"].format(count=found[1]), text)

    def extra_in_their_words(text: str) -> str:
        """The closing form offers two lines in our words."""
        if over := re.fullmatch(r"((?:\d+h )?\d+m) over the agreed (\d+(?:\.\d+)?) hours", text):
            return words["over_budget"].format(time=over[1], hours=in_locale(over[2]))
        return words["tokens"] if text == "AI usage" else plain(text)

    return {
        "hours": _hours,
        "decimal_hours": lambda minutes: in_locale(f"{minutes / 60:.2f}"),
        "plain": plain,
        "description": in_their_words,
        "extra": extra_in_their_words,
        "money": lambda amount: (
            in_locale(money.for_people(amount, frozen.terms.currency, "")) if amount else ""
        ),
        "day": lambda day: dates.format_date(day, "long", locale),
        "short_day": lambda day: dates.format_skeleton("MMMEd", datetime.combine(day, time()), locale=locale),
    }


def spreadsheet(statement: Statement) -> str:
    def figure(text: str | None) -> str | None:
        return money.for_people(text, statement.currency, thousands="") if text else None

    heading = ["statement", "date", "person", "description", "billed_minutes", "rate", "amount", "currency"]
    is_alone = {row.person for row in statement.rows} == {DEFAULT_PERSON}
    rows: list[list[object]] = [
        [
            statement.number,
            row.date,
            statement.sender if is_alone else row.person,
            row.description,
            row.billed_minutes,
            figure(row.rate),
            figure(row.amount),
            row.currency,
        ]
        for row in statement.rows
        if row.billed_minutes
    ]
    rows += [
        [statement.number, None, None, extra.text, None, None, extra.amount, statement.currency]
        for extra in statement.extras
    ]
    return as_csv(heading, rows)
