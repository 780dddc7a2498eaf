"""The one write to the ledger, which posts and sync both go through."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, text, update

from minutebook.store.sql import chunks, digest, is_sqlite
from minutebook.store.tables import Witness, activity, contexts


class Context(NamedTuple):
    project: str
    root: str
    branch: str
    source: str
    witness: Witness
    unattended: bool = False


class Claim(NamedTuple):
    """Distinct minutes in which a session is said to have worked."""

    session_key: int
    context: Context
    minutes: Collection[int]


# One parameter holds every row, as {session: {context: [minute]}}: binding rows one by one takes far
# longer than storing them. OR IGNORE would hide a null too, but there are only integers here.
_INSERT_SQLITE = text("""
    INSERT OR IGNORE INTO session_activity (session_id, minute_bucket, context_id)
    SELECT s.key, m.value, c.key
    FROM json_each(:rows) AS s, json_each(s.value) AS c, json_each(c.value) AS m
    RETURNING session_id, minute_bucket
""")
_INSERT_POSTGRESQL = text("""
    INSERT INTO session_activity (session_id, minute_bucket, context_id)
    SELECT CAST(s.key AS integer), CAST(m.value AS integer), CAST(c.key AS integer)
    FROM json_each(CAST(CAST(:rows AS text) AS json)) AS s, json_each(s.value) AS c,
         json_array_elements_text(c.value) AS m
    ON CONFLICT DO NOTHING
    RETURNING session_id, minute_bucket
""")
_CORRECT = (
    update(activity)
    .where(
        activity.c.session_id == bindparam("session"),
        activity.c.minute_bucket == bindparam("minute"),
        select(contexts.c.witness).where(contexts.c.id == activity.c.context_id).scalar_subquery()
        < bindparam("witness"),
    )
    .values(context_id=bindparam("context"))
)
_FIND_CONTEXTS = select(contexts.c.digest, contexts.c.id).where(
    contexts.c.digest.in_(bindparam("digests", expanding=True))
)


def record(connection: Connection, claims: Sequence[Claim]) -> list[int]:
    """Store the claims, and count the new minutes of each."""
    context_ids = _context_ids(connection, {claim.context for claim in claims if claim.minutes})
    if not context_ids:
        return [0] * len(claims)

    # Where claims compete, the best witness gets the minute, and among equals the first.
    owners: dict[int, dict[int, int]] = {}
    rows: dict[int, dict[int, list[int]]] = {}
    for index, claim in sorted(enumerate(claims), key=lambda pair: -pair[1].context.witness):
        taken = owners.setdefault(claim.session_key, {})
        if free := [minute for minute in claim.minutes if minute not in taken]:
            taken.update(dict.fromkeys(free, index))
            rows.setdefault(claim.session_key, {}).setdefault(context_ids[claim.context], []).extend(free)

    counts = [0] * len(claims)
    statement = _INSERT_SQLITE if is_sqlite(connection) else _INSERT_POSTGRESQL
    for key, minute in connection.execute(statement, {"rows": msgspec.json.encode(rows).decode()}).all():
        counts[owners[key].pop(minute)] += 1

    corrections = [
        {"session": key, "minute": minute, "context": context_ids[context], "witness": int(context.witness)}
        for key, already_stored in owners.items()
        for minute, index in already_stored.items()
        if (context := claims[index].context).witness > Witness.POST
    ]
    if corrections:
        connection.execute(_CORRECT, corrections)
    return counts


def _context_ids(connection: Connection, wanted: set[Context]) -> dict[Context, int]:
    by_digest = {digest(tuple(context)): context for context in sorted(wanted)}
    ids: dict[Context, int] = {}
    for digests in chunks(list(by_digest)):
        for key, found in connection.execute(_FIND_CONTEXTS, {"digests": digests}):
            ids[by_digest[key]] = found
    if new := [{"digest": key, **each._asdict()} for key, each in by_digest.items() if each not in ids]:
        for key, made in connection.execute(
            insert(contexts).returning(contexts.c.digest, contexts.c.id), new
        ):
            ids[by_digest[key]] = made
    return ids
