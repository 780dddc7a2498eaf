"""An hour's minutes as 60 bits, and the table that has the ledger in that form.

Reports read that table and not the minutes. Every write to the minutes changes it in the same transaction.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from sqlalchemy import (
    BigInteger,
    Connection,
    Integer,
    cast,
    delete,
    func,
    insert,
    literal_column,
    select,
)

from minutebook.store.db.sql import KEYS, add_bits, chunks
from minutebook.store.db.tables import activity, hours
from minutebook.timeline.minute_sets import MinuteSet

_SIXTY = literal_column("60", Integer)
_HOUR = activity.c.minute_bucket // _SIXTY
_BIT = cast(literal_column("1"), BigInteger).bitwise_lshift(activity.c.minute_bucket % _SIXTY)
# What the table must hold.
FROM_MINUTES = select(
    activity.c.session_id, _HOUR, activity.c.context_id, cast(func.sum(_BIT), BigInteger)
).group_by(activity.c.session_id, _HOUR, activity.c.context_id)


def hour_bits(minutes: Iterable[int]) -> defaultdict[int, int]:
    """Minutes as bits, by hour. The lowest bit is the hour's first minute."""
    bits: defaultdict[int, int] = defaultdict(int)
    for minute in minutes:
        bits[minute // 60] |= 1 << minute % 60
    return bits


def hour_minutes(hour: int, bits: int) -> Iterator[int]:
    for span in MinuteSet(hour * 60, bits).spans():
        yield from range(*span)


def add(connection: Connection, new: Mapping[int, Mapping[int, Iterable[int]]]) -> None:
    """Add minutes that have just been stored. `new` has them by session and context."""
    rows = [
        (session_key, hour, context_id, bits)
        for session_key, by_context in new.items()
        for context_id, minutes in by_context.items()
        for hour, bits in hour_bits(minutes).items()
    ]
    add_bits(connection, hours, rows)


def rebuild(connection: Connection, session_keys: Collection[int]) -> None:
    """Make the hours afresh for sessions whose stored minutes were changed or removed."""
    own = FROM_MINUTES.where(activity.c.session_id.in_(KEYS))
    for keys in chunks(list(session_keys)):
        connection.execute(delete(hours).where(hours.c.session_id.in_(keys)))
        connection.execute(insert(hours).from_select(list(hours.c), own.params(keys=keys)))
