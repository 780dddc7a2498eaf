"""The one write to the ledger, which posts and sync both go through.

Each statement takes all its rows as one JSON parameter, `{session: {context: [minute]}}`. Binding rows one
by one takes several times as long as storing them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, CursorResult, TextClause, delete, select, text

from minutebook.common.clock import DAY, MINUTE
from minutebook.messages import Receipt, RequestFigures, Tick
from minutebook.store.db.sql import add_bits, is_sqlite
from minutebook.store.db.tables import Driver, Witness, marks
from minutebook.store.ledger import hours
from minutebook.store.ledger.contexts import Context, context_ids
from minutebook.store.ledger.hours import hour_bits, hour_minutes
from minutebook.store.ledger.purging import PurgedMinutes
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.timeline.minute_sets import MinuteSet


class AdmittedWork(Struct, kw_only=True, gc=False):
    """The minutes that one file or post gives a session in one context."""

    session: SessionRow
    context: Context
    driver: Driver
    file_key: int
    # The minutes that this context is the first to have, and all in which it has work.
    own: set[int]
    worked: set[int]
    acts: Collection[int] = ()
    running: Collection[int] = ()
    # The rest is for a transcript's visits. The first and last minute may be expired ones.
    covers: tuple[int, int] = (0, 0)
    is_repository: bool = False
    alias: str | None = None


class Admission:
    """Holds one session's work against retention, purges and the clock, and counts what it drops."""

    def __init__(self, purged: PurgedMinutes, first_kept: int, now: int, receipt: Receipt) -> None:
        self._purged = purged
        self._first_kept = first_kept
        self._latest = now + DAY
        self._receipt = receipt
        # The first minute that `ticks` has dropped as too far ahead.
        self.ahead_from: int | None = None

    def ticks(self, ticks: Iterable[Tick]) -> list[Tick]:
        """The ticks that count for the session, in order. That includes expired ones, which widen it."""
        ordered = sorted(ticks)
        # In order of time, they are: before 1970, purged, expired, kept, and too far ahead.
        ahead = bisect_left(ordered, (self._latest + 1,))
        dated = bisect_left(ordered, (0,), hi=ahead)
        unpurged = bisect_left(ordered, ((self._purged.through + 1) * MINUTE,), hi=ahead)
        admitted = [tick for tick in ordered[unpurged:ahead] if tick[0] // MINUTE not in self._purged.later]
        unexpired = bisect_left(admitted, (self._first_kept * MINUTE,))

        self._receipt.skipped_expired += _records(ordered[:dated] + admitted[:unexpired])
        self._receipt.skipped_future += _records(ordered[ahead:])
        if ordered[ahead:]:
            minute = ordered[ahead][0] // MINUTE
            self.ahead_from = min(minute, self.ahead_from or minute)
        if self._purged.through >= 0:
            self._receipt.skipped_purged += _records(ordered[dated:ahead]) - _records(admitted)
        return admitted

    def minutes(self, minutes: Iterable[int]) -> set[int]:
        """Those of these minutes that may be stored. `ticks` has counted the records behind the others."""
        first, last = self._bounds()
        return {minute for minute in minutes if first <= minute <= last} - self._purged.later

    def requests(self, requests: Iterable[RequestFigures]) -> list[RequestFigures]:
        """Those of these requests that may be stored. Their answers are counted among the ticks."""
        first, last = self._bounds()
        later = self._purged.later
        return [request for request in requests if first <= request[1] <= last and request[1] not in later]

    def _bounds(self) -> tuple[int, int]:
        return max(self._first_kept, self._purged.through + 1), self._latest // MINUTE


def _records(ticks: list[Tick]) -> int:
    return sum(tick[2] for tick in ticks)


_c = marks.c


def add_marks(
    connection: Connection, admitted: Iterable[AdmittedWork], context_ids: Mapping[Context, int]
) -> None:
    rows = []
    for work in admitted:
        worked, acts, running = hour_bits(work.worked), hour_bits(work.acts), hour_bits(work.running)
        for hour in {*worked, *acts, *running}:
            source = work.file_key, context_ids[work.context], int(work.driver)
            rows.append((work.session.key, hour, *source, worked[hour], acts[hour], running[hour]))
    add_bits(connection, marks, rows)


def forget_marks(connection: Connection, session_key: int, file_key: int, minutes: Collection[int]) -> None:
    """Take back what one file said of these minutes, and of the silences between them."""
    if not minutes:
        return
    own = (_c.session_id == session_key, _c.file_key == file_key)
    taken = hour_bits(minutes)
    silences = MinuteSet.of([(min(minutes), max(minutes) + 1)])
    kept = []
    for *key, worked, acts, running in connection.execute(delete(marks).where(*own).returning(marks)).all():
        hour = key[1]
        running = (MinuteSet(hour * 60, running) - silences).bits
        bits = worked & ~taken[hour], acts & ~taken[hour], running
        if any(bits):
            kept.append((*key, *bits))
    add_bits(connection, marks, kept)


def worked_minutes(connection: Connection, session_key: int) -> set[int]:
    """The session's minutes that some file or post vouches for."""
    rows = connection.execute(select(_c.hour, _c.worked).where(_c.session_id == session_key))
    return {minute for hour, bits in rows for minute in hour_minutes(hour, bits)}


_MinutesByContext = dict[int, list[int]]
_MinutesBySession = dict[int, _MinutesByContext]


class _Statements(NamedTuple):
    # The given minutes that are stored already, as one row of text for each session.
    find_stored: TextClause
    insert_new: TextClause
    # Give a stored minute the given context, if that one has the better witness. Returns its session.
    improve_context: TextClause


_SQLITE_GIVEN = """
    WITH given AS (
        SELECT CAST(sessions.key AS integer) AS session_id,
               minutes.value AS minute_bucket,
               CAST(contexts.key AS integer) AS context_id
        FROM json_each(:rows) AS sessions,
             json_each(sessions.value) AS contexts,
             json_each(contexts.value) AS minutes
    )
"""
_POSTGRESQL_GIVEN = """
    WITH given AS (
        SELECT CAST(sessions.key AS integer) AS session_id,
               CAST(minutes.value AS integer) AS minute_bucket,
               CAST(contexts.key AS integer) AS context_id
        FROM json_each(CAST(CAST(:rows AS text) AS json)) AS sessions,
             json_each(sessions.value) AS contexts,
             json_array_elements_text(contexts.value) AS minutes
    )
"""
# A scalar subquery makes both databases look each given minute up, and not scan the table.
_THAT_ARE_STORED = """
    FROM given
    WHERE 1 = (
        SELECT 1 FROM session_activity AS stored
        WHERE stored.session_id = given.session_id AND stored.minute_bucket = given.minute_bucket
    )
    GROUP BY session_id
"""
# Without a WHERE, SQLite would read the ON as part of a join.
_IMPROVE_CONTEXT = """
    INSERT INTO session_activity (session_id, minute_bucket, context_id) SELECT * FROM given WHERE true
    ON CONFLICT (session_id, minute_bucket) DO UPDATE SET context_id = excluded.context_id
    WHERE (SELECT witness FROM contexts WHERE id = session_activity.context_id)
        < (SELECT witness FROM contexts WHERE id = excluded.context_id)
    RETURNING session_id
"""
_SQLITE = _Statements(
    find_stored=text(
        f"{_SQLITE_GIVEN} SELECT session_id, group_concat(minute_bucket, ' ') {_THAT_ARE_STORED}"
    ),
    insert_new=text(f"""{_SQLITE_GIVEN}
        INSERT OR IGNORE INTO session_activity (session_id, minute_bucket, context_id) SELECT * FROM given
    """),
    improve_context=text(_SQLITE_GIVEN + _IMPROVE_CONTEXT),
)
_POSTGRESQL = _Statements(
    find_stored=text(f"""{_POSTGRESQL_GIVEN}
        SELECT session_id, string_agg(CAST(minute_bucket AS text), ' ') {_THAT_ARE_STORED}
    """),
    insert_new=text(f"""{_POSTGRESQL_GIVEN}
        INSERT INTO session_activity (session_id, minute_bucket, context_id) SELECT * FROM given
        ON CONFLICT DO NOTHING
    """),
    improve_context=text(_POSTGRESQL_GIVEN + _IMPROVE_CONTEXT),
)


def record(connection: Connection, rows: Rows, admitted: Sequence[AdmittedWork]) -> list[int]:
    """Store the work's minutes and marks, and count the new minutes of each item."""
    ids = context_ids(
        connection, (work.context for work in admitted if work.worked or work.acts or work.running)
    )
    won = _settle_overlaps(admitted)
    maybe_stored: _MinutesBySession = {}
    for work, minutes in zip(admitted, won, strict=True):
        _add(maybe_stored, work, ids, minutes[: bisect_right(minutes, rows.stored_through(work.session))])

    statements = _SQLITE if is_sqlite(connection) else _POSTGRESQL
    stored: dict[int, set[int]] = {}
    if maybe_stored:
        for session_key, listed in _run(connection, statements.find_stored, maybe_stored):
            stored[session_key] = set(map(int, listed.split()))

    new: _MinutesBySession = {}
    counts = []
    marked = []
    for work, minutes in zip(admitted, won, strict=True):
        old = stored.get(work.session.key)
        unstored = [minute for minute in minutes if minute not in old] if old else minutes
        _add(new, work, ids, unstored)
        marked += _as_marked(work, old) if old and work.driver == Driver.UNSAID else [work]
        counts.append(len(unstored))
        if unstored:
            work.session.undelete()

    add_marks(connection, marked, ids)
    if new:
        _run(connection, statements.insert_new, new)
        hours.add(connection, new)
    if stored and any(work.context.witness > Witness.POST for work in admitted):
        hours.rebuild(connection, set(_run(connection, statements.improve_context, maybe_stored).scalars()))
    return counts


def _as_marked(work: AdmittedWork, stored: set[int]) -> list[AdmittedWork]:
    """A post that doesn't say who worked leaves the kind of a stored minute as it is."""
    return [
        replace(work, worked=work.worked - stored),
        replace(work, worked=work.worked & stored, driver=Driver.UNKNOWN),
    ]


def _settle_overlaps(admitted: Sequence[AdmittedWork]) -> list[list[int]]:
    """Each item's own minutes, sorted. A shared one goes to the best witness, and among equals the first."""
    won: list[list[int]] = [[] for _ in admitted]
    taken: dict[int, set[int]] = {}
    for index, work in sorted(enumerate(admitted), key=lambda pair: -pair[1].context.witness):
        already = taken.setdefault(work.session.key, set())
        won[index] = sorted(work.own - already)
        already |= work.own
    return won


def _add(rows: _MinutesBySession, work: AdmittedWork, ids: Mapping[Context, int], minutes: list[int]) -> None:
    if minutes:
        rows.setdefault(work.session.key, {}).setdefault(ids[work.context], []).extend(minutes)


def _run(connection: Connection, statement: TextClause, rows: _MinutesBySession) -> CursorResult[int, str]:
    return connection.execute(statement, {"rows": msgspec.json.encode(rows).decode()})
