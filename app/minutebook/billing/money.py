"""Amounts, each in whole units of its currency."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache


@lru_cache(maxsize=64)
def decimals(currency: str | None) -> int:
    """The decimals of a currency, or 2 for one that isn't known."""
    if not currency:
        return 2
    from babel.numbers import get_currency_precision  # slow to import

    return get_currency_precision(currency.strip().upper())


def price(rate: Decimal, minutes: int, currency: str | None) -> Decimal:
    """What these minutes cost at an hourly rate, rounded half up."""
    places = decimals(currency)
    units = Fraction(rate) * minutes / 60 * 10**places
    return Decimal(math.floor(units + Fraction(1, 2))).scaleb(-places)


def for_programs(amount: Decimal, currency: str | None) -> str:
    """An amount for JSON and CSV, with two decimals or more, also for yen."""
    return f"{amount:.{max(2, decimals(currency))}f}"


def for_people(amount: str, currency: str | None, thousands: str = ",") -> str:
    """An amount to show, with its currency's decimals. A rate keeps any finer ones that it has."""
    number = Decimal(amount)
    own = -int(number.normalize().as_tuple().exponent)
    return f"{number:{thousands}.{max(own, decimals(currency))}f}"
