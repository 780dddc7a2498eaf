"""When sync and the sweep last succeeded, and why backups fail, in whichever process."""

from typing import Literal

from sqlalchemy import Connection, delete, select

from minutebook.store.db.sql import upsert
from minutebook.store.db.tables import job_runs

_c = job_runs.c


def finished(connection: Connection, job: Literal["sync", "sweep"], now: int) -> None:
    upsert(connection, job_runs, [{"job": job, "finished_at": now}])


def last_runs(connection: Connection) -> dict[str, int]:
    return {
        row.job: row.finished_at for row in connection.execute(select(job_runs).where(_c.error.is_(None)))
    }


def backup_error(connection: Connection) -> str | None:
    """Why the last backup failed, if it did."""
    error: str | None = connection.scalar(select(_c.error).where(_c.job == "backup"))
    return error


def set_backup_error(connection: Connection, error: str | None, now: int) -> None:
    connection.execute(delete(job_runs).where(_c.job == "backup"))
    if error:
        upsert(connection, job_runs, [{"job": "backup", "finished_at": now, "error": error}])
