"""A statement's lines besides its hours: those that the user gives, a write-down, and the agents' tokens."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from minutebook.billing import money
from minutebook.billing.calculation.bill import work_out
from minutebook.billing.checks.of_lines import setting
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Frozen, Line
from minutebook.billing.terms import Options, Terms
from minutebook.common.text import duration
from minutebook.common.values import is_rate
from minutebook.errors import InvalidInput
from minutebook.models import Extra, TokenTerms
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query


def checked(extra: Extra, terms: Terms) -> Extra:
    currency = _currency(terms)
    text = " ".join(extra.text.split())
    places = money.decimals(currency)
    amount = extra.amount
    if amount.is_finite():
        money.refuse_if_ambiguous(amount, currency, "invalid_extra")
    if not (text and amount.is_finite() and is_rate(abs(amount)) and amount == round(amount, places)):
        raise InvalidInput(
            f"An extra line has a text, and an amount of under a trillion with at most {places} decimals.",
            "invalid_extra",
        )
    return _extra(text, amount, currency)


def _currency(terms: Terms) -> str:
    if not terms.currency:
        advice = setting(terms.client, "--currency CODE")
        raise InvalidInput(f"Extra lines need a currency. Run {advice}.", "invalid_extra")
    return terms.currency


def _extra(text: str, amount: Decimal, currency: str) -> Extra:
    # Adding 0 turns -0 into 0.
    return Extra(text, Decimal(money.for_programs(amount + 0, currency)))


def month_of(day: date) -> str:
    return f"{day:%Y-%m}"


def used_of_budget(client: str, first: date, months: Query, inputs: Inputs) -> Counter[str]:
    """By month, the minutes that come before a statement's: those that are billed, and earlier open days'."""
    used = Counter[str]()
    for statement in inputs.closed:
        if statement.row.client == client:
            used.subtract(statement.frozen.written_down)
            for line in statement.frozen.lines:
                used[month_of(line.row.date)] += line.row.billed_minutes

    if first > months.period.first:
        earlier = replace(
            months, period=Period(months.period.first, first - timedelta(1), months.period.zone)
        )
        lines = work_out(inputs, earlier, Options(client, only_sums=True)).lines
        used[month_of(first)] += sum(line.row.billed_minutes for line in lines if not line.row.statement)
    return used


class Excess(NamedTuple):
    """A line's minutes that come after its month's budget was used up."""

    line: Line
    minutes: int

    @property
    def worth(self) -> Decimal:
        """Its amount less that of the rest, so that no cent is left over."""
        row = self.line.row
        kept = self.line.terms.amount(row.billed_minutes - self.minutes, row.date)
        return Decimal(row.amount or 0) - (kept or 0)


def over_the_budget(lines: list[Line], hours: float, used: Mapping[str, int]) -> dict[str, list[Excess]]:
    """By month."""
    so_far = Counter(used)
    found = defaultdict(list)
    for line in lines:
        month = month_of(line.row.date)
        so_far[month] += line.row.billed_minutes
        if (minutes := min(line.row.billed_minutes, so_far[month] - round(hours * 60))) > 0:
            found[month].append(Excess(line, minutes))
    return found


def write_down(frozen: Frozen, hours: float, by_month: Mapping[str, list[Excess]]) -> None:
    frozen.written_down = {month: sum(each.minutes for each in own) for month, own in by_month.items()}
    if worth := sum((each.worth for own in by_month.values() for each in own), Decimal()):
        text = f"{duration(sum(frozen.written_down.values()))} over the agreed {hours:g} hours"
        frozen.extras.append(_extra(text, -worth, _currency(frozen.terms)))


def pass_tokens_on(frozen: Frozen, cost_usd: Decimal, terms: TokenTerms) -> str:
    """Add their line, and say how it comes about."""
    currency = _currency(frozen.terms)
    exchange_rate = Decimal(1) if terms.exchange_rate is None and currency == "USD" else terms.exchange_rate
    if exchange_rate is None:
        raise InvalidInput(
            f"The tokens cost {cost_usd:.2f} USD. To pass them on, give the exchange rate: "
            f"how many {currency} one USD is.",
            "invalid_extra",
        )
    if not (is_rate(terms.markup) and is_rate(exchange_rate) and exchange_rate):
        raise InvalidInput(
            "A markup is 0 per cent or more, and an exchange rate is above 0.", "invalid_extra"
        )

    exact = Fraction(cost_usd) * (1 + Fraction(terms.markup) / 100) * Fraction(exchange_rate)
    if amount := money.rounded(exact, currency):
        frozen.extras.append(checked(_extra("AI usage", amount, currency), frozen.terms))
        frozen.tokens_usd = cost_usd
        return f"The tokens cost {cost_usd:.2f} USD at list prices."
    return "These days have no tokens to pass on."
