"""How far each person's files on each machine have been read."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, case, delete, select, update

from minutebook.common.ids import is_session_id
from minutebook.messages.delivery import Checkpoint, Delivery, path_digest, purged_path
from minutebook.store.db.sql import KEYS, chunks, is_of, upsert
from minutebook.store.db.tables import checkpoints

_c = checkpoints.c
_RAISE_EXPIRY = (
    update(checkpoints)
    .where(_c.first_minute < bindparam("cutoff"), _c.expired_before < bindparam("cutoff"))
    .values(expired_before=bindparam("cutoff"))
)


class _ReaderState(Struct):
    session_id: str | None = None


def load(connection: Connection, machine: str, person: str | None, first_kept: int) -> list[Checkpoint]:
    """A login's checkpoints. Collectors of the first release name no person, and get their machine's."""
    # A file that has lost minutes which retention would now keep must be read again.
    version = case((_c.expired_before > first_kept, 0), else_=_c.reader_version)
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
    own = select(*columns).where(_c.machine == machine, is_of(_c.person, person))
    return [Checkpoint(*row) for row in connection.execute(own)]


def session_of(checkpoint: Checkpoint) -> str | None:
    if checkpoint.session_id or checkpoint.reader_version:
        return checkpoint.session_id
    # Collectors of the first release have it only in the reader's state.
    with suppress(msgspec.DecodeError, RecursionError):
        named = msgspec.json.decode(checkpoint.state, type=_ReaderState).session_id
        return named if named and is_session_id(named) else None
    return None


def save(
    connection: Connection, delivery: Delivery, first_kept: int, is_purged: Callable[[str], bool]
) -> None:
    from_start = []
    resumed = []
    latest = {path_digest(checkpoint.path): checkpoint for checkpoint in delivery.checkpoints}
    for key, checkpoint in latest.items():
        row = asdict(checkpoint) | {
            "machine": delivery.machine,
            "person": delivery.person,
            "digest": key,
            "session_id": session_of(checkpoint),
        }
        is_from_start = row.pop("is_from_start")
        if row["session_id"] and is_purged(row["session_id"]):
            from_start.append(row | _blank(key))
        elif is_from_start:
            from_start.append(row | {"expired_before": 0})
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
    for keys in chunks([path_digest(path) for path in delivery.gone]):
        connection.execute(delete(checkpoints).where(own), {"keys": keys})


def mark_swept(connection: Connection, cutoff: int) -> None:
    connection.execute(_RAISE_EXPIRY, {"cutoff": cutoff})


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
    }
