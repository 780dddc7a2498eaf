"""Posted activity: filtered event by event against the session's window, with every drop counted."""

from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from minutebook.clock import MINUTE, parse_instant, to_instant
from minutebook.errors import TooLarge
from minutebook.models import MAX_EVENTS, Activity, ActivityResult, EventError
from minutebook.store import minutes
from minutebook.store.database import Store
from minutebook.store.retention import first_kept_minute
from minutebook.store.rows import Rows
from minutebook.store.tables import Witness

_MAX_ERRORS = 5
# An open session's window ends this far ahead, to allow for a caller's clock.
_CLOCK_SKEW = 5 * MINUTE


class _Post(NamedTuple):
    session_id: str
    instants: list[int]
    source: str
    now: int
    first_kept: int


async def post(
    store: Store, session_id: str, activity: Activity, retention_days: int, now: int
) -> ActivityResult:
    if len(activity.events) > MAX_EVENTS:
        raise TooLarge(f"A post has at most {MAX_EVENTS:,} events; this one has {len(activity.events):,}.")
    instants, errors = _parse(activity.events)
    item = _Post(session_id, instants, activity.source, now, first_kept_minute(retention_days, now))
    result = await store.write_among(_record, item)
    result.skipped_invalid, result.errors = len(activity.events) - len(instants), errors
    return result


def _parse(events: list[Any]) -> tuple[list[int], list[EventError]]:
    with suppress(ValueError, TypeError, KeyError):  # most posts have no bad event to explain
        return [to_instant(datetime.fromisoformat(event["ts"])) for event in events], []
    instants, errors = [], list[EventError]()
    for index, event in enumerate(events):
        try:
            text = event.get("ts") if isinstance(event, dict) else None
            if not isinstance(text, str):
                raise ValueError("is missing, or is not a string")
            instants.append(parse_instant(text))
        except ValueError as error:
            if len(errors) < _MAX_ERRORS:
                errors.append(EventError(index, f"`ts` {error}."))
    return instants, errors


def _record(connection: Connection, posts: list[_Post]) -> list[ActivityResult]:
    rows = Rows(connection, (each.session_id for each in posts))
    results, claims = [], []
    for each in posts:
        row = rows[each.session_id]
        start, end = row.created_at, each.now + _CLOCK_SKEW if row.ended_at is None else row.ended_at
        inside = [instant for instant in each.instants if start <= instant <= end]
        kept = [minute for instant in inside if (minute := instant // MINUTE) >= each.first_kept]
        if inside:
            row.had_activity = True
            row.worked(max(inside))
        context = minutes.Context(row.project, row.cwd, row.branch or "", each.source, Witness.POST)
        claims.append(minutes.Claim(row.key, context, set(kept), rows.stored_through(row)))
        results.append(
            ActivityResult(
                skipped_out_of_window=len(each.instants) - len(inside),
                skipped_expired=len(inside) - len(kept),
            )
        )
    for each, claim, result, new in zip(
        posts, claims, results, minutes.record(connection, claims), strict=True
    ):
        result.recorded, result.skipped = new, len(claim.minutes) - new
        if new:
            rows[each.session_id].undelete()
    rows.save()
    return results
