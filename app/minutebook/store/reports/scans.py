"""Read the hours of some time, for everyone or for some people."""

import math
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Integer, Select, Table, bindparam, func, select

from minutebook.common.values import MAX_INTEGER
from minutebook.store.db.sql import InBulk, is_among
from minutebook.store.db.tables import Driver, hours, marks, sessions
from minutebook.timeline.spans import Span

# Hours per statement, for everyone. Decoding one answer stops every thread, so that must stay short.
_STEP = 35 * 24
_LAST_HOUR = MAX_INTEGER // 60


class Scan:
    """The rows of one table, in order of time. Each begins with its hour."""

    def __init__(self, table: Table, rows: Select[Any]) -> None:
        session, hour = table.c.session_id, table.c.hour
        between = rows.where(hour >= bindparam("start"), hour < bindparam("end"))
        own = select(sessions.c.key).where(sessions.c.person == bindparam("person"))
        self._of_everyone = InBulk(between)
        # As a sum, the hour doesn't tempt PostgreSQL into reading everyone's rows by that index.
        is_in_time = (hour + 0).between(bindparam("start"), bindparam("end", type_=Integer) - 1)
        self._of_person = InBulk(rows.where(is_among(session, own), is_in_time))
        self._of_session = InBulk(rows.where(session == bindparam("session")))
        self._next_hour = select(func.min(hour)).where(hour >= bindparam("start"))

    def between(
        self, connection: Connection, span: Span, people: Collection[str] | None
    ) -> Iterator[Sequence[Sequence[int]]]:
        """The rows of a span, in batches. With `people`, the order of time begins anew for each."""
        start, end = whole_hours(span)
        if people is not None:
            for person in people:
                yield _in_order(self._of_person.rows(connection, start=start, end=end, person=person))
            return
        while start < end:
            step_end = min(start + _STEP, end)
            rows = self._of_everyone.rows(connection, start=start, end=step_end)
            yield _in_order(rows)
            start = step_end
            if not rows and start < end:
                start = connection.scalar(self._next_hour, {"start": start}) or end

    def of_session(self, connection: Connection, session_key: int) -> Sequence[Sequence[int]]:
        return _in_order(self._of_session.rows(connection, session=session_key))


def _in_order(rows: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
    return sorted(rows, key=itemgetter(0))


def whole_hours(span: Span) -> tuple[int, int]:
    """The first hour that these minutes touch, and the one after the last."""
    start, end = span[0] // 60, math.ceil(span[1] / 60)
    return min(max(start, 0), _LAST_HOUR), min(max(end, 0), _LAST_HOUR)


_MARKS = select(*marks.c["hour", "session_id", "context_id", "driver", "worked", "acts", "running"])

HOURS = Scan(hours, select(*hours.c["hour", "session_id", "context_id", "minutes"]))
MARKS = Scan(marks, _MARKS.where(marks.c.driver != int(Driver.UNKNOWN)))
