"""A typed client for a Minutebook server. Importing it loads neither the server nor the store.

Its methods follow from `calls/`. Here is only how it sends a request, and what takes more than requests.
"""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import httpx
import msgspec

from minutebook.calls import BackendCalls, wire
from minutebook.calls.describing import Request, SyncCaller, route_path
from minutebook.calls.ledger import Instant, SessionFields
from minutebook.calls.live import ServerCalls
from minutebook.calls.wire import ApiError, Unreachable
from minutebook.common.network import is_loopback
from minutebook.config.loading import load_settings
from minutebook.errors import MinutebookError
from minutebook.models.queries import HistoryQuery, RangeQuery, TimesheetQuery
from minutebook.protocol import Event, Outcome, PromptResult

T = TypeVar("T")

__all__ = [
    "ApiError",
    "Client",
    "HistoryQuery",
    "Instant",
    "MinutebookError",
    "RangeQuery",
    "SessionFields",
    "TimesheetQuery",
    "Turn",
    "Unreachable",
]


class Client(BackendCalls, ServerCalls, SyncCaller):
    """A client for one server. Without a `url`, it uses the `url` and `token` settings."""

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
        self._token = token
        self._timeout = timeout
        try:
            if transport is None and is_loopback(httpx.URL(url).host):
                # Naming a transport turns off the environment's proxy, which isn't meant for this machine.
                # Loading certificates is slow, and plain HTTP has no use for them.
                transport = httpx.HTTPTransport(verify=httpx.URL(url).scheme != "http")
            self._http = httpx.Client(base_url=self.url, transport=transport)
        except httpx.InvalidURL as error:
            raise MinutebookError(f"{url!r} is not an address: {error}.", "bad_setting") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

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
        longer = timeout - self._timeout if timeout else 0
        return self.send(Request(answer, method, path, body, query or {}, headers or {}, longer))

    def send(self, request: Request[T]) -> T:
        with self._reaching():
            response = self._http.send(self._as_http(request))
        return wire.answer_to(request, self.url, response.status_code, response.headers.get, response.content)

    def _as_http(self, request: Request[Any]) -> httpx.Request:
        return self._http.build_request(
            request.method,
            wire.target_of(request),
            content=wire.content_of(request),
            headers=wire.headers_of(request, self._token),
            timeout=self._timeout + request.wait_seconds,
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            raise wire.unreachable(self.url, error) from error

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

    def events(self, session_id: str, last_event_id: int | None = None) -> Iterator[Event]:
        """A live session's events until it closes. Those after `last_event_id` are replayed first."""
        headers = {} if last_event_id is None else {"Last-Event-ID": str(last_event_id)}
        path = route_path("session", session_id, "events")
        request = self._as_http(Request(Event, "GET", path, headers=headers, wait_seconds=30))
        with self._reaching(), closing(self._http.send(request, stream=True)) as response:
            if not response.is_success:
                wire.check(self.url, response.status_code, response.read())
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
