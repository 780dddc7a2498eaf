"""Stored sessions and their minutes: starting, posting, showing and erasing them."""

from functools import partial

from minutebook.backend.local import LocalBackend
from minutebook.backend.reports import history_page as history_page
from minutebook.calls.ledger import ActivityPost, Ending, Heartbeat, SessionChange, SessionId, SessionPurge
from minutebook.common.cancellation import in_thread
from minutebook.ledger.ledger import Ledger
from minutebook.models import ActivityResult, Evidence, NewSession, Purged, Session
from minutebook.reports import answers
from minutebook.store.reports import work


async def start(backend: LocalBackend, new: NewSession) -> tuple[Session, bool]:
    """Store a session, or reopen a known one. Also says whether it is new."""
    member = backend.caller.member
    new.person = backend.caller.writing_as(new.person)
    await backend.catalog().require_own_or_new(new.id, member)
    return await _ledger(backend).start(new, member)


async def start_session(backend: LocalBackend, asked: NewSession) -> Session:
    started, _ = await start(backend, asked)
    return started


async def post_events(backend: LocalBackend, asked: ActivityPost) -> ActivityResult:
    return await _ledger(backend).post(asked.session_id, asked.activity)


async def session(backend: LocalBackend, asked: SessionId) -> Session:
    return await _ledger(backend).session(asked.session_id)


async def activity(backend: LocalBackend, asked: SessionId) -> Evidence:
    settings = backend.settings
    found = await backend.store.read(work.of_session, asked.session_id, settings.scripts_are_attended)
    return await in_thread(partial(answers.evidence, found.work, settings.gap_minutes))


async def update_session(backend: LocalBackend, asked: SessionChange) -> Session:
    backend.catalog().bridge.keep_alive(asked.session_id)
    return await _ledger(backend).update(asked.session_id, asked.title, asked.branch)


async def heartbeat(backend: LocalBackend, asked: Heartbeat) -> Session:
    backend.catalog().bridge.keep_alive(asked.session_id)
    return await _ledger(backend).heartbeat(asked.session_id, asked.at)


async def end_session(backend: LocalBackend, asked: Ending) -> Session:
    return await _ledger(backend).end(asked.session_id, asked.ended_at)


async def purge_session(backend: LocalBackend, asked: SessionId) -> Purged:
    return await purge(backend, SessionPurge([asked.session_id]))


async def purge(backend: LocalBackend, asked: SessionPurge) -> Purged:
    ids = dict.fromkeys(asked.session_ids)
    for session_id in ids:
        await backend.require_own_session(session_id)
    deleted = await _ledger(backend).purge(*ids, by_member=backend.caller.member is not None)
    if backend.live_catalog:
        await backend.live_catalog.refresh()
    await backend.own_backups().after("purge")
    return Purged(deleted)


def _ledger(backend: LocalBackend) -> Ledger:
    return Ledger(backend.store, backend.settings, backend.clock)
