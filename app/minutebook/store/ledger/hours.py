"""An hour's minutes as 60 bits, and the table that has the ledger in that form.

Reports read that table and not the minutes. Every write to the minutes changes it in the same transaction.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec import Struct
from sqlalchemy import (
    BigInteger,
    Connection,
    Integer,
    cast,
    delete,
    except_,
    func,
    insert,
    literal_column,
    select,
)

from minutebook.store.db.sql import KEYS, add_bits, chunks
from minutebook.store.db.tables import activity, hours, search_texts, sessions
from minutebook.store.ledger.rows import SessionRow, save_search_texts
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


class Drift(Struct):
    """How many sessions' hours, which reports read, and how many search texts differ from their source."""

    hours: int = 0
    search_texts: int = 0


def find_drift(connection: Connection) -> Drift:
    return Drift(len(_with_wrong_hours(connection)), len(_with_wrong_texts(connection)))


def repair_drift(connection: Connection) -> Drift:
    """Put right what differs, and count it."""
    wrong_hours = _with_wrong_hours(connection)
    rebuild(connection, wrong_hours)
    wrong_texts = _with_wrong_texts(connection)
    save_search_texts(connection, new=[], changed=wrong_texts)
    return Drift(len(wrong_hours), len(wrong_texts))


def _with_wrong_hours(connection: Connection) -> set[int]:
    missing = connection.scalars(except_(FROM_MINUTES, select(hours)))
    surplus = connection.scalars(except_(select(hours), FROM_MINUTES))
    return {*missing, *surplus}


def _with_wrong_texts(connection: Connection) -> list[SessionRow]:
    """The sessions that have another text than they should, or none."""
    with_texts = select(search_texts.c.text, sessions).outerjoin_from(sessions, search_texts)
    found = []
    for stored, *values in connection.execute(with_texts):
        row = SessionRow(*values)
        if stored != row.text_to_search():
            found.append(row)
    return found
