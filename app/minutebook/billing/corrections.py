"""What a correction may say, and who may see or undo it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta

from msgspec.structs import replace

from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.common.clock import (
    DAY,
    LONGEST_NIGHT,
    MINUTE,
    MINUTES_A_DAY,
    format_minute,
    has_day,
    local_time,
    parse_duration,
    parse_instant,
    parse_local,
    with_halves,
)
from minutebook.config.settings import Settings, find_zone
from minutebook.errors import Forbidden, InvalidInput
from minutebook.models import CorrectionKind, NewCorrection
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.corrections import ALL_TIME, CorrectionRow
from minutebook.timeline.work import Work, all_minutes, group

_TIMES = ("start", "end", "date")
# For each kind, the fields that it needs, and those that it may have.
_FIELDS: dict[CorrectionKind, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "add": (("project", "start", "end"), ("note", "date")),
    "move": (("to",), ("session_id", "project", *_TIMES)),
    "ignore": ((), ("session_id", "project", *_TIMES)),
    "note": (("client", "date", "note"), ()),
}
_NAMES = {"add": "Added time", "move": "A move", "ignore": "Ignoring", "note": "A day's note"}
# Time may be added this far ahead.
DAYS_AHEAD = 31
_LONGEST_ADDITION = MINUTES_A_DAY


def draft(new: NewCorrection, settings: Settings, now: int) -> CorrectionRow:
    if new.duration and new.kind == "add":
        new = _with_both_times(new, new.duration, settings, now)
    texts = {name: (getattr(new, name) or "").strip() or None for name in ("project", "to", "client", "note")}
    _check_fields(new, texts)
    row = CorrectionRow(kind=new.kind, person=new.person, session_id=new.session_id, created_at=now)
    row.project, row.to, row.client, row.note = texts.values()
    row.compose()
    if new.kind == "note":
        row.date = new.date
        return row
    if new.start and new.end:
        start, end = with_halves(new.start, new.end)
        new = replace(new, start=start, end=end)
    row.start, row.end = _span(new, settings, now)
    if row.start is not None and row.end is not None and row.end <= row.start:
        raise _invalid("`end` must be at least a minute after `start`.")
    if new.kind == "move" and row.project == row.to:
        raise _invalid("`to` is the project that this time has already.")
    if new.kind == "add":
        row.person = new.person or settings.person
        _check_addition(row, now)
    return row


def _with_both_times(new: NewCorrection, duration: str, settings: Settings, now: int) -> NewCorrection:
    """The same added time, with a start and an end in place of its duration."""
    try:
        minutes = parse_duration(duration)
    except ValueError as error:
        raise _invalid(f"`duration` {error}.") from None
    if not minutes:
        raise _invalid("`duration` must be at least a minute.")
    if new.start and new.end:
        raise _invalid("`duration` goes with `start` or with `end`, and not with both.")
    today = local_time(now // MINUTE, settings.zone(new.tz)).date()
    if new.start:
        start = _minute("start", new.start, new.date or today, new.tz)
    elif new.end:
        start = _minute("end", new.end, new.date or today, new.tz) - minutes
    elif new.date not in (None, today):
        raise _invalid("On another day than today, `duration` needs `start` or `end`.")
    else:
        start = now // MINUTE - minutes
    return replace(new, start=format_minute(start), end=format_minute(start + minutes), duration=None)


def _check_fields(new: NewCorrection, texts: dict[str, str | None]) -> None:
    needed, allowed = _FIELDS[new.kind]
    values = {name: getattr(new, name) for name in ("session_id", "duration", *_TIMES)} | texts
    given = [name for name, value in values.items() if value]
    if missing := [name for name in needed if name not in given]:
        raise _invalid(f"{_NAMES[new.kind]} needs `{missing[0]}`.")
    if extra := [name for name in given if name not in (*needed, *allowed)]:
        raise _invalid(f"{_NAMES[new.kind]} takes no `{extra[0]}`.")
    if new.kind in ("move", "ignore") and ("session_id" in given) == ("project" in given):
        raise _invalid(f"{_NAMES[new.kind]} needs either `session_id` or `project`.")


def _span(new: NewCorrection, settings: Settings, now: int) -> tuple[int | None, int | None]:
    zone = settings.zone(new.tz)
    day = new.date or local_time(now // MINUTE, zone).date()
    if new.date and not 1970 < new.date.year < 6000:
        raise _invalid("`date` has a year that is out of range.")
    if new.date and not (new.start and new.end):
        # An end that isn't given is that of the day.
        start = _minute("start", new.start or str(day), day, new.tz or str(zone))
        return start, _minute("end", new.end or str(day + timedelta(1)), day, new.tz or str(zone))
    if not new.start:
        return None, _minute("end", new.end, day, new.tz) if new.end else None
    start = _minute("start", new.start, day, new.tz)
    if not new.end:
        return start, None
    day = local_time(start, zone).date()
    end = _minute("end", new.end, day, new.tz)
    if end < start and not has_day(new.end):
        next_day = _minute("end", new.end, day + timedelta(1), new.tz)
        end = next_day if next_day - start <= LONGEST_NIGHT else end
    return start, end


def _minute(name: str, text: str, day: date, tz: str | None) -> int:
    try:
        minute = _instant(text, day, tz) // MINUTE
    except ValueError as error:
        raise _invalid(f"`{name}` {error}.") from None
    if not ALL_TIME[0] < minute < ALL_TIME[1]:
        raise _invalid(f"`{name}` has a year that is out of range.")
    return minute


def _instant(text: str, day: date, tz: str | None) -> int:
    if tz is None:
        return parse_instant(text)
    with suppress(ValueError):
        return parse_instant(text)
    return parse_local(text, day, find_zone(tz))


def _check_addition(row: CorrectionRow, now: int) -> None:
    start, end = row.span
    if end - start > _LONGEST_ADDITION:
        raise _invalid("One correction adds at most 24 hours.")
    if end * MINUTE > now + DAYS_AHEAD * DAY:
        raise _invalid(f"Time can be added at most {DAYS_AHEAD} days ahead.")


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, "invalid_correction")


def concerning(
    person: str,
    rows: Sequence[CorrectionRow],
    sessions: Mapping[str, SessionRow],
    projects: Collection[str],
    clients: Clients,
) -> list[CorrectionRow]:
    """The corrections that name a person, their sessions, their `projects`, or those projects' clients."""
    reached = set(projects)

    def covers_them(row: CorrectionRow) -> bool:
        session = sessions.get(row.session_id or "")
        if session and session.person != person:
            return False
        return row.person == person or (
            row.person is None and (session is not None or row.project in reached)
        )

    for row in rows:
        receiver = row.project if row.kind == "add" else row.to
        if receiver and covers_them(row):
            reached.add(receiver)
    their_clients = {clients.billed_as(project, person) for project in reached}
    return [row for row in rows if covers_them(row) or (row.person is None and row.client in their_clients)]


def require_own(row: CorrectionRow, member: str) -> None:
    """A member undoes their own corrections, and those of unknown author that name them."""
    if row.made_as == "admin" or (row.made_by or row.person) != member:
        raise Forbidden(f"Correction {row.id} isn't yours. Only an admin can undo it.", "admins_only")


def require_unbound(row: CorrectionRow, before: Inputs, after: Inputs) -> None:
    """Refuse a member's undo of a move that brought time to where an admin has since moved or ignored it."""
    if row.kind != "move":
        return

    def by_outcome(inputs: Inputs) -> dict[tuple[str, int | None, str, bool], list[Work]]:
        bound = (part for part in inputs.work if part.bound_by)
        return group(
            bound,
            lambda part: (part.session_id, part.bound_by, "" if part.ignored else part.project, part.ignored),
        )

    kept = by_outcome(after)
    for outcome, parts in by_outcome(before).items():
        if all_minutes(parts) - all_minutes(kept[outcome]):
            raise Forbidden(
                f"An admin's correction {parts[0].bound_by} builds on correction {row.id}. "
                "Only an admin can undo it now.",
                "admins_only",
            )
