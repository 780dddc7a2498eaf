"""When sync and the sweep last succeeded, in whichever process."""

from typing import Literal

from sqlalchemy import Connection, select

from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import job_runs


def finished(connection: Connection, job: Literal["sync", "sweep"], now: int) -> None:
    upsert(connection, job_runs, [{"job": job, "finished_at": now}])


def last_runs(connection: Connection) -> dict[str, int]:
    return {row.job: row.finished_at for row in connection.execute(select(job_runs))}
