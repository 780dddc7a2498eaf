"""What is worth telling a user who has left the desk: a wait that lasts, and the end of long work.

This says what is due now. Whoever sends it on keeps track of what has been sent.
"""

from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from minutebook.agents import AGENTS
from minutebook.common.clock import MINUTE, SECOND, format_instant
from minutebook.common.text import duration
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.live.bridge import Bridge
from minutebook.live.session import BREAK, BridgeSession
from minutebook.protocol import Notification, NotificationKind, Notifications
from minutebook.store.catalog import listing
from minutebook.store.db.database import Store
from minutebook.store.ledger.rows import SessionRow

LONG_WORK = 5 * MINUTE
# An end is no longer news after this.
_NEWS_FOR = 10 * MINUTE
_MAX_DEPARTED = 1000


class _Due(NamedTuple):
    session: BridgeSession
    kind: NotificationKind
    at: int
    # It follows the agent's name.
    words: str


class DueNotifications:
    def __init__(self, store: Store, bridge: Bridge, settings: Settings) -> None:
        self._store = store
        self._bridge = bridge
        self._settings = settings
        # A headless run closes its session as soon as it is done.
        self._departed: deque[_Due] = deque(maxlen=_MAX_DEPARTED)
        bridge.listeners.append(self._on_departure)

    async def find(
        self,
        after_seconds: int | None = None,
        machines: Container[str] | None = None,
        person: str | None = None,
    ) -> Notifications:
        now = self._bridge.clock()
        if after_seconds is None:
            after_seconds = self._settings.notify_after_seconds
        due = [*self._departed, *self._live(now - after_seconds * SECOND, now - BREAK)]
        due = [
            news
            for news in due
            if (news.kind in ("permission", "question") or news.at > now - _NEWS_FOR)
            and (machines is None or news.session.origin.machine in machines)
            and person in (None, news.session.origin.person)
        ]
        stored: dict[str, SessionRow] = {}
        if due:
            with suppress(MinutebookError):  # a nameless one is better than none
                stored = await self._store.read(listing.by_id, {news.session.id for news in due})
        stored = {session_id: row for session_id, row in stored.items() if person in (None, row.person)}
        due.sort(key=lambda news: news.at)
        return Notifications(
            [self._describe(news, stored.get(news.session.id)) for news in due], format_instant(now)
        )

    def _live(self, waiting_by: int, ended_by: int) -> Iterator[_Due]:
        for session in self._bridge.sessions.values():
            if session.is_waiting:
                if session.waiting_since <= waiting_by:
                    yield _wait(session)
            elif (end := _end(session)) and end.at <= ended_by:
                yield end

    def _on_departure(self, session: BridgeSession) -> None:
        if session.closed_for and session.closed_for != "deleted" and (end := _end(session)):
            self._departed.append(end)

    def forget(self, session_id: str) -> None:
        others = (news for news in self._departed if news.session.id != session_id)
        self._departed = deque(others, maxlen=_MAX_DEPARTED)

    def _describe(self, due: _Due, row: SessionRow | None) -> Notification:
        session = due.session
        agent = AGENTS.get(session.origin.agent)
        return Notification(
            session_id=session.id,
            kind=due.kind,
            at=format_instant(due.at),
            headline=f"{agent.label if agent else 'An agent'} {due.words}",
            agent=session.origin.agent,
            machine=session.origin.machine,
            workspace_cwd=session.workspace.cwd,
            project=row.project if row else session.workspace.cwd,
            title=row.title if row and self._settings.titles else None,
        )


def _wait(session: BridgeSession) -> _Due:
    if not session.permission:
        return _Due(session, "question", session.waiting_since, "has a question")
    words = "needs permission, or is running" if session.misses_approval else "needs permission"
    return _Due(session, "permission", session.waiting_since, words)


def _end(session: BridgeSession) -> _Due | None:
    if session.busy_period is None:
        return None
    began_at, ended_at, outcome = session.busy_period
    if ended_at is None or ended_at - began_at < LONG_WORK:
        return None
    length = duration((ended_at - began_at) // MINUTE)
    if outcome == "completed":
        return _Due(session, "finished", ended_at, f"finished after {length}")
    if outcome == "error":
        return _Due(session, "failed", ended_at, f"failed after {length}")
    # Whoever cancelled a turn knows that it is over, but nobody may know of a crash.
    if session.closed_for == "agent_gone" and session.was_working_at_close:
        return _Due(session, "stopped", ended_at, f"quit in mid-turn after {length}")
    return None
