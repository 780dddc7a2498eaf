"""All live sessions: how they come, who is attached, and how they go."""

import math
import uuid
from collections.abc import Callable, Iterable

from minutebook.clock import MINUTE, Clock, format_instant
from minutebook.errors import Conflict, InvalidInput, SessionNotFound, Unavailable, UntrustedWorkspace
from minutebook.live.entry import Entry, Origin
from minutebook.live.workspaces import Workspace, Workspaces
from minutebook.protocol import Attachment, Beat, LiveState, PromptResult, PromptState, Status
from minutebook.values import check_session_id, normalize_folder

MAX_SESSIONS = 10_000
MAX_CLIENTS = 256


class Bridge:
    def __init__(self, clock: Clock, stale_minutes: int = 45, untrusted: Iterable[str] = ()) -> None:
        self.clock = clock
        self.workspaces = Workspaces(untrusted)
        self.entries: dict[str, Entry] = {}
        # Told of each session whose state may have changed, or which has gone.
        self.listeners: list[Callable[[Entry], None]] = []
        self._silence = stale_minutes * MINUTE
        self._due_at: float = math.inf

    def __getitem__(self, session_id: str) -> Entry:
        if session_id not in self.entries:
            raise SessionNotFound(session_id, "live session")
        return self.entries[session_id]

    def within(self, workspace: Workspace) -> Iterable[Entry]:
        if workspace is self.workspaces.all:
            return self.entries.values()
        return map(self.entries.__getitem__, workspace.live)

    def live_state(self, selector: str) -> LiveState:
        workspace = self.workspaces[selector].require_trust()
        return LiveState(1, workspace.version, [entry.row() for entry in self.within(workspace)])

    def register(self, session_id: str, cwd: str, origin: Origin) -> Entry:
        if len(self.entries) >= MAX_SESSIONS:
            raise Unavailable(f"There are already {MAX_SESSIONS:,} live sessions.", "session_limit_exceeded")
        check_session_id(session_id)
        if not self.workspaces.trusts(cwd):
            raise UntrustedWorkspace(cwd)
        now, workspace = self.clock(), self.workspaces.ensure(cwd)
        entry = self.entries[session_id] = Entry(session_id, workspace, origin, now, now)
        workspace.live[session_id] = None
        self.workspaces.changed(workspace)
        self.touch(entry)
        return entry

    def attach(
        self,
        cwd: str,
        session_id: str | None = None,
        origin: Origin | None = None,
        client_id: str | None = None,
    ) -> Attachment:
        """Join a live session, or register it first."""
        session_id = str(uuid.uuid4()) if session_id is None else session_id
        attached = session_id in self.entries
        entry = self.entries.get(session_id) or self.register(session_id, cwd, origin or Origin())
        if entry.workspace.cwd != normalize_folder(cwd):
            raise Conflict(f"The session {session_id} is live in another workspace.", "session_id_conflict")
        if client_id is None or client_id not in entry.clients:
            if len(entry.clients) >= MAX_CLIENTS:
                raise Unavailable(f"This session already has {MAX_CLIENTS} clients.", "too_many_clients")
            client_id = f"client_{uuid.uuid4()}"
            entry.clients.add(client_id)
        self.touch(entry)
        created_at, source = format_instant(entry.created_at), entry.origin
        return Attachment(
            session_id,
            entry.workspace.cwd,
            attached,
            client_id,
            created_at,
            source.source_type,
            source.source_id,
        )

    def heartbeat(self, session_id: str, client_id: str | None = None) -> Beat:
        entry = self._joined(session_id, client_id)
        self.touch(entry)
        return Beat(session_id, entry.last_seen_at, client_id)

    def keep_alive(self, session_id: str) -> None:
        """A heartbeat for a session that may not be live."""
        if entry := self.entries.get(session_id):
            self.touch(entry)

    def detach(self, session_id: str, client_id: str | None = None) -> None:
        entry = self._joined(session_id, client_id)
        if client_id is None and len(entry.clients) > 1:
            raise InvalidInput("Say which client is leaving, in X-Qwen-Client-Id.", "invalid_client_id")
        entry.clients -= {client_id} if client_id else set(entry.clients)
        if entry.clients or entry.unfinished or entry.permission or entry.question:
            self.touch(entry)
        else:
            self.close(session_id, "last_client_detached")

    def report(
        self, session_id: str, prompt_id: str, state: PromptState, deadline_ms: int | None = None
    ) -> PromptResult:
        entry, now = self[session_id], self.clock()
        entry.fail_overdue(now)
        result = entry.report(prompt_id, state, now, None if deadline_ms is None else now + deadline_ms)
        self.touch(entry)
        return result

    def wait_for_user(self, session_id: str, permission: bool | None, question: bool | None) -> Status:
        entry = self[session_id]
        entry.wait_for_user(permission, question)
        self.touch(entry)
        return entry.status()

    def close(self, session_id: str, reason: str = "client_close") -> None:
        entry = self[session_id]
        # Subscribers can still read the entry, and its last watermark, as they hear of its end.
        entry.close(reason, self.clock())
        if self.entries.pop(session_id, None):
            del entry.workspace.live[session_id]
            self.workspaces.changed(entry.workspace)
            self._tell(entry)

    def shut_down(self) -> None:
        for session_id in tuple(self.entries):
            self.close(session_id, "shutdown")

    def tick(self) -> None:
        """Apply the deadlines and expiries that have passed. It costs nothing while none has."""
        now = self.clock()
        if now < self._due_at:
            return
        self._due_at = math.inf
        for entry in tuple(self.entries.values()):
            if entry.due_at(self._silence) <= now:
                entry.fail_overdue(now)
                self._tell(entry)
            if entry.expires_at(self._silence) <= now:
                self.close(entry.id, "expired")
            else:
                self._due_at = min(self._due_at, entry.due_at(self._silence))

    def touch(self, entry: Entry) -> None:
        """Note a sign of life, after any change to the entry."""
        entry.last_seen_at = self.clock()
        self._due_at = min(self._due_at, entry.due_at(self._silence))
        self._tell(entry)

    def _tell(self, entry: Entry) -> None:
        for listener in self.listeners:
            listener(entry)

    def _joined(self, session_id: str, client_id: str | None) -> Entry:
        entry = self[session_id]
        if client_id is not None and client_id not in entry.clients:
            raise InvalidInput("That client is not attached to this session.", "invalid_client_id")
        return entry
