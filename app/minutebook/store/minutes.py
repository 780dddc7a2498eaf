"""The one write to the ledger, which posts and sync both go through."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, CursorResult, TextClause, bindparam, insert, select, text

from minutebook.store.sql import chunks, digest, is_sqlite
from minutebook.store.tables import Witness, contexts


class Context(NamedTuple):
    project: str
    root: str
    branch: str
    source: str
    witness: Witness
    unattended: bool = False


class Claim(NamedTuple):
    """Minutes in which a session is said to have worked. None after `stored_through` is stored yet."""

    session_key: int
    context: Context
    minutes: set[int]
    stored_through: int


_Rows = dict[int, dict[int, list[int]]]


# One parameter holds every row, as {session: {context: [minute]}}: binding rows one by one takes far
# longer than storing them, and so does fetching them.
_GIVEN = """(
    SELECT CAST(s.key AS integer) AS key, CAST(m.value AS integer) AS minute, CAST(c.key AS integer) AS place
    FROM json_each({rows}) AS s, json_each(s.value) AS c, {elements}(c.value) AS m
) AS given"""
_INTO = f"INTO session_activity (session_id, minute_bucket, context_id) SELECT * FROM {_GIVEN} WHERE true"
# OR IGNORE would hide a null too, but there are only integers here.
_INSERT = f"INSERT {{or_ignore}} {_INTO} {{or_nothing}}"
_CORRECT = f"""
    INSERT {_INTO} ON CONFLICT (session_id, minute_bucket) DO UPDATE SET context_id = excluded.context_id
    WHERE (SELECT witness FROM contexts WHERE id = session_activity.context_id)
        < (SELECT witness FROM contexts WHERE id = excluded.context_id)
"""
_FIND_STORED = f"""
    SELECT key, {{join}}(CAST(minute AS text), ' ') FROM {_GIVEN}
    WHERE (SELECT 1 FROM session_activity WHERE session_id = given.key AND minute_bucket = given.minute) = 1
    GROUP BY key
"""
# In SQLite's spelling, and in PostgreSQL's.
_WORDS = {
    "rows": (":rows", "CAST(CAST(:rows AS text) AS json)"),
    "elements": ("json_each", "json_array_elements_text"),
    "join": ("group_concat", "string_agg"),
    "or_ignore": ("OR IGNORE", ""),
    "or_nothing": ("", "ON CONFLICT DO NOTHING"),
}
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
    rows: _Rows = {}
    doubtful: _Rows = {}
    counts = [0] * len(claims)
    for index, claim in sorted(enumerate(claims), key=lambda pair: -pair[1].context.witness):
        taken = owners.setdefault(claim.session_key, {})
        free = sorted(claim.minutes.difference(taken))
        taken.update(dict.fromkeys(free, index))
        counts[index] = len(free)
        for into, some in ((rows, free), (doubtful, free[: bisect_right(free, claim.stored_through)])):
            if some:
                into.setdefault(claim.session_key, {}).setdefault(context_ids[claim.context], []).extend(some)

    stored = _run(connection, _FIND_STORED, doubtful).all() if doubtful else []
    for key, listed in stored:
        for minute in listed.split():
            counts[owners[key][int(minute)]] -= 1
    if any(counts):
        _run(connection, _INSERT, rows)
    if stored and any(context.witness > Witness.POST for context in context_ids):
        _run(connection, _CORRECT, doubtful)
    return counts


def _run(connection: Connection, template: str, rows: _Rows) -> CursorResult[int, str]:
    statement = _spelled(template, is_sqlite(connection))
    return connection.execute(statement, {"rows": msgspec.json.encode(rows).decode()})


@cache
def _spelled(template: str, on_sqlite: bool) -> TextClause:
    return text(template.format(**{name: both[not on_sqlite] for name, both in _WORDS.items()}))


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
