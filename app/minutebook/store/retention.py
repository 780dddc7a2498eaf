"""The minutes that are past retention. A `cutoff` is the first minute that is kept."""

from sqlalchemy import Connection, bindparam, delete, func, select, tuple_

from minutebook.common.clock import DAY, MINUTE
from minutebook.store.tables import activity

_KEY = (activity.c.session_id, activity.c.minute_bucket)
_EXPIRED = activity.c.minute_bucket < bindparam("cutoff")
_DELETE_SOME = delete(activity).where(
    tuple_(*_KEY).in_(select(*_KEY).where(_EXPIRED).limit(bindparam("most")))
)
_COUNT = select(func.count()).select_from(activity)


def first_kept_minute(retention_days: int, now: int) -> int:
    return max(0, (now - retention_days * DAY) // MINUTE) if retention_days else 0


def count_expired(connection: Connection, cutoff: int) -> int:
    return connection.scalar(_COUNT.where(_EXPIRED), {"cutoff": cutoff}) or 0


def count_all(connection: Connection) -> int:
    return connection.scalar(_COUNT) or 0


def delete_some(connection: Connection, cutoff: int, most: int) -> int:
    return connection.execute(_DELETE_SOME, {"cutoff": cutoff, "most": most}).rowcount
