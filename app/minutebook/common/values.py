"""The kinds of value that are stored and sent, with their limits."""

from decimal import Decimal
from enum import IntEnum
from typing import Annotated, TypeVar

from msgspec import Meta, ValidationError, json

from minutebook.errors import InvalidInput

T = TypeVar("T")

MAX_NAME = 256
MAX_PATH = 4096
MAX_NOTE = 1000
MAX_DAYS = 36_600
MAX_GAP = 1440
MAX_ROUNDING = 1440
# The most that an integer column holds on PostgreSQL. Ids, minutes and token counts stay within it.
MAX_INTEGER = 2**31 - 1
# The most that is sent for a big integer column, with room to add to it.
MAX_BIG_INTEGER = 2**62
UNKNOWN = "unknown"
DEFAULT_PERSON = "me"
# How a person's own token begins.
TOKEN_PREFIX = "mb_"

# PostgreSQL's text type can't hold a NUL.
_NO_NUL = r"^[^\x00]*$"
Text = Annotated[str, Meta(max_length=MAX_NAME, pattern=_NO_NUL)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME, pattern=_NO_NUL)]
NoteText = Annotated[str, Meta(max_length=MAX_NOTE, pattern=_NO_NUL)]
BudgetHours = Annotated[float, Meta(gt=0, le=1_000_000)]
PathText = Annotated[str, Meta(min_length=1, max_length=MAX_PATH, pattern=_NO_NUL)]
# The lookahead is there because Python's `$` also matches before a final newline.
ShortName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$(?!\n)")]
SOURCE_TYPE = r"^[a-z][a-z0-9_-]{0,63}$(?!\n)"
SourceType = Annotated[str, Meta(pattern=SOURCE_TYPE)]


class TitleRank(IntEnum):
    """Where a title came from. A title replaces one of the same rank or lower."""

    NONE = 0
    SUMMARY = 1
    GENERATED = 2
    NAMED_IN_AGENT = 3
    OWN = 4


def storable(text: str, limit: int = MAX_NAME) -> str:
    """Fit text from a transcript or a file name into a column."""
    without_nul = text[:limit].replace("\x00", "\ufffd")
    return without_nul.encode(errors="replace").decode()


def storable_or_none(text: str | None, limit: int = MAX_NAME) -> str | None:
    return storable(text, limit) if text else None


def is_rate(number: Decimal) -> bool:
    return number.is_finite() and 0 <= number < 10**12 and -30 <= int(number.as_tuple().exponent) <= 12


def fits_column(number: int) -> bool:
    return 0 <= number <= MAX_INTEGER


def clamped(number: int) -> int:
    """The nearest number that fits an integer column."""
    return min(max(number, 0), MAX_INTEGER)


# Of a subscription's limit. It can be overdrawn.
Percent = Annotated[float, Meta(ge=0, le=10_000)]
WindowMinutes = Annotated[int, Meta(ge=1, le=10**6)]


def within_limits(value: object, kind: type[T]) -> T:
    """A value as a route would decode it, which refuses one that is past its type's limits."""
    try:
        return json.decode(json.encode(value), type=kind)
    except (ValidationError, UnicodeError) as error:
        raise InvalidInput(str(error).replace("`$.", "`")) from None
