"""Read what callers send to the ledger."""

import uuid
from typing import Any

from minutebook.common.clock import DAY, parse_instant
from minutebook.common.ids import check_session_id
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput, TooLarge
from minutebook.models import MAX_EVENTS, EventError, NewSession
from minutebook.store.ingest.posts import PostedEvents
from minutebook.store.ledger.rows import SessionRow

_MAX_ERRORS = 5


def optional_instant(name: str, text: str | None, now: int) -> int | None:
    if text is None:
        return None
    try:
        instant = parse_instant(text)
    except ValueError as error:
        raise InvalidInput(f"`{name}` {error}.") from None
    if not 0 <= instant <= now + DAY:
        raise InvalidInput(f"`{name}` is before 1970 or more than a day in the future.")
    return instant


def draft_row(new: NewSession, settings: Settings, now: int) -> SessionRow:
    session_id = str(uuid.uuid4()) if new.id is None else check_session_id(new.id)
    if new.parent_session_id is not None:
        check_session_id(new.parent_session_id)
    created_at = optional_instant("created_at", new.created_at, now)
    machine = new.machine or settings.machine
    person = new.person or settings.person
    row = SessionRow.new(
        session_id, new.cwd, new.agent, machine, person, now if created_at is None else created_at
    )
    row.project = new.project or row.cwd
    row.branch = new.branch or None
    row.parent_session_id = new.parent_session_id
    row.source_type = new.source_type
    row.source_id = new.source_id
    row.rename(new.title)
    return row


def posted_events(events: list[Any]) -> tuple[PostedEvents, list[EventError]]:
    """The good events, and what is wrong with the first few bad ones."""
    if len(events) > MAX_EVENTS:
        raise TooLarge(f"A post has at most {MAX_EVENTS:,} events; this one has {len(events):,}.")
    good = PostedEvents()
    errors: list[EventError] = []
    for index, event in enumerate(events):
        try:
            _add_event(good, event if isinstance(event, dict) else {})
        except ValueError as error:
            if len(errors) < _MAX_ERRORS:
                errors.append(EventError(index, str(error)))
    return good, errors


def _add_event(events: PostedEvents, event: dict[str, Any]) -> None:
    text = event.get("ts")
    if not isinstance(text, str):
        raise ValueError("`ts` is missing, or is not a string.")
    try:
        instant = parse_instant(text)
    except ValueError as error:
        raise ValueError(f"`ts` {error}.") from None
    # The first release ignored other fields, so a caller may have a `by` with a meaning of its own.
    actor = event.get("by")
    if actor == "person":
        events.acts.append(instant)
    elif actor == "machine":
        events.by_machine.append(instant)
    else:
        events.unknown.append(instant)
