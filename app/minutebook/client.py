"""A typed client for a Minutebook server. Importing it loads neither the server nor the store."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote

import httpx
import msgspec

from minutebook.common.network import is_loopback
from minutebook.config.loading import load_settings
from minutebook.errors import MinutebookError, Unavailable
from minutebook.models import (
    MAX_EVENTS,
    ActivityResult,
    Actor,
    Basis,
    Entry,
    EventError,
    Evidence,
    Health,
    HistoryPage,
    Overlap,
    Purged,
    Session,
    Timesheet,
    Totals,
    TotalsReport,
)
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
    OneGroup,
    Organization,
    Outcome,
    PromptResult,
    PromptState,
    SessionDetails,
    Status,
    WaitResult,
)

T = TypeVar("T")
Instant = datetime | str
RangeValue = int | str | date | None

__all__ = [
    "ApiError",
    "Client",
    "HistoryQuery",
    "MinutebookError",
    "RangeQuery",
    "SessionFields",
    "TimesheetQuery",
    "Turn",
    "Unreachable",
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


class RangeQuery(TypedDict, total=False):
    """The keywords that every report takes."""

    days: int | None
    tz: str | None
    gap: int | None
    project: str | None
    agent: str | None
    machine: str | None
    person: str | None


class HistoryQuery(RangeQuery, total=False):
    size: int | None
    cursor: str | None


class TimesheetQuery(RangeQuery, total=False):
    client: str | None
    basis: Basis | None
    round_to: int | None
    round: int | None
    overlap: Overlap | None
    include_unattended: bool | None
    include_estimated: bool | None


class ApiError(MinutebookError):
    """The server refused or failed."""

    def __init__(self, message: str, code: str, status: int) -> None:
        super().__init__(message, code)
        self.status = status


class Unreachable(Unavailable):
    code = "unreachable"


class Client:
    """Without a `url`, it uses the `url` and `token` settings."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if url is None:
            settings = load_settings()
            url = settings.url
            token = token or settings.token or settings.read_token
        self.url = url.rstrip("/")
        self._timeout = timeout
        try:
            if transport is None and is_loopback(httpx.URL(url).host):
                # Naming a transport turns off the environment's proxy, which isn't meant for this machine.
                transport = httpx.HTTPTransport()
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=timeout,
                transport=transport,
            )
        except httpx.InvalidURL as error:
            raise MinutebookError(f"{url!r} is not an address: {error}.", "bad_setting") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def health(self) -> Health:
        return self.call(Health, "GET", "/health")

    # The ledger

    def start_session(self, cwd: str, **fields: Unpack[SessionFields]) -> Session:
        """Start or reopen a session. The fields are those of `POST /sessions`, such as `id` and `agent`."""
        return self.call(Session, "POST", "/sessions", _given(cwd=cwd, **fields))

    def session(self, session_id: str) -> Session:
        return self.call(Session, "GET", _path("sessions", session_id))

    def update_session(
        self, session_id: str, *, title: str | None = None, branch: str | None = None
    ) -> Session:
        return self.call(Session, "PATCH", _path("sessions", session_id), _given(title=title, branch=branch))

    def heartbeat(self, session_id: str, at: Instant | None = None) -> Session:
        return self.call(Session, "POST", _path("sessions", session_id, "heartbeat"), _given(at=at))

    def end_session(self, session_id: str, ended_at: Instant | None = None) -> Session:
        return self.call(Session, "POST", _path("sessions", session_id, "end"), _given(ended_at=ended_at))

    def purge(self, session_id: str) -> int:
        return self.call(Purged, "POST", _path("sessions", session_id, "purge")).deleted

    def post_activity(
        self, session_id: str, times: Iterable[Instant], source: str | None = None, *, by: Actor | None = None
    ) -> ActivityResult:
        """Record work at these times, in as many posts as that takes. A datetime needs a time zone.

        `by` says whether they are a person's acts or a machine's work. Without it, they count as acts.
        """
        path = _path("sessions", session_id, "activity")
        events = (_given(ts=time, by=by) for time in times)
        total = ActivityResult()
        sent = 0
        while True:
            batch = list(islice(events, MAX_EVENTS))
            result = self.call(ActivityResult, "POST", path, _given(events=batch, source=source))
            result.errors = [EventError(sent + each.index, each.error) for each in result.errors]
            for name in result.__struct_fields__:
                setattr(total, name, getattr(total, name) + getattr(result, name))
            sent += len(batch)
            if len(batch) < MAX_EVENTS:
                return total

    def activity(self, session_id: str) -> Evidence:
        return self.call(Evidence, "GET", _path("sessions", session_id, "activity"))

    def history(
        self, *, first: date | None = None, last: date | None = None, **query: Unpack[HistoryQuery]
    ) -> Iterator[Entry]:
        """Every entry, page by page. The query is the route's: `days`, `tz`, `project`, `size` and so on."""
        parameters = _with_dates(query, first, last)
        while True:
            page = self.call(HistoryPage, "GET", "/sessions/history", query=parameters)
            yield from page.entries
            if page.next_cursor is None:
                return
            parameters["cursor"] = page.next_cursor

    def totals(
        self, *, first: date | None = None, last: date | None = None, **query: Unpack[RangeQuery]
    ) -> Totals:
        report = self.call(TotalsReport, "GET", "/reports/totals", query=_with_dates(query, first, last))
        return report.totals

    def timesheet(
        self, *, first: date | None = None, last: date | None = None, **query: Unpack[TimesheetQuery]
    ) -> Timesheet:
        """A keyword that the server doesn't know is named in the answer's `notices`."""
        return self.call(Timesheet, "GET", "/reports/timesheet", query=_with_dates(query, first, last))

    # The catalog

    def sessions(
        self,
        workspace: str = ALL_WORKSPACES,
        *,
        archived: bool = False,
        organized: bool = False,
        group: str | None = None,
        source_type: str | None = None,
        source_id: str | None = None,
        parent_session_id: str | None = None,
        agent: str | None = None,
        live: bool = False,
        order: Literal["activity", "created"] = "activity",
        size: int = 100,
        q: str | None = None,
        project: str | None = None,
        first: date | None = None,
        last: date | None = None,
        tz: str | None = None,
    ) -> Iterator[CatalogRow]:
        """Every row, page by page. A workspace is its folder or its id, and `q` has words to search for."""
        query = {
            "archiveState": "archived" if archived else None,
            "view": "organized" if organized or group else None,
            "sourceType": source_type,
            "sourceId": source_id,
            "parentSessionId": parent_session_id,
        } | _given(group=group, agent=agent, live=live, order=order, size=size)
        query |= _with_dates(_given(q=q, project=project, tz=tz), first, last)
        while True:
            page = self.call(CatalogPage, "GET", _path("workspaces", workspace, "sessions"), query=query)
            yield from page.sessions
            if page.next_cursor is None:
                return
            query["cursor"] = page.next_cursor

    def session_details(self, session_id: str, *, tz: str | None = None) -> SessionDetails:
        return self.call(SessionDetails, "GET", _path("session", session_id, "details"), query=_given(tz=tz))

    def groups(self, workspace: str = ALL_WORKSPACES) -> list[Group]:
        return self.call(Groups, "GET", _path("workspaces", workspace, "session-groups")).groups

    def create_group(self, workspace: str, name: str, color: str = "blue") -> Group:
        path = _path("workspaces", workspace, "session-groups")
        return self.call(OneGroup, "POST", path, {"name": name, "color": color}).group

    def pin(self, session_id: str, pinned: bool = True) -> Organization:
        return self.call(
            Organization, "PATCH", _path("session", session_id, "organization"), {"isPinned": pinned}
        )

    def move_to_group(self, session_id: str, group_id: str | None) -> Organization:
        return self.call(
            Organization, "PATCH", _path("session", session_id, "organization"), {"groupId": group_id}
        )

    def rename(self, workspace: str, session_id: str, name: str) -> None:
        path = _path("workspaces", workspace, "session", session_id, "metadata")
        self.call(object, "PATCH", path, {"displayName": name})

    def shelve(
        self, action: Literal["archive", "unarchive", "delete"], *session_ids: str
    ) -> dict[str, list[Any]]:
        return self.call(dict[str, list[Any]], "POST", _path("sessions", action), {"sessionIds": session_ids})

    # Live state

    def live_state(self, workspace: str = ALL_WORKSPACES) -> LiveState:
        """Exactly one request, which the server answers from memory."""
        return self.call(LiveState, "GET", _path("workspaces", workspace, "sessions", "live-state"))

    def attach(self, cwd: str, session_id: str | None = None, *, agent: str | None = None) -> Attachment:
        return self.call(Attachment, "POST", "/session", _given(cwd=cwd, sessionId=session_id, agent=agent))

    def keep_alive(self, session_id: str) -> Beat:
        return self.call(Beat, "POST", _path("session", session_id, "heartbeat"))

    def detach(self, attachment: Attachment) -> None:
        path = _path("session", attachment.session_id, "detach")
        self.call(object, "POST", path, headers={"X-Qwen-Client-Id": attachment.client_id})

    def close_session(self, session_id: str) -> None:
        self.call(object, "DELETE", _path("session", session_id))

    def status(self, session_id: str) -> Status:
        return self.call(Status, "GET", _path("session", session_id, "status"))

    def report_prompt(
        self, session_id: str, prompt_id: str, state: PromptState, deadline_ms: int | None = None
    ) -> PromptResult:
        path = _path("session", session_id, "prompts", prompt_id)
        return self.call(PromptResult, "PUT", path, _given(state=state, deadlineMs=deadline_ms))

    def report_waiting(self, session_id: str, *, permission: bool = False, question: bool = False) -> Status:
        body = {"permission": permission, "question": question}
        return self.call(Status, "PUT", _path("session", session_id, "waiting"), body)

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
        path = _path("session", session_id, "wait")
        query = {"cursor": cursor, "timeoutMs": timeout_ms}
        return self.call(WaitResult, "GET", path, query=query, timeout=self._timeout + timeout_ms / 1000)

    def events(self, session_id: str, last_event_id: int | None = None) -> Iterator[Event]:
        """A live session's events until it closes. Those after `last_event_id` are replayed first."""
        headers = {} if last_event_id is None else {"Last-Event-ID": str(last_event_id)}
        path = _path("session", session_id, "events")
        with self._reaching(), self._http.stream("GET", path, headers=headers, timeout=60) as response:
            self._check(response)
            pending = b""
            # Not iter_lines, which would also split at a U+2028 in a title.
            for chunk in response.iter_bytes():
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:"):
                        yield msgspec.json.decode(line.removeprefix(b"data:"), type=Event)

    def call(
        self,
        answer: type[T],
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> T:
        """Call any route, and decode its answer as this type."""
        with self._reaching():
            response = self._http.request(
                method,
                path,
                content=None if body is None else msgspec.json.encode(body),
                params=_given(**query or {}),
                headers={"Content-Type": "application/json", **(headers or {})},
                timeout=timeout or self._timeout,
            )
        self._check(response)
        try:
            return msgspec.json.decode(response.content or b"null", type=answer)
        except msgspec.DecodeError as error:
            raise ApiError(
                f"{self.url} doesn't answer as Minutebook does: {error}.", "bad_answer", 502
            ) from None

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        try:
            failure = msgspec.json.decode(response.read(), type=dict[str, Any])
            raise ApiError(str(failure["error"]), str(failure["code"]), status)
        except (msgspec.DecodeError, KeyError):
            raise ApiError(f"{self.url} answered {status}.", "bad_answer", status) from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(
                f"Can't reach Minutebook at {self.url} ({cause}). Is `minutebook serve` running?"
            ) from error


@dataclass
class Turn:
    client: Client
    session_id: str
    prompt_id: str
    result: PromptResult | None = None

    def finish(self, outcome: Outcome) -> PromptResult:
        """The first outcome stands."""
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


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _with_dates(query: Mapping[str, object], first: date | None, last: date | None) -> dict[str, Any]:
    return {**query, **_given(**{"from": first, "to": last})}


def _path(*segments: str) -> str:
    return "".join("/" + quote(segment, safe=":") for segment in segments)
