"""The requests to models, packed by session and hour. Copies are kept, and `reports/requests.py` drops them.

A row for each request, with an index to find its copies by, took a third of a first sync.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, delete, select

from minutebook.messages import RequestFigures
from minutebook.store.db.sql import find_or_add, is_among_keys, key_list, upsert
from minutebook.store.db.tables import Witness, models, request_packs
from minutebook.store.ledger.rows import SessionRow

_c = request_packs.c
_NAMES = [column.name for column in request_packs.c]
_RECENT = select(request_packs).where(is_among_keys(_c.session_id), _c.hour >= bindparam("first_hour"))

# A request's figures, as they are delivered. They were checked then.
unpack = msgspec.msgpack.Decoder(list[tuple[int, int, int, int, int, int, int]]).decode
_pack = msgspec.msgpack.encode

# A session's key, an hour, a witness and a model's id.
_Place = tuple[int, ...]


class Model(NamedTuple):
    name: str
    conditions: str


class RequestBatch(NamedTuple):
    row: SessionRow
    witness: Witness
    model: Model
    requests: Sequence[RequestFigures]


def add(connection: Connection, batches: Sequence[RequestBatch]) -> None:
    if not batches:
        return
    model_ids, _ = find_or_add(connection, models, (batch.model for batch in batches))
    packs: defaultdict[_Place, list[RequestFigures]] = defaultdict(list)
    for batch in batches:
        by_hour = defaultdict(list)
        for request in batch.requests:
            by_hour[request[1] // 60].append(request)
        for hour, own in by_hour.items():
            packs[batch.row.key, hour, int(batch.witness), model_ids[batch.model]] += own
    near = {
        "keys": key_list(batch.row.key for batch in batches),
        "first_hour": min(place[1] for place in packs),
    }
    for *place, figures in connection.execute(_RECENT, near):
        if new := packs.get(tuple(place)):
            # What is delivered again takes no more room.
            new[:] = dict.fromkeys([*unpack(figures), *new])
    _save(connection, packs.items())


def withdraw(connection: Connection, row: SessionRow, witness: Witness, keys: Collection[int]) -> None:
    """Delete those of these requests that this session has from this kind of file."""
    if withdrawn := set(keys):
        own = (_c.session_id == row.key) & (_c.witness == int(witness))
        keep_only(connection, own, lambda request: request[0] not in withdrawn)


def keep_only(
    connection: Connection, packs: ColumnElement[bool], stays: Callable[[RequestFigures], bool]
) -> None:
    taken = connection.execute(delete(request_packs).where(packs).returning(request_packs)).all()
    _save(connection, ((tuple(place), list(filter(stays, unpack(figures)))) for *place, figures in taken))


def _save(connection: Connection, packs: Iterable[tuple[_Place, list[RequestFigures]]]) -> None:
    rows: list[dict[str, Any]] = [
        dict(zip(_NAMES, (*place, _pack(requests)), strict=True)) for place, requests in packs if requests
    ]
    upsert(connection, request_packs, rows)


def model_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(models.c.name)))
