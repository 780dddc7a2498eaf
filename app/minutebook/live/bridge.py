"""All live sessions: how they come, who is attached, and how they go."""

import math
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace

from minutebook.common.clock import MINUTE, Clock, format_instant
from minutebook.common.folders import normalize_folder
from minutebook.common.ids import check_session_id
from minutebook.errors import Conflict, InvalidInput, SessionNotFound, Unavailable, UntrustedWorkspace
from minutebook.live.session import BridgeSession, Origin
from minutebook.live.workspaces import Workspace, Workspaces
from minutebook.protocol import Attachment, Beat, LiveState, PromptResult, PromptState, Status

MAX_SESSIONS = 10_000
MAX_CLIENTS = 256


class Bridge:
    def __init__(self, clock: Clock, stale_minutes: int = 45, workspaces: Workspaces | None = None) -> None:
        self.clock = clock
        self.workspaces = workspaces or Workspaces()
        self.sessions: dict[str, BridgeSession] = {}
        # Told of each session whose state may have changed, or which has gone.
        self.listeners: list[Callable[[BridgeSession], None]] = []
        # Told of each session's id when it comes back from the archive.
        self.unarchive_listeners: list[Callable[[str], None]] = []
        # Hosts' sessions as they were when they were archived, until the host finds them gone.
        self._archived: dict[str, BridgeSession] = {}
        self._silence = stale_minutes * MINUTE
        self._due_at: float = math.inf
        # People's present names, by their former ones.
        self.new_names: dict[str, str] = {}

    def __getitem__(self, session_id: str) -> BridgeSession:
        if session_id not in self.sessions:
            raise SessionNotFound(session_id, "live session")
        return self.sessions[session_id]

    def within(self, workspace: Workspace, member: str | None = None) -> Iterable[BridgeSession]:
        """Everyone's sessions there, or only one person's."""
        found: Iterable[BridgeSession] = self.sessions.values()
        if workspace is not self.workspaces.all:
            found = [self.sessions[session_id] for session_id in workspace.live]
        return found if member is None else [session for session in found if session.origin.person == member]

    def live_state(self, selector: str, member: str | None = None) -> LiveState:
        workspace = self.workspaces[selector].require_trust()
        return LiveState(1, workspace.version, [session.row() for session in self.within(workspace, member)])

    def of_others(self, member: str | None) -> set[str]:
        """The ids of the live sessions that are out of this person's reach."""
        if not member:
            return set()
        return {session.id for session in self.sessions.values() if session.origin.person != member}

    def rename_people(self, new_names: dict[str, str]) -> None:
        if new_names == self.new_names:
            return
        self.new_names.clear()
        self.new_names.update(new_names)
        for session in self.sessions.values():
            if session.origin.person in new_names:
                session.origin = self._renamed(session.origin)
                self.workspaces.changed(session.workspace)
                self._tell(session)

    def _renamed(self, origin: Origin) -> Origin:
        return replace(origin, person=self.new_names.get(origin.person, origin.person))

    def register(self, session_id: str, cwd: str, origin: Origin) -> BridgeSession:
        if len(self.sessions) >= MAX_SESSIONS:
            raise Unavailable(f"There are already {MAX_SESSIONS:,} live sessions.", "session_limit_exceeded")
        check_session_id(session_id)
        if not self.workspaces.trusts(cwd):
            raise UntrustedWorkspace(cwd)
        now = self.clock()
        workspace = self.workspaces.ensure(cwd)
        session = self.sessions[session_id] = BridgeSession(
            session_id, workspace, self._renamed(origin), now, now
        )
        workspace.live[session_id] = None
        self.workspaces.changed(workspace)
        self.touch(session)
        return session

    def attach(
        self,
        cwd: str,
        session_id: str | None = None,
        origin: Origin | None = None,
        client_id: str | None = None,
    ) -> Attachment:
        """Join a live session, or register it first."""
        session_id = str(uuid.uuid4()) if session_id is None else session_id
        attached = session_id in self.sessions
        session = self.sessions.get(session_id) or self.register(session_id, cwd, origin or Origin())
        if session.workspace.cwd != normalize_folder(cwd):
            raise Conflict(f"The session {session_id} is live in another workspace.", "session_id_conflict")
        if client_id is None or client_id not in session.clients:
            if len(session.clients) >= MAX_CLIENTS:
                raise Unavailable(f"This session already has {MAX_CLIENTS} clients.", "too_many_clients")
            client_id = f"client_{uuid.uuid4()}"
            session.clients.add(client_id)
        self.touch(session)
        return Attachment(
            session_id=session_id,
            workspace_cwd=session.workspace.cwd,
            attached=attached,
            client_id=client_id,
            created_at=format_instant(session.created_at),
            source_type=session.origin.source_type,
            source_id=session.origin.source_id,
        )

    def heartbeat(self, session_id: str, client_id: str | None = None) -> Beat:
        session = self._joined(session_id, client_id)
        self.touch(session)
        return Beat(session_id, session.last_seen_at, client_id)

    def keep_alive(self, session_id: str) -> None:
        """A heartbeat for a session that may not be live."""
        if session := self.sessions.get(session_id):
            self.touch(session)

    def detach(self, session_id: str, client_id: str | None = None) -> None:
        """Let a client leave. Without an id, that is the session's only one."""
        self._reported(session_id)
        session = self._joined(session_id, client_id)
        if client_id is not None:
            session.clients.remove(client_id)
        elif len(session.clients) > 1:
            raise InvalidInput("Say which client is leaving, in X-Qwen-Client-Id.", "invalid_client_id")
        else:
            session.clients.clear()
        if session.clients or session.unfinished or session.is_waiting:
            self.touch(session)
        else:
            self.close(session_id, "last_client_detached")

    def report(
        self, session_id: str, prompt_id: str, state: PromptState, deadline_ms: int | None = None
    ) -> PromptResult:
        session = self._reported(session_id)
        now = self.clock()
        session.fail_overdue(now)
        deadline = None if deadline_ms is None else now + deadline_ms
        result = session.report(prompt_id, state, now, deadline)
        self.touch(session)
        return result

    def wait_for_user(self, session_id: str, permission: bool | None, question: bool | None) -> Status:
        session = self._reported(session_id)
        session.wait_for_user(permission, question, self.clock())
        self.touch(session)
        return session.status()

    def close(self, session_id: str, reason: str = "client_close") -> None:
        session = self._reported(session_id)
        # Subscribers can still read the session, and its last watermark, as they hear of its end.
        session.close(reason, self.clock())
        if self.sessions.pop(session_id, None):
            del session.workspace.live[session_id]
            self.workspaces.changed(session.workspace)
            self._tell(session)

    def archive(self, session_id: str) -> None:
        """Close a live session, and keep what its host has reported, for `unarchive`."""
        session = self[session_id]
        kept = session.copy()
        self.close(session_id, "archived")
        now = self.clock()
        self._archived = {
            key: each for key, each in self._archived.items() if each.expires_at(self._silence) > now
        }
        if kept.clients:
            self._archived[session_id] = kept

    def unarchive(self, session_id: str) -> None:
        """Make a session live again as it was, unless it would have expired, or its host has moved on."""
        for listener in self.unarchive_listeners:
            listener(session_id)
        kept = self._archived.pop(session_id, None)
        if kept and session_id not in self.sessions and kept.expires_at(self._silence) > self.clock():
            kept.workspace = self.register(session_id, kept.workspace.cwd, kept.origin).workspace
            self.sessions[session_id] = kept
            self.touch(kept)

    def _reported(self, session_id: str) -> BridgeSession:
        """The session that a host reports on. If that is archived, what was kept of it is now out of date."""
        self._archived.pop(session_id, None)
        return self[session_id]

    def shut_down(self) -> None:
        for session_id in tuple(self.sessions):
            self.close(session_id, "shutdown")

    def tick(self) -> None:
        """Apply the deadlines and expiries that have passed. It costs nothing while none has."""
        now = self.clock()
        if now < self._due_at:
            return
        self._due_at = math.inf
        for session in tuple(self.sessions.values()):
            if session.due_at(self._silence) <= now:
                session.fail_overdue(now)
                self._tell(session)
            if session.expires_at(self._silence) <= now:
                self.close(session.id, "expired")
            else:
                self._due_at = min(self._due_at, session.due_at(self._silence))

    def touch(self, session: BridgeSession) -> None:
        """Record a sign of life, after any change to the session."""
        session.last_seen_at = self.clock()
        self._due_at = min(self._due_at, session.due_at(self._silence))
        self._tell(session)

    def _tell(self, session: BridgeSession) -> None:
        for listener in self.listeners:
            listener(session)

    def _joined(self, session_id: str, client_id: str | None) -> BridgeSession:
        session = self[session_id]
        if client_id is not None and client_id not in session.clients:
            raise InvalidInput("That client is not attached to this session.", "invalid_client_id")
        return session
