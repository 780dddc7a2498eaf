"""How far each person's files on each machine have been read."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, case, delete, func, select, update

from minutebook.common.values import MAX_INTEGER, clamped
from minutebook.messages import Checkpoint, Delivery, path_digest, purged_path
from minutebook.store.db.sql import KEYS, chunks, upsert
from minutebook.store.db.tables import checkpoints
from minutebook.timeline.minute_sets import Span

_c = checkpoints.c
_RAISE_EXPIRY = (
    update(checkpoints)
    .where(_c.first_minute < bindparam("cutoff"), _c.expired_before < bindparam("cutoff"))
    .values(expired_before=bindparam("cutoff"))
)


def load(connection: Connection, machine: str, person: str, kept: Span) -> list[Checkpoint]:
    """How far a person's files on a machine have been read."""
    # A file that has lost minutes which would now be kept must be read again.
    start, end = map(clamped, kept)
    version = case(((_c.expired_before > start) | (_c.ahead_from < end), 0), else_=_c.reader_version)
    columns = (
        _c.path,
        _c.size,
        _c.mtime_ns,
        _c.offset,
        _c.fingerprint,
        _c.state,
        version,
        _c.session_id,
        _c.first_minute,
    )
    own = select(*columns).where(_c.machine == machine, _c.person == person)
    return [Checkpoint(*row) for row in connection.execute(own)]


def save(
    connection: Connection,
    delivery: Delivery,
    first_kept: int,
    ahead: Mapping[str | None, int],
    is_purged: Callable[[str], bool],
) -> None:
    """`ahead` has the first minute that was too far ahead of each session, and under None, of editor time."""
    from_start = []
    resumed = []
    latest = {path_digest(checkpoint.path): checkpoint for checkpoint in delivery.checkpoints}
    for key, checkpoint in latest.items():
        row = asdict(checkpoint) | {
            "machine": delivery.machine,
            "person": delivery.person,
            "digest": key,
        }
        is_from_start = row.pop("is_from_start")
        if row["session_id"] and is_purged(row["session_id"]):
            from_start.append(row | _blank(key))
        elif is_from_start:
            from_start.append(row | {"expired_before": 0, "ahead_from": None})
        else:
            resumed.append(row)
    upsert(connection, checkpoints, from_start)
    upsert(connection, checkpoints, resumed)

    own = (_c.machine == delivery.machine) & (_c.person == delivery.person) & _c.digest.in_(KEYS)
    expired = [
        key
        for key, checkpoint in latest.items()
        if checkpoint.first_minute is not None and checkpoint.first_minute < first_kept
    ]
    for keys in chunks(expired):
        connection.execute(_RAISE_EXPIRY.where(own), {"cutoff": first_kept, "keys": keys})
    for key, checkpoint in latest.items() if ahead else ():
        # A file without a session has several, or editor time.
        minute = ahead.get(checkpoint.session_id) if checkpoint.session_id else min(ahead.values())
        if minute is not None:
            is_earlier = func.coalesce(_c.ahead_from, MAX_INTEGER) > clamped(minute)
            note = update(checkpoints).where(own, is_earlier).values(ahead_from=clamped(minute))
            connection.execute(note, {"keys": [key]})
    for keys in chunks([path_digest(path) for path in delivery.gone]):
        connection.execute(delete(checkpoints).where(own), {"keys": keys})


def mark_swept(connection: Connection, person: str, cutoff: int) -> None:
    connection.execute(_RAISE_EXPIRY.where(_c.person == person), {"cutoff": cutoff})


def blank(connection: Connection, session_ids: Collection[str]) -> None:
    """Keep only enough of these sessions' checkpoints to tell that their files haven't changed."""
    own = _c.session_id.in_(session_ids)
    for key in connection.scalars(select(_c.digest).where(own)).all():
        connection.execute(update(checkpoints).where(own, _c.digest == key).values(_blank(key)))


def _blank(key: str) -> dict[str, Any]:
    return {
        "path": purged_path(key),
        "state": "{}",
        "offset": 0,
        "fingerprint": "",
        "first_minute": None,
        "expired_before": 0,
        "ahead_from": None,
    }
