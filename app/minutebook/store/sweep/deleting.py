"""Delete a person's old minutes. That is one transaction with their totals, so no day is ever half swept."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    and_,
    delete,
    func,
    literal,
    select,
    union,
    update,
)

from minutebook.common.ids import digest
from minutebook.common.values import MAX_INTEGER
from minutebook.store.billing import clients, statements
from minutebook.store.db.sql import is_among
from minutebook.store.db.tables import (
    activity,
    corrections,
    editor_minutes,
    editor_places,
    hours,
    marks,
    request_packs,
    sessions,
)
from minutebook.store.ledger import checkpoints, requests
from minutebook.store.reports.requests import keys_from
from minutebook.store.sweep import purging, retention, totals
from minutebook.store.sweep.retention import SweptTime
from minutebook.store.sweep.totals import Counts, places_of, sessions_of
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.totals import DayTotals


class Premises(NamedTuple):
    """What a person's totals, and the decision to sweep, were worked out from."""

    swept: SweptTime
    counts: list[Counts]
    judgement: str
    # Minutes have come for days that this sweep passed over as empty. The next sweep starts there.
    has_earlier_work: bool


class Plan(NamedTuple):
    """The sweep of some of one person's days."""

    person: str
    days: list[Span]
    premises: Premises
    totals: list[DayTotals]
    swept_before: int
    kept_from: int

    @property
    def first_new_minute(self) -> int:
        """Where the first day with anything in it begins that this sweeps, and no earlier sweep has."""
        after = self.premises.swept.swept_before
        days = zip(self.days, self.premises.counts, strict=True)
        return next(
            (start for (start, end), own in days if own and after < end <= self.swept_before), MAX_INTEGER
        )


def old_days(connection: Connection, cutoff: int) -> dict[str, set[int]]:
    """By person, the first minute of each UTC day that has anything from before the cutoff."""
    of_sessions = [
        select(sessions.c.person, table.c.hour // 24)
        .join_from(table, sessions)
        .where(table.c.hour < -(-cutoff // 60))
        for table in (hours, marks, request_packs)
    ]
    of_editors = (
        select(editor_places.c.person, editor_minutes.c.minute // 1440)
        .join_from(editor_minutes, editor_places)
        .where(editor_minutes.c.minute < cutoff)
    )
    found = defaultdict(set)
    for person, day in connection.execute(union(*of_sessions, of_editors)):
        found[person].add(day * 1440)
    return found


def judgement(connection: Connection) -> str:
    """It differs after any change to the clients, the corrections, the statements or people's names."""
    closed, voided, _, renames = statements.count(connection)
    made = select(func.count(), func.max(corrections.c.id), func.count(corrections.c.undone_at))
    return digest(
        (
            closed,
            voided,
            renames,
            sorted(clients.every(connection).items()),
            *connection.execute(made).one(),
        )
    )


def last_correction(connection: Connection) -> int:
    return connection.scalar(select(func.max(corrections.c.id))) or 0


def premises_of(connection: Connection, person: str, days: list[Span], judged: str) -> Premises:
    swept = retention.swept_time(connection, person)
    passed_over = swept.swept_before, days[0][0]
    has_earlier_work = passed_over[0] < passed_over[1] and bool(
        totals.minutes_in(connection, person, passed_over)
    )
    return Premises(swept, totals.counts_of_days(connection, person, days), judged, has_earlier_work)


def count_before(connection: Connection, person: str, minute: int) -> int:
    return sum(map(len, totals.minutes_in(connection, person, (0, minute)).values()))


def carry_out(connection: Connection, plan: Plan) -> bool:
    """Store the totals and delete the minutes, unless something has changed since the plan was made."""
    person = plan.person
    premises = premises_of(connection, person, plan.days, judgement(connection))
    if premises != plan.premises or premises.has_earlier_work:
        return False

    by_start = {start: own for (start, _), own in zip(plan.days, plan.premises.counts, strict=True)}
    totals.add(connection, purging.without_purged(connection, plan.totals), by_start)
    old = plan.premises.swept
    if plan.swept_before > old.swept_before:
        new = SweptTime(plan.swept_before, plan.kept_from, max(old.deleted_before, plan.kept_from))
        retention.save(connection, person, new)
    checkpoints.mark_swept(connection, person, plan.swept_before)
    _delete_minutes(connection, person, plan.kept_from)
    _delete_requests(connection, person, plan.kept_from)
    return True


def _delete_minutes(connection: Connection, person: str, end: int) -> None:
    last_hour, kept_bits = end // 60, literal(-1 << end % 60, BigInteger)

    def is_theirs(table: Table) -> ColumnElement[bool]:
        return is_among(table.c.session_id, sessions_of(person))

    is_old = activity.c.minute_bucket < end
    first_minute = select(func.min(activity.c.minute_bucket)).where(
        activity.c.session_id == sessions.c.key, is_old
    )
    loses_some = select(hours.c.session_id).where(is_theirs(hours), hours.c.hour <= last_hour)
    connection.execute(
        update(sessions)
        .where(is_among(sessions.c.key, loses_some), sessions.c.first_swept_minute.is_(None))
        .values(first_swept_minute=first_minute.scalar_subquery())
    )
    connection.execute(delete(activity).where(is_among(activity.c.session_id, loses_some), is_old))

    for table, masks in ((hours, ["minutes"]), (marks, ["worked", "acts", "running"])):
        kept = {name: table.c[name].bitwise_and(kept_bits) for name in masks}
        connection.execute(update(table).where(is_theirs(table), table.c.hour == last_hour).values(kept))
        is_gone = (table.c.hour < last_hour) | and_(*(table.c[name] == 0 for name in masks))
        connection.execute(delete(table).where(is_theirs(table), table.c.hour <= last_hour, is_gone))

    in_their_places = is_among(editor_minutes.c.place_id, places_of(person))
    connection.execute(delete(editor_minutes).where(in_their_places, editor_minutes.c.minute < end))


def _delete_requests(connection: Connection, person: str, end: int) -> None:
    """A request stays while a copy of it has a later time. Without it, that copy would count."""
    are_old = is_among(request_packs.c.session_id, sessions_of(person)) & (request_packs.c.hour <= end // 60)
    session_keys = set(connection.scalars(select(request_packs.c.session_id).where(are_old).distinct()))
    copied = keys_from(connection, session_keys, end)
    requests.keep_only(connection, are_old, lambda request: request[1] >= end or request[0] in copied)
