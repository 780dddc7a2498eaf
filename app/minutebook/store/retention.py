"""The minutes that are past retention. A `cutoff` is the first minute that is kept."""

from sqlalchemy import BigInteger, Connection, bindparam, delete, func, literal, select, tuple_, update

from minutebook.common.clock import DAY, MINUTE
from minutebook.store import checkpoints, jobs
from minutebook.store.sql import upsert
from minutebook.store.tables import activity, job_runs, marks, requests, sessions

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


def delete_some_marks(connection: Connection, cutoff: int, most: int) -> int:
    """Whole hours. `finish_sweep` takes the rest."""
    key = tuple_(*marks.primary_key)
    expired = select(*marks.primary_key).where(marks.c.hour < cutoff // 60).limit(most)
    return connection.execute(delete(marks).where(key.in_(expired))).rowcount


def delete_some_requests(connection: Connection, cutoff: int, most: int) -> int:
    # Naming the sessions lets the primary key find them.
    expired = select(requests.c.key).where(
        requests.c.session_id.in_(select(sessions.c.key)), requests.c.minute < cutoff
    )
    return connection.execute(delete(requests).where(requests.c.key.in_(expired.limit(most)))).rowcount


def begin_sweep(connection: Connection, cutoff: int, now: int) -> None:
    """Note what is about to go, first, so that a longer retention brings it back even after a crash."""
    checkpoints.note_sweep(connection, cutoff)
    if cutoff > deleted_before(connection):
        last_run = jobs.last_runs(connection).get("sweep", now)
        upsert(connection, job_runs, [{"job": "sweep", "finished_at": last_run, "deleted_before": cutoff}])


def finish_sweep(connection: Connection, cutoff: int, now: int) -> None:
    kept_bits = literal(-1 << cutoff % 60, BigInteger)
    masked = {name: marks.c[name].bitwise_and(kept_bits) for name in ("worked", "acts", "running")}
    connection.execute(update(marks).where(marks.c.hour == cutoff // 60).values(masked))
    jobs.finished(connection, "sweep", now)


def deleted_before(connection: Connection) -> int:
    return connection.scalar(select(func.max(job_runs.c.deleted_before))) or 0
