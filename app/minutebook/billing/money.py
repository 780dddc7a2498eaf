"""Amounts, each in whole units of its currency."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from minutebook.errors import InvalidInput


def tidy_currency(given: str | None) -> str | None:
    currency = (given or "").strip()
    is_a_code = len(currency) == 3 and currency.isascii()
    return currency.upper() if is_a_code else currency or None


def refuse_if_ambiguous(amount: Decimal, currency: str | None, code: str) -> None:
    """In much of the world, `1.500` is fifteen hundred."""
    if re.fullmatch(r"-?[1-9]\d{0,2}\.\d\d0", str(amount)) and decimals(currency) < 3:
        raise InvalidInput(
            f"{amount} may mean {amount * 1000:.0f} or {amount:.2f}. Write one of those.", code
        )


@lru_cache(maxsize=64)
def decimals(currency: str | None) -> int:
    """The decimals of a currency, or 2 for one that isn't known."""
    if not currency:
        return 2
    from babel.numbers import get_currency_precision  # slow to import

    return get_currency_precision(currency.strip().upper())


def price(rate: Decimal, minutes: int, currency: str | None) -> Decimal:
    """What these minutes cost at an hourly rate."""
    return rounded(Fraction(rate) * minutes / 60, currency)


def rounded(exact: Fraction, currency: str | None) -> Decimal:
    """Half up, to the currency's own unit."""
    places = decimals(currency)
    return Decimal(math.floor(exact * 10**places + Fraction(1, 2))).scaleb(-places)


def for_programs(amount: Decimal, currency: str | None) -> str:
    """An amount for JSON and CSV, with two decimals or more, also for yen."""
    return f"{amount:.{max(2, decimals(currency))}f}"


def for_people(amount: str, currency: str | None, thousands: str = ",") -> str:
    """An amount to show, with its currency's decimals. A rate keeps any finer ones that it has."""
    number = Decimal(amount)
    own = -int(number.normalize().as_tuple().exponent)
    return f"{number:{thousands}.{max(own, decimals(currency))}f}"
