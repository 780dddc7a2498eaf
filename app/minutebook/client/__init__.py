"""A typed client for a Minutebook server. Importing it loads neither the server nor the store."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import Any, Literal, TypedDict, Unpack

import msgspec

from minutebook.client.billing import BillingCalls
from minutebook.client.connection import (
    ApiError,
    Unreachable,
    given,
    range_parameters,
    route_path,
)
from minutebook.client.people import TokenCalls
from minutebook.common.network import is_loopback
from minutebook.config.loading import load_settings
from minutebook.errors import MinutebookError, Unavailable
from minutebook.models import (
    MAX_EVENTS,
    ActivityResult,
    Actor,
    BackupInfo,
    BackupList,
    Basis,
    CalendarEvents,
    Day,
    DaysReport,
    Entry,
    EventError,
    EventUsage,
    Evidence,
    Health,
    HistoryPage,
    Overlap,
    Purged,
    Session,
    Sweep,
    Timesheet,
    Totals,
    TotalsReport,
)
from minutebook.models.ledger import ProjectPurge
from minutebook.models.queries import (
    CatalogQuery,
    HistoryQuery,
    HistoryRange,
    Range,
    RangeQuery,
    TimesheetQuery,
)
from minutebook.models.reports import Download, Heatmap, HeatmapDay
from minutebook.protocol import (
    ALL_WORKSPACES,
    Attachment,
    Beat,
    CatalogPage,
    CatalogRow,
    Event,
    Group,
    Groups,
    LiveState,
    Notification,
    Notifications,
    OneGroup,
    Organization,
    Outcome,
    PromptResult,
    PromptState,
    SessionDetails,
    Status,
    WaitResult,
)

Instant = datetime | str
RangeValue = int | str | date | None

__all__ = [
    "ApiError",
    "Basis",
    "Client",
    "HistoryQuery",
    "MinutebookError",
    "Overlap",
    "RangeQuery",
    "SessionFields",
    "Timesheet",
    "TimesheetQuery",
    "Turn",
    "Unavailable",
    "Unreachable",
    "is_loopback",
    "load_settings",
]


class SessionFields(TypedDict, total=False):
    """The keywords of `start_session`. Here and below, None leaves one out."""

    id: str | None
    agent: str | None
    machine: str | None
    person: str | None
    project: str | None
    branch: str | None
    title: str | None
    created_at: Instant | None
    parent_session_id: str | None
    source_type: str | None
    source_id: str | None


class Client(BillingCalls, TokenCalls):
    """A client for one server. Without a `url`, it uses the `url` and `token` settings."""

    def health(self) -> Health:
        return self.call(Health, "GET", "/health")

    def preview_sweep(self) -> Sweep:
        """What the next sweep would delete, and which clients hold it back."""
        return self.call(Sweep, "GET", "/sweep")

    def backups(self) -> list[BackupInfo]:
        """The store's own backups, the newest first."""
        return self.call(BackupList, "GET", "/backups").backups

    # The ledger

    def start_session(self, cwd: str, **fields: Unpack[SessionFields]) -> Session:
        """Start or reopen a session. The fields are those of `POST /sessions`, such as `id` and `agent`."""
        return self.call(Session, "POST", "/sessions", given(cwd=cwd, **fields))

    def session(self, session_id: str) -> Session:
        return self.call(Session, "GET", route_path("sessions", session_id))

    def update_session(
        self, session_id: str, *, title: str | None = None, branch: str | None = None
    ) -> Session:
        return self.call(
            Session, "PATCH", route_path("sessions", session_id), given(title=title, branch=branch)
        )

    def heartbeat(self, session_id: str, at: Instant | None = None) -> Session:
        return self.call(Session, "POST", route_path("sessions", session_id, "heartbeat"), given(at=at))

    def end_session(self, session_id: str, ended_at: Instant | None = None) -> Session:
        return self.call(Session, "POST", route_path("sessions", session_id, "end"), given(ended_at=ended_at))

    def purge(self, session_id: str, *more: str) -> int:
        """Erase sessions for good, and count their minutes."""
        paths = [route_path("sessions", purged_id, "purge") for purged_id in (session_id, *more)]
        return sum(self.call(Purged, "POST", path).deleted for path in paths)

    def purge_editor_time(self, project: str, person: str | None = None) -> int:
        """Erase a person's saves and heartbeats in a project for good, and count their minutes."""
        return self.call(Purged, "POST", "/editor-time/purge", ProjectPurge(project, person)).deleted

    def purge_totals(self, project: str, person: str | None = None) -> int:
        """Erase a person's totals of a project's swept days for good, and count those days."""
        return self.call(Purged, "POST", "/totals/purge", ProjectPurge(project, person)).deleted

    def post_activity(
        self,
        session_id: str,
        times: Iterable[Instant | tuple[Instant, EventUsage]],
        source: str | None = None,
        *,
        by: Actor | None = None,
        unattended: bool = False,
    ) -> ActivityResult:
        """Record work at these times, in as many posts as that takes. A datetime needs a time zone.

        A time may come in a pair with a request's tokens. `by` says whether they are a person's acts or a
        machine's work. Only acts count as your own time. `unattended` is for a bot's or a schedule's work.
        """
        path = route_path("sessions", session_id, "activity")
        pairs = (time if isinstance(time, tuple) else (time, None) for time in times)
        events = (given(ts=time, by=by, usage=usage) for time, usage in pairs)
        total = ActivityResult()
        sent = 0
        while True:
            batch = list(islice(events, MAX_EVENTS))
            body = given(events=batch, source=source, unattended=unattended or None)
            result = self.call(ActivityResult, "POST", path, body)
            result.errors = [EventError(sent + error.index, error.error) for error in result.errors]
            for name in result.__struct_fields__:
                setattr(total, name, getattr(total, name) + getattr(result, name))
            sent += len(batch)
            if len(batch) < MAX_EVENTS:
                return total

    def activity(self, session_id: str) -> Evidence:
        return self.call(Evidence, "GET", route_path("sessions", session_id, "activity"))

    def history(self, **asked: Unpack[HistoryRange]) -> Iterator[Entry]:
        """Every entry, page by page. The keywords are the route's: `days`, `tz`, `project` and so on."""
        parameters = range_parameters(asked)
        while True:
            page = self.call(HistoryPage, "GET", "/sessions/history", query=parameters)
            yield from page.entries
            if page.next_cursor is None:
                return
            parameters["cursor"] = page.next_cursor

    def totals(self, **asked: Unpack[Range]) -> Totals:
        report = self.call(TotalsReport, "GET", "/reports/totals", query=range_parameters(asked))
        return report.totals

    def days(self, **asked: Unpack[Range]) -> list[Day]:
        """The days that have any time, newest first."""
        return self.call(DaysReport, "GET", "/reports/days", query=range_parameters(asked)).days

    def heatmap(self, **asked: Unpack[Range]) -> list[HeatmapDay]:
        """The days that have an active minute, newest first."""
        return self.call(Heatmap, "GET", "/reports/heatmap", query=range_parameters(asked)).days

    def calendar(self, **asked: Unpack[Range]) -> CalendarEvents:
        """One event for each project block."""
        return self.call(CalendarEvents, "GET", "/reports/calendar", query=range_parameters(asked))

    def calendar_file(self, **asked: Unpack[Range]) -> Download:
        """The same as iCalendar, for the last 90 days by default."""
        return self._file("/calendar.ics", range_parameters(asked))

    # The catalog

    def sessions(
        self, workspace: str = ALL_WORKSPACES, *, size: int = 100, **asked: Unpack[CatalogQuery]
    ) -> Iterator[CatalogRow]:
        """Every row, page by page. A workspace is its folder or its id, and `q` has words to search for."""
        if unknown := asked.keys() - CatalogQuery.__annotations__.keys():
            raise TypeError(f"sessions() got an unexpected keyword argument {unknown.pop()!r}")
        query = range_parameters(asked)
        query |= {
            "archiveState": "archived" if query.pop("archived", False) else None,
            "view": "organized" if query.pop("organized", False) or query.get("group") else None,
            "sourceType": query.pop("source_type", None),
            "sourceId": query.pop("source_id", None),
            "parentSessionId": query.pop("parent_session_id", None),
            "size": size,
        }
        while True:
            page = self.call(CatalogPage, "GET", route_path("workspaces", workspace, "sessions"), query=query)
            yield from page.sessions
            if page.next_cursor is None:
                return
            query["cursor"] = page.next_cursor

    def session_details(self, session_id: str, *, tz: str | None = None) -> SessionDetails:
        return self.call(
            SessionDetails, "GET", route_path("session", session_id, "details"), query=given(tz=tz)
        )

    def groups(self, workspace: str = ALL_WORKSPACES) -> list[Group]:
        return self.call(Groups, "GET", route_path("workspaces", workspace, "session-groups")).groups

    def create_group(self, workspace: str, name: str, color: str = "blue") -> Group:
        path = route_path("workspaces", workspace, "session-groups")
        return self.call(OneGroup, "POST", path, {"name": name, "color": color}).group

    def pin(self, session_id: str, pinned: bool = True) -> Organization:
        return self.call(
            Organization, "PATCH", route_path("session", session_id, "organization"), {"isPinned": pinned}
        )

    def move_to_group(self, session_id: str, group_id: str | None) -> Organization:
        return self.call(
            Organization, "PATCH", route_path("session", session_id, "organization"), {"groupId": group_id}
        )

    def rename(self, workspace: str, session_id: str, name: str) -> None:
        path = route_path("workspaces", workspace, "session", session_id, "metadata")
        self.call(object, "PATCH", path, {"displayName": name})

    def shelve(
        self, action: Literal["archive", "unarchive", "delete"], *session_ids: str
    ) -> dict[str, list[Any]]:
        return self.call(
            dict[str, list[Any]], "POST", route_path("sessions", action), {"sessionIds": session_ids}
        )

    # Live state

    def live_state(self, workspace: str = ALL_WORKSPACES) -> LiveState:
        """Who is running or waiting now. It is one request, which the server answers from memory."""
        return self.call(LiveState, "GET", route_path("workspaces", workspace, "sessions", "live-state"))

    def notifications(
        self, *, after_seconds: int | None = None, machine: str | None = None
    ) -> list[Notification]:
        """The notifications that are due now. The same one comes again for as long as it holds."""
        query = given(afterSeconds=after_seconds, machine=machine)
        return self.call(Notifications, "GET", "/notifications", query=query).notifications

    def attach(self, cwd: str, session_id: str | None = None, *, agent: str | None = None) -> Attachment:
        return self.call(Attachment, "POST", "/session", given(cwd=cwd, sessionId=session_id, agent=agent))

    def keep_alive(self, session_id: str) -> Beat:
        return self.call(Beat, "POST", route_path("session", session_id, "heartbeat"))

    def detach(self, attachment: Attachment) -> None:
        path = route_path("session", attachment.session_id, "detach")
        self.call(object, "POST", path, headers={"X-Qwen-Client-Id": attachment.client_id})

    def close_session(self, session_id: str) -> None:
        self.call(object, "DELETE", route_path("session", session_id))

    def status(self, session_id: str) -> Status:
        return self.call(Status, "GET", route_path("session", session_id, "status"))

    def report_prompt(
        self, session_id: str, prompt_id: str, state: PromptState, deadline_ms: int | None = None
    ) -> PromptResult:
        path = route_path("session", session_id, "prompts", prompt_id)
        return self.call(PromptResult, "PUT", path, given(state=state, deadlineMs=deadline_ms))

    def report_waiting(self, session_id: str, *, permission: bool = False, question: bool = False) -> Status:
        body = {"permission": permission, "question": question}
        return self.call(Status, "PUT", route_path("session", session_id, "waiting"), body)

    @contextmanager
    def turn(
        self, session_id: str, prompt_id: str | None = None, *, deadline_ms: int | None = None
    ) -> Iterator["Turn"]:
        """Report an attached session's turn. An exception makes it an error; an interrupt cancels it."""
        turn = Turn(self, session_id, prompt_id or str(uuid.uuid4()))
        self.report_prompt(session_id, turn.prompt_id, "running", deadline_ms)
        try:
            yield turn
        except BaseException as error:
            # A failure to report must not hide the caller's own.
            with suppress(MinutebookError):
                turn.finish("error" if isinstance(error, Exception) else "cancelled")
            raise
        turn.finish("completed")

    def wait(self, session_id: str, cursor: str | None = None, timeout_ms: int = 30_000) -> WaitResult:
        path = route_path("session", session_id, "wait")
        query = {"cursor": cursor, "timeoutMs": timeout_ms}
        return self.call(WaitResult, "GET", path, query=query, timeout=self._timeout + timeout_ms / 1000)

    def events(self, session_id: str, last_event_id: int | None = None) -> Iterator[Event]:
        """A live session's events until it closes. Those after `last_event_id` are replayed first."""
        headers = {} if last_event_id is None else {"Last-Event-ID": str(last_event_id)}
        path = route_path("session", session_id, "events")
        with self._reaching(), self._http.stream("GET", path, headers=headers, timeout=60) as response:
            self._check(response)
            pending = b""
            # Not iter_lines, which would also split at a U+2028 in a title.
            for chunk in response.iter_bytes():
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:"):
                        yield msgspec.json.decode(line.removeprefix(b"data:"), type=Event)


@dataclass
class Turn:
    client: Client
    session_id: str
    prompt_id: str
    result: PromptResult | None = None

    def finish(self, outcome: Outcome) -> PromptResult:
        """Report the turn's end. The first outcome stands."""
        self.result = self.result or self.client.report_prompt(self.session_id, self.prompt_id, outcome)
        return self.result

    @contextmanager
    def waiting(self, *, question: bool = False) -> Iterator[None]:
        """Show the session as waiting for the user's permission, or for an answer."""
        self.client.report_waiting(self.session_id, permission=not question, question=question)
        try:
            yield
        finally:
            with suppress(MinutebookError):
                self.client.report_waiting(self.session_id)
