"""The minutes that are past retention. A `cutoff` is the first minute that is kept."""

from collections import defaultdict

from sqlalchemy import BigInteger, Connection, bindparam, delete, func, literal, select, tuple_, update

from minutebook.common.clock import DAY, MINUTE
from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import activity, hours, job_runs, marks
from minutebook.store.ledger import checkpoints, editor_time, jobs, requests
from minutebook.store.ledger.hours import add as add_hours, hour_minutes

_COUNT = select(func.count()).select_from(activity)
_DELETED_BEFORE = select(func.max(job_runs.c.deleted_before))
_DELETE_MINUTES = delete(activity).where(
    activity.c.session_id == bindparam("session"),
    activity.c.minute_bucket.between(bindparam("first"), bindparam("last")),
    activity.c.context_id == bindparam("context"),
)
_DELETE_HOUR = delete(hours).where(
    hours.c.session_id == bindparam("session"),
    hours.c.hour == bindparam("that_hour"),
    hours.c.context_id == bindparam("context"),
)


def first_kept_minute(retention_days: int, now: int) -> int:
    return max(0, (now - retention_days * DAY) // MINUTE) if retention_days else 0


def count_expired(connection: Connection, cutoff: int) -> int:
    old_sessions = select(hours.c.session_id).where(hours.c.hour <= cutoff // 60)
    statement = _COUNT.where(activity.c.session_id.in_(old_sessions), activity.c.minute_bucket < cutoff)
    return (connection.scalar(statement) or 0) + editor_time.count(connection, cutoff)


def count_all(connection: Connection) -> int:
    return (connection.scalar(_COUNT) or 0) + editor_time.count(connection)


def delete_some(connection: Connection, cutoff: int, most: int) -> int:
    """Delete about `most` minutes, an hour of a session at a time, and count them."""
    last_hour = cutoff // 60
    is_cut = (hours.c.hour == last_hour) & (
        hours.c.minutes.bitwise_and(literal(2 ** (cutoff % 60) - 1, BigInteger)) != 0
    )
    expired = select(hours).where(hours.c.hour <= last_hour, (hours.c.hour < last_hour) | is_cut)
    deleted = 0
    ranges = []
    kept: defaultdict[int, dict[int, list[int]]] = defaultdict(dict)
    for session, hour, context, bits in connection.execute(expired.limit(max(most // 10, 1))).all():
        first, last = hour * 60, min(hour * 60 + 59, cutoff - 1)
        ranges.append(
            {"session": session, "context": context, "that_hour": hour, "first": first, "last": last}
        )
        later = (
            [minute for minute in hour_minutes(hour, bits) if minute >= cutoff] if hour == last_hour else []
        )
        if later:
            kept[session][context] = later
        deleted += bits.bit_count() - len(later)
        if deleted >= most:
            break
    if ranges:
        connection.execute(_DELETE_MINUTES, ranges)
        connection.execute(_DELETE_HOUR, ranges)
    if kept:
        add_hours(connection, kept)
    return deleted or editor_time.delete_some(connection, cutoff, most)


def delete_some_marks(connection: Connection, cutoff: int, most: int) -> int:
    """Delete up to `most` rows of marks, in whole hours. `finish_sweep` takes the rest."""
    key = tuple_(*marks.primary_key)
    expired = select(*marks.primary_key).where(marks.c.hour < cutoff // 60).limit(most)
    return connection.execute(delete(marks).where(key.in_(expired))).rowcount


def begin_sweep(connection: Connection, cutoff: int, now: int) -> None:
    """Record what is about to go, so that a longer retention brings it back even after a crash."""
    checkpoints.mark_swept(connection, cutoff)
    if cutoff > deleted_before(connection):
        last_run = jobs.last_runs(connection).get("sweep", now)
        upsert(connection, job_runs, [{"job": "sweep", "finished_at": last_run, "deleted_before": cutoff}])


def finish_sweep(connection: Connection, cutoff: int, now: int) -> None:
    kept_bits = literal(-1 << cutoff % 60, BigInteger)
    masked = {name: marks.c[name].bitwise_and(kept_bits) for name in ("worked", "acts", "running")}
    connection.execute(update(marks).where(marks.c.hour == cutoff // 60).values(masked))
    requests.delete_rest(connection, cutoff)
    jobs.finished(connection, "sweep", now)


def deleted_before(connection: Connection) -> int:
    return connection.scalar(_DELETED_BEFORE) or 0
