"""Read what callers send to the ledger."""

import uuid

from minutebook.common.clock import DAY, parse_instant
from minutebook.common.ids import check_session_id
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput
from minutebook.models import NewSession
from minutebook.store.ledger.rows import SessionRow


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
