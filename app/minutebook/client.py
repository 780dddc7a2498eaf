"""Typed clients for a Minutebook server. Importing them loads neither the server nor the store.

Their methods follow from `calls/`. Here is only how each sends a request.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, aclosing, closing, contextmanager
from typing import Any, Generic, Self, TypeVar

import httpx

from minutebook.calls import BackendCalls, wire
from minutebook.calls.describing import AsyncCaller, Request, SyncCaller
from minutebook.calls.ledger import Instant, SessionFields
from minutebook.calls.live import ServerCalls, event_stream
from minutebook.calls.turns import AsyncTurn, Turn
from minutebook.calls.wire import ApiError, Unreachable
from minutebook.common.network import is_loopback
from minutebook.config.loading import load_settings
from minutebook.errors import MinutebookError
from minutebook.models.queries import HistoryQuery, RangeQuery, TimesheetQuery
from minutebook.protocol import Event

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

__all__ = [
    "ApiError",
    "AsyncClient",
    "AsyncTurn",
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


class _OverHttp(BackendCalls, ServerCalls, Generic[Http]):
    """What both clients share: the server's address, and requests and answers as httpx has them."""

    _http_class: type[Http]
    _transport_class: type[httpx.HTTPTransport | httpx.AsyncHTTPTransport]

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 30, transport: Any = None
    ) -> None:
        """Without a `url`, it uses the `url` and `token` settings. `transport` is one of httpx's."""
        if url is None:
            settings = load_settings()
            url = settings.url
            token = token or settings.token_for_reading
        self.url = url.rstrip("/")
        self._token = token
        self._timeout = timeout
        try:
            if transport is None and is_loopback(httpx.URL(url).host):
                # Naming a transport turns off the environment's proxy, which isn't meant for this machine.
                # Loading certificates is slow, and plain HTTP has no use for them.
                transport = self._transport_class(verify=httpx.URL(url).scheme != "http")
            self._http: Http = self._http_class(base_url=self.url, transport=transport)
        except httpx.InvalidURL as error:
            raise MinutebookError(f"{url!r} is not an address: {error}.", "bad_setting") from None

    def _as_http(self, request: Request[Any]) -> httpx.Request:
        return self._http.build_request(
            request.method,
            wire.target_of(request),
            content=wire.content_of(request),
            headers=wire.headers_of(request, self._token),
            timeout=self._timeout + request.wait_seconds,
        )

    def _answer_in(self, response: httpx.Response, request: Request[T]) -> T:
        return wire.answer_to(request, self.url, response.status_code, response.headers.get, response.content)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            raise wire.unreachable(self.url, error) from error


class Client(_OverHttp[httpx.Client], SyncCaller):
    """A client for one server."""

    _http_class, _transport_class = httpx.Client, httpx.HTTPTransport

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def send(self, request: Request[T]) -> T:
        with self._reaching():
            return self._answer_in(self._http.send(self._as_http(request)), request)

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

    def turn(
        self, session_id: str, prompt_id: str | None = None, *, deadline_ms: int | None = None
    ) -> AbstractContextManager[Turn]:
        """Report an attached session's turn. An exception makes it an error; an interrupt cancels it."""
        return Turn(self, session_id, prompt_id).running(deadline_ms)

    def events(self, session_id: str, last_event_id: int | None = None) -> Iterator[Event]:
        """A live session's events until it closes. Those after `last_event_id` are replayed first."""
        request, decoder = self._as_http(event_stream(session_id, last_event_id)), wire.EventDecoder()
        with self._reaching(), closing(self._http.send(request, stream=True)) as response:
            if not response.is_success:
                wire.check(self.url, response.status_code, response.read())
            for chunk in response.iter_bytes():
                yield from decoder.feed(chunk)


class AsyncClient(_OverHttp[httpx.AsyncClient], AsyncCaller):
    """A client for one server, with `Client`'s methods as coroutines and its pages as async iterators."""

    _http_class, _transport_class = httpx.AsyncClient, httpx.AsyncHTTPTransport

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, request: Request[T]) -> T:
        with self._reaching():
            return self._answer_in(await self._http.send(self._as_http(request)), request)

    async def call(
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
        return await self.send(Request(answer, method, path, body, query or {}, headers or {}, longer))

    def turn(
        self, session_id: str, prompt_id: str | None = None, *, deadline_ms: int | None = None
    ) -> AbstractAsyncContextManager[AsyncTurn]:
        """Report an attached session's turn. An exception makes it an error; a cancelled task cancels it."""
        return AsyncTurn(self, session_id, prompt_id).running(deadline_ms)

    async def events(self, session_id: str, last_event_id: int | None = None) -> AsyncIterator[Event]:
        """A live session's events until it closes. Those after `last_event_id` are replayed first."""
        request, decoder = self._as_http(event_stream(session_id, last_event_id)), wire.EventDecoder()
        with self._reaching():
            async with aclosing(await self._http.send(request, stream=True)) as response:
                if not response.is_success:
                    wire.check(self.url, response.status_code, await response.aread())
                async for chunk in response.aiter_bytes():
                    for event in decoder.feed(chunk):
                        yield event
